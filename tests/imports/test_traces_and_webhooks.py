"""Damaged traces, and a second import. test_real_sources.py has the traces that MLflow itself wrote."""

import json
import sqlite3
from contextlib import closing

import pytest
import yaml

from notifications.services import webhooks
from tests.support.importing import run_import
from tests.support.mlruns import write
from tests.support.overview import roll_up
from traces import records
from traces.models import Trace
from traces.overview import reading
from traces.services import assessments, deletion, infos

ID = f"tr-{'1' * 32}"


def span(number, name):
    ids = {"span_id": f"{number:016x}", "parent_span_id": f"{1:016x}" if number > 1 else None}
    return {**ids, "name": name, "start_time_unix_nano": number, "end_time_unix_nano": 9}


def feedback(id, value, **more):
    about = {"assessment_id": id, "assessment_name": "correct", "feedback": {"value": value}}
    return {f"assessments/{id}.yaml": yaml.safe_dump(about | {"source": {"source_type": "CODE"}} | more)}


def write_trace(experiment, id=ID, contents=None, **changes):
    about = {"trace_id": id, "trace_location": {}, "request_time": "2025-01-01T00:00:00Z", "state": "OK", **changes}
    usual = {
        "trace_info.yaml": yaml.safe_dump(about),
        "tags/env": "test",
        "artifacts/traces.json": json.dumps({"spans": [span(1, "root")]}),
    }
    return write(experiment / "traces" / id, contents=usual | (contents or {}))


def scores():
    return {each.eid: (each.value, each.is_valid) for each in Trace.objects.get().assessments.all()}


@pytest.mark.parametrize(
    ("damage", "problem", "spans"),
    [
        ({"trace_info.yaml": ""}, "its trace_info.yaml is empty", None),
        ({"trace_info.yaml": "a: 1"}, "it has no 'request_id'", None),
        ({"artifacts/traces.json": "{"}, "traces.json is not valid JSON", 0),
        ({"artifacts/traces.json": '{"spans": []}'}, "the spans of 1 traces of 'vision'", 0),
        ({"assessments/a-1.yaml": "["}, "an assessment of the trace", 1),
        (feedback("a-1", 1, assessment_name="x" * 300), "the assessment a-1 of", 1),
        ({"tags/long": "x" * 70_000}, "the tag 'long' of the trace", 1),
    ],
    ids=range(7),
)
def test_what_is_damaged_is_listed_each_time_and_the_rest_comes(project, source, damage, problem, spans):
    write_trace(source.experiment, contents=damage)
    write_trace(source.experiment, "tr-whole")

    for _ in range(2):
        run_import(project, source.path).assert_problems(problem)

    expected = {"tr-whole": 1} | ({} if spans is None else {ID: spans})
    assert dict(Trace.objects.values_list("eid", "span_count")) == expected


def test_a_second_import_brings_what_the_source_changed(project, source):
    contents = feedback("a-1", True) | feedback("a-2", False, overrides="a-1") | {"tags/gone": "soon"}
    folder = write_trace(source.experiment, contents=contents, state="IN_PROGRESS")
    run_import(project, source.path).assert_problems()
    assert scores() == {"a-1": (True, False), "a-2": (False, True)}
    roll_up()
    for name in ("tags/gone", "assessments/a-2.yaml"):
        (folder / name).unlink()
    contents = {"artifacts/traces.json": json.dumps({"spans": [span(1, "root"), span(2, "late")]}), "tags/env": "live"}
    write_trace(source.experiment, contents=contents | feedback("a-3", 0.5), execution_duration_ms=7)

    assert run_import(project, source.path).assert_problems().count("traces", "updated") == 1

    trace = Trace.objects.get()
    assert (trace.state, trace.duration_ms, trace.span_count) == ("OK", 7, 2)
    assert dict(trace.tags.values_list("key", "value")) == {"env": "live", records.NAME: "root"}
    assert scores() == {"a-1": (True, True), "a-3": (0.5, True)}
    [figures] = reading.over_time(trace.experiment_id, 0, 2**42, None).values()
    assert (figures.all.states, figures.all.latency.percentile(50)) == ({"OK": 1}, 7)
    assert run_import(project, source.path).assert_problems().changes == 0


def test_what_people_did_here_stays(actor, project, source):
    write_trace(source.experiment, contents=feedback("a-1", True) | feedback("a-2", True))
    write_trace(source.experiment, "tr-deleted")
    run_import(project, source.path).assert_problems()
    infos.set_trace_tags(actor, ID, {"env": "ours"})
    assessments.delete_assessment(actor, ID, "a-1")
    assessments.update_assessment(actor, ID, "a-2", records.Assessment("", "feedback", "ours"), ["value"])
    deletion.delete_traces(actor, project.experiments.get(name="vision"), trace_ids=["tr-deleted"])
    write_trace(source.experiment, contents=feedback("a-2", False) | {"tags/env": "theirs"})

    result = run_import(project, source.path).assert_problems("the tag env of", "the assessment a-2 of")

    assert "Left out: 1 traces of 'vision' were deleted" in result.said
    assert (Trace.objects.get().tags.get(key="env").value, scores()) == ("ours", {"a-2": ("ours", True)})


def test_the_traces_of_a_deleted_experiment_come_with_it(project, source):
    write_trace(source.experiment, contents=feedback("a-1", True))
    (source.path / ".trash").mkdir()
    source.experiment.rename(source.path / ".trash" / "7")

    run_import(project, source.path).assert_problems()

    trace = Trace.objects.get(experiment__deleted_at__isnull=False)
    assert (trace.span_count, scores()) == (1, {"a-1": (True, True)})


def test_a_webhook_comes_once_and_is_then_the_projects_own(actor, project, tmp_path):
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as database:
        database.executescript("""
            CREATE TABLE registered_models (name);
            CREATE TABLE webhooks (webhook_id, name, url, deleted_timestamp);
            CREATE TABLE webhook_events (webhook_id, entity, action);
            INSERT INTO webhooks VALUES ('1', 'deploy', 'https://127.0.0.1/', NULL), ('2', 'old', '', 5);
            INSERT INTO webhook_events VALUES ('1', 'prompt', 'created'), ('1', 'budget_policy', 'exceeded');
        """)
    run_import(project, tmp_path / "mlflow.db").assert_problems("Shortlist has no budget_policy.exceeded")
    webhook = webhooks.update_webhook(actor, project.webhooks.get(events=["prompt.created"]), name="ours")

    assert run_import(project, tmp_path / "mlflow.db").assert_problems().count("webhooks", "unchanged") == 1
    assert project.webhooks.get().name == "ours"
    webhooks.delete_webhook(actor, webhook)
    run_import(project, tmp_path / "mlflow.db").assert_problems()
    assert not project.webhooks.exists()
