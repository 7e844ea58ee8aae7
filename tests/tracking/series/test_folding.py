from datetime import timedelta

import pytest
from django.core.management import call_command
from django.core.management.base import CommandError
from django.utils import timezone

from projects.models import Role
from tests.support.api import assert_refused
from tests.support.database import recorded_writes
from tests.support.pages import signed_in
from tests.support.panels import panel_data
from tests.support.series import as_metrics, history
from tracking.jobs import fold_frames
from tracking.models import Candidate, MetricChunk, MetricFrame, MetricSeries
from tracking.series import fold, store


def log(api, run_id, steps, keys=("a",)):
    points = [(key, step, 10 * step, step + 0.5) for step in steps for key in keys]
    api.post("runs/log-batch", run_id=run_id, metrics=as_metrics(points))


def test_a_wide_call_is_one_row_and_a_metric_with_one_point_needs_none(api):
    run_id, keys = api.new_run(), [f"layer{n}" for n in range(1000)]
    log(api, run_id, [0], keys)
    assert (MetricSeries.objects.count(), MetricFrame.objects.count()) == (1000, 0)
    log(api, run_id, [1], keys)

    with recorded_writes() as writes:
        log(api, run_id, [2], keys)

    assert [sql.split()[2] for sql in writes if "tracking_metric" in sql] == ["tracking_metricframe"]


def test_a_candidate_is_folded_when_it_ends_falls_idle_or_has_gathered_enough(api, monkeypatch):
    monkeypatch.setattr(fold, "MAX_FRAMES", 3)
    monkeypatch.setattr(fold, "MAX_POINTS", 100)
    runs = {name: api.new_run() for name in ("running", "ended", "deleted", "idle", "many calls", "many points")}
    for run_id in runs.values():
        log(api, run_id, [0, 1])
    api.post("runs/update", run_id=runs["ended"], status="FAILED")
    api.post("runs/delete", run_id=runs["deleted"])
    Candidate.objects.filter(eid=runs["idle"]).update(last_activity_at=timezone.now() - timedelta(minutes=6))
    log(api, runs["many calls"], [2])
    log(api, runs["many calls"], [3])
    log(api, runs["many points"], range(100))

    assert fold_frames.run() == 0
    assert [frame.candidate.eid for frame in MetricFrame.objects.all()] == [runs["running"]]
    assert fold_frames.run() > 0


def test_many_small_folds_leave_few_chunks_and_never_rewrite_a_full_one(api):
    run_id, full = api.new_run(), set()
    for start in range(0, 9000, 150):
        log(api, run_id, range(start, start + 150))
        fold.fold_all()
        assert full <= (full := set(MetricChunk.objects.filter(size__gte=2048).values_list("pk", flat=True)))

    assert MetricChunk.objects.count() <= 7
    assert history(api, run_id, "a") == [(step, 10 * step, step + 0.5) for step in range(9000)]


def test_a_fold_that_another_overtakes_writes_nothing(api, monkeypatch):
    log(api, run_id := api.new_run(), range(50))
    plan = store.plan

    def overtaken(additions):
        changes = list(plan(additions))
        monkeypatch.setattr(store, "plan", plan)
        fold.fold_all()
        return iter(changes)

    monkeypatch.setattr(store, "plan", overtaken)
    fold.fold_all()

    assert (MetricChunk.objects.get().size, MetricSeries.objects.get().count) == (50, 50)
    assert len(history(api, run_id, "a")) == 50


def test_reads_of_unfolded_points_write_nothing(api, project):
    log(api, run_id := api.new_run(), range(5), ["loss"])
    client = signed_in(project, Role.GUEST)

    with recorded_writes() as writes:
        [found] = api.post("runs/search", experiment_ids=["0"], filter="metrics.loss > 4")["runs"]
        pages = [
            client.get(f"/team/vision/-/ml/{path}").text for path in ("experiments", "experiments/0", "candidates/1")
        ]

    assert (writes, found["info"]["run_id"]) == ([], run_id)
    assert ["4.5" in page for page in pages] == [True] * 3


def test_a_damaged_chunk_is_reported_and_spoils_no_other_series(api, project, capsys):
    log(api, run_id := api.new_run(), range(100), ["a", "b"])
    fold.fold_all()
    chunk = MetricChunk.objects.get(series__key="a")
    MetricChunk.objects.filter(pk=chunk.pk).update(data=bytes(chunk.data)[:-1])

    log(api, run_id, range(90, 120), ["a", "b"])
    fold.fold_all()

    assert_refused(
        api.call("GET", "metrics/get-history", run_id=run_id, metric_key="a"), 500, "INTERNAL_ERROR", "verify"
    )
    assert len(history(api, run_id, "b")) == 120
    assert [metric["value"] for metric in api.run(run_id)["data"]["metrics"]] == [119.5, 119.5]
    chart = panel_data(signed_in(project, Role.GUEST), "lines", {"metrics": ["a"]}, c=1)
    assert (chart["curves"], chart["notes"]) == ([{}], ["damaged in #1"])


def test_a_damaged_frame_is_reported_and_holds_up_no_other(api, capsys):
    run_id = api.new_run()
    for start in (0, 10, 20):
        log(api, run_id, range(start, start + 10))
    MetricFrame.objects.filter(first_step=10).update(data=b"?")

    fold.fold_all()

    assert [step for step, _, _ in history(api, run_id, "a")] == [*range(10), *range(20, 30)]
    with pytest.raises(CommandError):
        call_command("verify")
    assert f"(steps 10 to 19): in run {run_id}, its 10 points are damaged" in capsys.readouterr().out
