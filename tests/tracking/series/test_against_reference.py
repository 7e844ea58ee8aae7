"""The store and a plain reference get the same calls, with folds, broken folds and purges in between."""

import math
from contextlib import suppress
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from operations.purge import purge
from tests.support.series import SPELLED, Reference, as_metrics, number
from tracking.models import Candidate, MetricChunk, MetricFrame
from tracking.series import check, chunks, fold, history, samples, store
from tracking.series.summaries import exact_series

KEYS = ["a", "b", "c"]
VALUES = st.sampled_from([*SPELLED, 0.0, 1.5, -2.0, 0.1 + 0.2, 7.0, 1e308, 5e-324])
SCATTERED = st.lists(st.tuples(st.sampled_from(KEYS), st.integers(-2, 6), st.integers(0, 4), VALUES), max_size=8)
RUNS_OF_STEPS = st.builds(
    lambda keys, start, stride, time, pace, values: [
        (key, start + at * stride, time + at * pace, value) for at, value in enumerate(values) for key in keys
    ],
    st.sampled_from([["a"], KEYS]),
    st.integers(0, 40),
    st.sampled_from([1, 1, 0, 3, -1]),
    st.sampled_from([0, 30, 100]),
    st.sampled_from([1, 0]),
    st.lists(VALUES, min_size=1, max_size=25),
)
LOG = st.tuples(st.just("log"), st.integers(0, 1), SCATTERED | RUNS_OF_STEPS)
OTHER = st.tuples(st.sampled_from(["fold", "fold", "broken fold", "again", "purge"]), st.integers(0, 1), st.none())


class Killed(Exception):
    pass


@pytest.fixture(autouse=True)
def tiny_chunks(monkeypatch):
    for module in (chunks, store, history):
        for name, size in {"MAX_POINTS": 12, "FULL_POINTS": 6, "BLOCK_POINTS": 2, "MAX_PLAIN_POINTS": 3}.items():
            monkeypatch.setattr(module, name, size, raising=False)
    monkeypatch.setattr(fold, "MAX_SERIES_WRITTEN", 1)


def fold_and_die(transactions):
    with mock.patch.object(store, "still_hold", side_effect=[*[True] * transactions, Killed]), suppress(Killed):
        fold.fold_all()


# All points count here. test_attempts.py has those that do not.
@mock.patch("tracking.series.attempts.MAX_REWINDS", 0)
def assert_summaries_agree(reference, run_id):
    pk = Candidate.objects.get(eid=run_id).pk
    found = {s.key: [s.count, s.minimum, s.minimum_step, s.maximum, s.maximum_step] for s in exact_series([pk])}
    assert found == {key: [len(own), *reference.extremes(run_id, key)] for key, own in reference.runs[run_id].items()}
    for key, own in reference.runs[run_id].items():
        drawn = samples.sample([pk], [key], axis="step", window=samples.Window("step", -99, 99), buckets=20)
        for bucket in drawn.curves[pk, key].buckets if drawn.axis == "step" else ():
            values = [number(value) for step, _, value in own if bucket.first <= step <= bucket.last]
            finite = list(filter(math.isfinite, values)) or [0]
            assert bucket[2:4] == (len(values), sum(not math.isfinite(value) for value in values))
            assert bucket[4:] == (pytest.approx(sum(v / len(finite) for v in finite)), min(finite), max(finite))
        assert sum(bucket.size for bucket in drawn.curves[pk, key].buckets) == len(own)


def assert_search_agrees(api, experiment, reference, runs):
    def search(**arguments):
        found = api.post("runs/search", experiment_ids=[experiment], **arguments).get("runs", [])
        return [run["info"]["run_id"] for run in found]

    latest = {run: number(reference.latest(run)["a"][2]) for run in runs if "a" in reference.runs[run]}
    assert set(search(filter="metrics.a > 1")) == {run for run, value in latest.items() if value > 1}
    assert set(search(filter="metrics.a != 1.5")) == {run for run, value in latest.items() if value != 1.5}
    shown = [repr(latest.get(run)) for run in search(order_by=["metrics.a DESC"])]
    numbers = sorted((value for value in latest.values() if value == value), reverse=True)
    assert shown == [*map(repr, numbers), *["nan"] * (len(latest) - len(numbers)), *["None"] * (2 - len(latest))]


@settings(max_examples=40)
@given(actions=st.lists(st.one_of(LOG, LOG, OTHER), min_size=4, max_size=12))
def test_every_acknowledged_point_is_there_once(api, actor, actions):
    experiment = api.new_experiment(str(Candidate.objects.count()) + str(id(actions)))
    runs, reference, sent = [api.new_run(experiment) for _ in range(2)], Reference(), [[], []]
    for action, at, points in actions:
        if action in ("log", "again"):
            sent[at] = sent[at] if action == "again" else points
            api.post("runs/log-batch", run_id=runs[at], metrics=as_metrics(sent[at]))
            reference.add(runs[at], sent[at])
        elif action == "purge":
            api.post("runs/delete", run_id=runs[at])
            purge(actor, Candidate.objects.get(eid=runs[at]))
            runs[at] = api.new_run(experiment)
        else:
            fold.fold_all() if action == "fold" else fold_and_die(at + 1)
        reference.assert_agrees(api, runs[at])
    assert_search_agrees(api, experiment, reference, runs)
    for _ in range(2):
        for run in runs:
            reference.assert_agrees(api, run, page_size=17)
            assert_summaries_agree(reference, run)
        assert [*check.frame_faults(), *check.series_faults()] == []
        fold.fold_all()
    assert not MetricFrame.objects.exists()
    Candidate.objects.filter(eid__in=runs).delete()
    assert not MetricChunk.objects.exists()
