import random
from itertools import pairwise
from math import inf, nan

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from tracking.sql.downsampling import first_and_extremes

from database.statements import batches
from projects.models import Role
from tests.support.api import ok
from tests.support.factories import add_candidate
from tests.support.pages import signed_in, text_of
from tracking.leaderboard import curves
from tracking.models import MetricSeries
from tracking.records import Metric
from tracking.services.logging import log_batch
from tracking.sql import curves as sql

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


def test_a_sample_has_only_logged_points_and_every_spike(client, log):
    spikes = {1234: 50.0, 1301: -3.0, 4000: 9.0}
    points = [(spikes.get(step, value), time, step) for value, time, step in noise(range(5000))]
    log(points)
    reply = chart(client)
    sample = dict(zip(*reply["curves"]["1"], strict=True))
    assert reply["thinned"]
    assert spikes.items() <= sample.items() <= {(step, value) for value, _, step in points}
    assert (min(sample), max(sample)) == (0, 4999)
    assert len(sample) <= 3 * curves.MAX_BLOCKS + 1


@pytest.mark.parametrize("pace", [1, 0])
def test_30000_points_at_step_0_are_sampled_whole(client, log, pace):
    log([(99.0 if at == 17_777 else at / 30_000, at * pace, 0) for at in range(30_000)])
    reply = chart(client)
    seconds, values = reply["curves"]["1"]
    assert (reply["x"], seconds[0], seconds[-1]) == ("time", 0, 29.999 * pace)
    assert seconds[values.index(99)] == 17.777 * pace


@pytest.mark.parametrize("window", [{}, {"from": 500, "to": 49_000}, {"x": "time", "from": 5, "to": 490}])
def test_a_long_series_keeps_its_spikes_however_they_arrived_without_being_read(client, log, window):
    spikes = {600: 50.0, 4096: -3.0, 20_001: 9.0, 44_444: -7.0}
    points = [(spikes.get(step, step % 7 / 10), 10 * step, step) for step in range(50_000)]
    late, ends = points.pop(20_001), [0, 3000, 4095, 4096, 4097, 4500, 30_000, 44_442, 44_443, 44_444, 50_000]
    for start, end in pairwise(ends):
        log(points[max(start - 2, 0) : end])
    log([late])

    with CaptureQueriesContext(connection) as queries:
        reply = chart(client, **window)

    values = reply["curves"]["1"][1]
    assert [value for value in values if not 0 <= value < 1] == list(spikes.values())
    assert reply["thinned"]
    assert 200 < len(values) <= 3 * curves.MAX_BLOCKS + 1
    assert all("LIMIT 1" in query["sql"] for query in queries if "tracking_metricpoint" in query["sql"])
    assert not any("RECURSIVE" in query["sql"] for query in queries)


@pytest.mark.parametrize("window", [{"from": 100, "to": 200}, {"x": "time", "from": 1, "to": 2}])
def test_zooming_in_gives_every_point(client, log, window):
    log(noise(range(3000)))
    assert chart(client, **window)["curves"]["1"][1] == [value for value, _, _ in noise(range(100, 201))]
    assert chart(client, **{**window, "from": 1e30, "to": 1e31})["curves"]["1"] == [[], []]
    assert client.get(f"{ML}/candidates/curves?from=nan&to=1").status_code == 400


def test_the_database_picks_from_a_block_what_python_does(log):
    log([(nan if 90 < step < 200 else random.Random(step).random(), step, step) for step in range(500)])
    pk = MetricSeries.objects.get().pk
    points = sorted(sql.all_points([pk])[pk], key=sql.BY_TIME)
    expected = [point for block in batches(points, 64) for point in first_and_extremes(block)]
    assert sorted(sql.compute_extremes(sql.SeriesRange(pk), points[0], 64)) == sorted(expected)


def test_a_zoom_into_steps_that_were_run_twice_shows_both_times_to_both_ends(client, log):
    log([(float(turn), turn * 10**6 + step, step) for turn in (1, 2) for step in range(20_000)])
    steps, values = chart(client, **{"from": 5003, "to": 9001})["curves"]["1"]
    assert (steps[0], steps[-1], set(values)) == (5003, 9001, {1, 2})


def test_nan_and_infinity_leave_gaps(client, log):
    log([(value, step, step) for step, value in enumerate([1.0, nan, inf, 2.0])])
    assert chart(client)["curves"]["1"] == [[0, 1, 2, 3], [1, None, None, 2]]
    log([(nan, step, step) for step in range(4, 2000)])
    assert set(chart(client)["curves"]["1"][1]) == {1, None}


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
