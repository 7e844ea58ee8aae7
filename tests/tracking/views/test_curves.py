import random
from bisect import bisect_left
from itertools import pairwise
from math import inf, isfinite, nan
from statistics import fmean

import pytest

from projects.models import Role
from tests.support.factories import add_candidate
from tests.support.pages import signed_in
from tests.support.panels import panel_data
from tracking.records import Metric
from tracking.series import chunks
from tracking.series.fold import fold_all
from tracking.services.logging import log_batch


@pytest.fixture
def client(project):
    return signed_in(project, Role.GUEST)


@pytest.fixture
def log(actor):
    """Takes a value, a timestamp and a step for each point."""
    run_id = add_candidate(actor, "long").eid
    return lambda points: log_batch(actor, run_id, metrics=[Metric("loss", *point) for point in points])


def chart(client, zoom=None, **query):
    """Return the loss of candidate 1, as its panel's script gets it."""
    zoomed = {"zoom": "~".join(map(str, [query.get("x", "step"), *zoom]))} if zoom else {}
    reply = panel_data(client, "lines", {"metrics": ["loss"]}, c=1, **query, **zoomed)
    return reply | {"curves": reply["curves"][0]}


def noise(steps):
    return [(random.Random(step).randrange(1, 100) / 100, 10 * step, step) for step in steps]


def skewed(step):
    spikes = {1234: 500.0, 4096: -30.0, 149_999: 90.0, 20_001: nan, 77_777: inf}
    return spikes.get(step, (step * 7919 % 1009 / 1009) ** 8)


