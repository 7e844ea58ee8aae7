import random
from bisect import bisect_left
from math import inf, isfinite, nan
from statistics import fmean

import pytest

from projects.models import Role
from tests.support.api import ok
from tests.support.factories import add_candidate
from tests.support.pages import signed_in, text_of
from tracking.records import Metric
from tracking.series import chunks
from tracking.series.fold import fold_all
from tracking.services.logging import log_batch

ML = "/team/vision/-/ml"


@pytest.fixture
def client(project):
    return signed_in(project, Role.GUEST)


@pytest.fixture
def log(actor):
    """Takes a value, a timestamp and a step for each point."""
    run_id = add_candidate(actor, "long").eid
    return lambda points: log_batch(actor, run_id, metrics=[Metric("loss", *point) for point in points])


def chart(client, **query):
    return ok(client.get(f"{ML}/candidates/curves", {"metric": "loss", "c": 1, **query}))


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

    for window in {}, {"from": 500, "to": 90_000}, {"from": 19_000, "to": 23_000}, {"from": 1100, "to": 1300}:
        reply = chart(client, pixels=400, **window)
        curve, width = reply["curves"]["1"], int(reply["width"])
        low, high = window.get("from", 0), window.get("to", 149_999)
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


@pytest.mark.parametrize("window", [{"from": 100, "to": 200}, {"x": "time", "from": 1, "to": 2}])
def test_zooming_in_gives_every_point(client, log, window):
    log(noise(range(3000)))
    curve = chart(client, **window)["curves"]["1"]
    shown = [y for x, y in zip(curve["x"], curve["y"], strict=True) if window["from"] <= x <= window["to"]]
    assert shown == [value for value, _, _ in noise(range(100, 201))]
    assert sum(chart(client, **{**window, "from": 1e30, "to": 1e31})["curves"]["1"]["n"]) == 3000
    assert client.get(f"{ML}/candidates/curves?from=nan&to=1").status_code == 400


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
    assert chart(client)["curves"] == {}


def test_charts_draw_the_best_ten_in_sections(client, actor):
    for at in range(12):
        add_candidate(actor, f"c{at}", {"system/cpu": 1, "train/loss": 1, "val/acc": at}, {"lr": 10.0**-at})
    response = client.get(f"{ML}/experiments/0/charts")
    assert [line.label for line in response.context["lines"]] == [f"c{at}" for at in range(11, 1, -1)]
    assert [prefix for prefix, _ in response.context["sections"]] == ["val", "train", "system"]
    assert "The best 10 of 12 candidates" in text_of(response.text)
    assert response.context["scatter"]["log_x"]
    assert [dot["iid"] for dot in response.context["scatter"]["dots"] if dot["is_best"]] == [12]
