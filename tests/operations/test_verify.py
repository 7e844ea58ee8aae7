from io import StringIO
from math import nan

import pytest
from django.core.management import call_command
from django.core.management.base import CommandError
from django.db import transaction
from django.utils import timezone

from packages_app.models import Blob, Package, PackageFile
from projects.models import Counter
from registry.models import Model, Version
from tests.support import history
from tests.support.commands import command
from tests.support.factories import add_candidate, make_trace, make_trained_candidate
from traces.models import Assessment, Span, SpanAttribute, Trace
from tracking.models import Candidate, DatasetInput, Experiment, MetricChunk, MetricFrame, MetricSeries, Param
from tracking.records import Metric
from tracking.series.fold import fold_all
from tracking.services.logging import log_batch


@pytest.fixture
def run(api):
    run_id = history.fill(api)
    fold_all()
    return run_id


def findings():
    with pytest.raises(CommandError, match="damaged"):
        call_command("verify", stdout=(printed := StringIO()))
    return [line for line in printed.getvalue().splitlines() if line.startswith(("team/", "No project"))]


def test_a_sound_instance_passes_with_counts(run):
    size = sum(map(len, history.FILES.values()))
    assert command("verify") == {"metric series": 2, "files": 3, "bytes": size, "problems": 0}


@pytest.mark.parametrize(("content", "words"), [(b"curvy", "checksum"), (b"cur", "cut short"), (None, "missing")])
def test_a_damaged_file_is_named_in_each_place_that_has_it(run, tmp_path, content, words):
    stored = tmp_path / "files" / Blob.objects.get(size=5).key
    stored.write_bytes(content) if content else stored.unlink()

    in_run, in_version = findings()

    assert in_run.startswith(f"team/vision: model/Křivka a.txt in run {run}: ")
    assert in_version.startswith("team/vision: Křivka a.txt in package ranker 1: ")
    assert words in in_run


def test_wrong_chunks_and_frames_are_found(actor):
    values = [nan if 300 < step < 900 else step % 97 + step / 10**4 for step in range(4200)]
    made = add_candidate(actor, "long", {"loss": values})
    log_batch(actor, made.eid, metrics=[Metric("loss", -1.0, 5, 5), *[Metric("loss", 0.0, 0, 0)] * 300])
    fold_all()
    log_batch(actor, made.eid, metrics=[Metric("new", 0.0, 5, 5)])
    assert command("verify")["problems"] == 0
    first, last = MetricChunk.objects.filter(first_step=0), MetricChunk.objects.filter(last_step=4199)
    for rows, change, words in (
        (first, {"mean": 1}, "does not match its summary"),
        (first, {"non_finite": 0}, "does not match its summary"),
        (first, {"blocks": b""}, "does not match its summary"),
        (first, {"data": last.get().data}, "does not match its summary"),
        (last, {name: value for name, value in first.values().get().items() if name != "id"}, "has a point twice"),
        (MetricSeries.objects.all(), {"may_repeat_steps": False}, "several points at a step"),
        (MetricFrame.objects.all(), {"last_step": 4}, "its range of steps or times"),
        (MetricFrame.objects.all(), None, "it has no points"),
        (MetricSeries.objects.filter(key="new"), None, "its metric 'new' has no series"),
    ):
        with transaction.atomic():
            rows.update(**change) if change else rows.delete()
            [finding] = findings()
            transaction.set_rollback(True)
        assert f"in run {made.eid}, " in finding
        assert words in finding


def test_each_kind_of_wrong_row_is_found(run, other_api):
    series = MetricSeries.objects.filter(candidate__eid=run)
    foreign = Experiment.objects.get(project__path="team/other")
    for rows, change, words in (
        (series, {"count": 8}, f"in run {run}, its count is 8, but its points give 7"),
        (series, {"minimum": 0}, "its minimum is 0.0, but its points give -inf"),
        (series, {"maximum": None}, "its maximum is None, but its points give inf"),
        (series, {"minimum_step": 3}, "its minimum step is 3"),
        (series, {"maximum_step": 3}, "its maximum step is 3"),
        (series, {"value": 4}, "its latest value"),
        (series, {"value": 0, "is_nan": True, "step": 0, "timestamp": 2**62 + 2}, "its latest value"),
        (MetricChunk.objects.filter(series__in=series), None, "its count is 7, but its points give 0"),
        (Counter.objects.filter(name="candidate"), {"value": 1}, "candidate counter stands at 1, but 2"),
        (Counter.objects.filter(name="experiment", value__gt=0), {"value": 0}, "experiment counter stands at 0"),
        (Counter.objects.filter(name="version"), None, "version counter stands at None"),
        (Model.objects.all(), {"last_number": 0}, "(ranker): its version counter stands at 0"),
        (Param.objects.filter(key="lr"), {"number": 5}, "(lr=0.01): searches read it as the number 5.0"),
        (DatasetInput.objects.all(), {"context": "eval"}, "its context as 'eval'"),
        (PackageFile.objects.filter(path="empty"), {"blob": 10**9}, "(empty): its blob, 1000000000, does not exist"),
        (Candidate.objects.filter(eid=run), {"experiment": foreign}, "its experiment is in another project"),
        (Blob.objects.filter(size=0), {"is_pending": True}, "(empty): its upload never finished"),
        (Package.objects.all(), {"is_read_only": False}, "it is locked, but its files can be changed"),
        (Version.objects.all(), {"deleted_at": timezone.now()}, "(@champion): it names a deleted version"),
    ):
        with transaction.atomic():
            rows.update(**change) if change else rows.delete()
            [finding] = findings()
            transaction.set_rollback(True)
        assert finding.startswith("team/vision: ")
        assert words in finding


def test_each_kind_of_wrong_row_of_a_trace_is_found(actor):
    make_trace(actor, make_trained_candidate(actor)[0])
    assert command("verify")["problems"] == 0
    first, second = (Assessment.objects.filter(kind=kind) for kind in ("feedback", "expectation"))
    for rows, change, words in (
        (Trace.objects.all(), {"span_count": 3}, "its span count is 3, but it has 2"),
        (Trace.objects.all(), {"name": "other"}, "its name as 'other'"),
        (SpanAttribute.objects.filter(key="hits"), {"value": "{"}, "(hits): its value is not valid JSON"),
        (Span.objects.filter(parent_eid=""), {"events": "["}, "its events or links"),
        (first, {"text": "yes"}, "its value is not valid JSON"),
        (first, {"number": 1}, "its number as 1.0"),
        (first, {"overrides": second.get().eid}, "still counts as valid"),
    ):
        with transaction.atomic():
            rows.update(**change)
            with pytest.raises(CommandError, match="damaged"):
                call_command("verify", stdout=(printed := StringIO()))
            transaction.set_rollback(True)
        # Wrong feedback may also differ from its score.
        found = [line for line in printed.getvalue().splitlines() if line.startswith("team/vision")]
        assert [words in line for line in found if "its score" not in line] == [True]