def test_each_bucket_has_the_figures_of_all_its_points_at_every_zoom(client, log):
    values = list(map(skewed, range(150_000)))
    points = [(value, 10 * step, step) for step, value in enumerate(values)]
    late = points.pop(1234)
    for part in points[:3000], points[2990:140_000], [late]:
        log(part)
        fold_all()
    log(points[139_000:])

    for window in None, (500, 90_000), (19_000, 23_000), (1100, 1300):
        reply = chart(client, window, pixels=400)
        curve, width = reply["curves"]["1"], int(reply["width"])
        low, high = window or (0, 149_999)
        shown = range(bisect_left(curve["x"], low), bisect_left(curve["x"], high))
        assert 195 <= len(shown) <= 400
        assert len(curve["x"]) < len(shown) + 150
        assert sum(curve["n"]) == 149_998
        for at in shown:
            own = values[curve["x"][at] // width * width :][:width]
            finite = list(filter(isfinite, own))
            figures = [curve[name][at] for name in ("n", "y", "low", "high")]
            assert figures == pytest.approx([len(finite), fmean(finite), min(finite), max(finite)], rel=1e-4)
            assert (curve["x"][at] in curve["marks"]) == (finite != own)


@pytest.mark.parametrize("axis", ["step", "time"])
def test_a_long_series_is_drawn_without_reading_its_points(client, log, monkeypatch, axis):
    log([(float(step % 100 < 95), 10 * step, step) for step in range(70_000)])
    fold_all()
    monkeypatch.setattr(chunks, "decode", None)

    curve = chart(client, x=axis, pixels=100)["curves"]["1"]

    assert (len(curve["x"]) > 50, sum(curve["n"]), set(curve["low"]), set(curve["high"])) == (True, 70_000, {0}, {1})
    assert curve["y"] == pytest.approx([0.95] * len(curve["x"]), abs=0.01)


def test_a_series_without_steps_is_drawn_by_time(client, log):
    log([(99.0 if at == 17_777 else at / 30_000, at, 0) for at in range(30_000)])
    fold_all()
    reply = chart(client)
    curve = reply["curves"]["1"]
    assert (reply["x"], sum(curve["n"])) == ("time", 30_000)
    assert curve["x"][curve["high"].index(99)] == pytest.approx(17.777, abs=reply["width"])


@pytest.mark.parametrize(("axis", "low", "high"), [("step", 100, 200), ("time", 1, 2), ("clock", 1, 2)])
def test_zooming_in_gives_every_point(client, log, axis, low, high):
    log(noise(range(3000)))
    curve = chart(client, (low, high), x=axis)["curves"]["1"]
    shown = [y for x, y in zip(curve["x"], curve["y"], strict=True) if low <= x <= high]
    assert shown == [value for value, _, _ in noise(range(100, 201))]
    for nowhere in (1e15, 1e31), (1e30, 1e31), ("nan", 1), ("-inf", "inf"):
        assert sum(chart(client, nowhere, x=axis)["curves"]["1"]["n"]) == 3000


def test_a_log_axis_is_as_fine_at_its_start_as_at_its_end(client, log):
    log(noise(range(50_000)))
    fold_all()
    curve = chart(client, log_x=1, pixels=400)["curves"]["1"]
    assert (curve["x"][:20], sum(curve["n"]), len(curve["x"]) < 400) == (list(range(20)), 50_000, True)
    assert max(after / before for before, after in pairwise(curve["x"][20:])) < 1.1


def test_another_metric_is_the_x_axis_even_where_it_jumps_or_is_logged_less_often(client, actor):
    run_id = add_candidate(actor, "run").eid
    points = [Metric("epoch", step // 1000, step, step) for step in range(10_000)]
    points += [Metric("tokens", 8.0 * step, step, step) for step in (0, 5000)]
    points += [Metric("loss", 1 / (1 + step), step, step) for step in range(999, 10_000, 1000)]
    log_batch(actor, run_id, metrics=points)

    assert chart(client, x="metrics.epoch")["curves"]["1"]["x"] == list(range(10))
    assert chart(client, x="metrics.tokens")["curves"]["1"]["x"] == pytest.approx(
        [8 * n for n in range(999, 5000, 1000)]
    )
    assert "No step has both" in panel_data(client, "lines", {"metrics": ["loss"], "x": "metrics.none"}, c=1)["html"]


def test_a_panel_takes_metrics_by_name_or_pattern(client, actor):
    add_candidate(actor, "run", dict.fromkeys(["val/loss", "train/loss", "val/loss_b", "mAP(B)", "g10", "g9"], 1))

    def keys(*metrics):
        return panel_data(client, "lines", {"metrics": metrics}, c=1)["metrics"]

    assert keys("val/loss", "none", "mAP(B)") == ["val/loss", "mAP(B)"]
    assert keys("/loss$") == ["train/loss", "val/loss"]
    assert keys("g*") == ["g9", "g10"]
    assert "no regular expression" in panel_data(client, "lines", {"metrics": ["(a"]}, c=1)["html"]


def test_a_step_that_was_run_twice_has_the_mean_and_both_values(client, log):
    log([(float(turn), turn * 100 + step, step) for turn in (1, 2) for step in range(turn - 1, 2)])
    assert chart(client)["curves"]["1"] == {"x": [0, 1], "y": [1, 1.5], "n": [1, 2], "low": [1, 1], "high": [1, 2]}


def test_a_curve_far_from_zero_keeps_its_shape(client, log):
    log([(1e9 + step / 1000, step, step) for step in range(2000)])
    assert len(set(means := chart(client)["curves"]["1"]["y"])) == len(means)


def test_nan_and_infinity_leave_gaps_and_marks(client, log):
    log([(value, step, step) for step, value in enumerate([1.0, nan, inf, 2.0])])
    assert chart(client)["curves"]["1"] == {"x": [0, 1, 2, 3], "y": [1, None, None, 2], "marks": [1, 2]}


def test_another_projects_candidate_has_no_curve(client, other_api):
    other_api.new_run(metrics={"loss": 1})
    assert "no candidate 1" in panel_data(client, "lines", {"metrics": ["loss"]}, c=1)["html"]
    assert (
        "No candidate is shown" in panel_data(client, "lines", {"metrics": ["loss"]}, experiment=0, line="1:a")["html"]
    )
