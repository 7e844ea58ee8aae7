import json

import pytest

from tests.support import traces
from tests.support.api import as_dict, assert_invalid, assert_missing, assert_refused, pairs
from tests.support.traces import CHILD, export, fetch, files_of, info, log, search, span
from traces.models import Assessment, Span, SpanAttribute, Trace, TraceTag
from traces.services import deletion


def test_an_info_comes_back_as_it_was_sent_and_a_repeat_changes_nothing(api3, trace_id):
    sent = info(
        trace_id,
        request_time="2026-01-02T03:04:05.678Z",
        execution_duration="0.050s",
        client_request_id="r1",
        request_preview="Křivka 🙂",
        response_preview="b",
        trace_metadata={"m": ""},
        tags={"mlflow.traceName": "answer"},
    )
    for _ in range(2):
        api3.post("traces", **sent)

    sent["trace"]["trace_info"]["tags"] |= {
        "mlflow.artifactLocation": f"mlflow-artifacts:/{files_of(trace_id)}",
        "mlflow.trace.spansLocation": "TRACKING_STORE",
    }
    assert api3.get(f"traces/{trace_id}") == sent
    assert (Trace.objects.get().name, Trace.objects.get().author) == ("answer", "test (token)")


def test_mlflow_2_starts_ends_and_finds_a_trace(api):
    started = api.post("traces", experiment_id="0", timestamp_ms=1000, tags=pairs({"a": "1"}))["trace_info"]
    trace_id = started["request_id"]
    assert (started["status"], "execution_time_ms" in started) == ("IN_PROGRESS", False)

    metadata = pairs({"mlflow.traceInputs": "question"})
    api.patch(
        f"traces/{trace_id}", timestamp_ms=1250, status="ERROR", request_metadata=metadata, tags=pairs({"b": "2"})
    )

    [found] = api.get("traces", experiment_ids=["0"], filter="tags.a = '1' AND tags.b = '2'")["traces"]
    assert found == api.get(f"traces/{trace_id}/info")["trace_info"]
    assert (found["status"], found["execution_time_ms"], found["request_metadata"]) == ("ERROR", 250, metadata)
    assert fetch(api, trace_id)["trace_info"]["request_preview"] == "question"


def test_a_preview_with_a_nul_or_half_a_character_does_not_cost_the_trace(api, trace_id):
    log(api, trace_id, request_preview="a\0b \\u0000 🙂", response_preview="cut \ud83d")

    trace = Trace.objects.get()
    assert (trace.request_preview, trace.response_preview) == ("a\ufffdb \\u0000 🙂", "cut \ufffd")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"trace_id": "a/b"}, "letters, digits"),
        ({"trace_id": "x" * 101}, "at most 100"),
        ({"request_time": "yesterday"}, "request_time"),
        ({"request_time": "0001-01-01T00:00:00+10:00"}, "years 1 to 9999"),
        ({"execution_duration": "2 minutes"}, "must be seconds"),
        ({"execution_duration": "999999999999s"}, "years 1 to 9999"),
        ({"state": "DONE"}, "OK, ERROR"),
        ({"trace_location": {"type": "INFERENCE_TABLE"}}, "mlflow_experiment"),
        ({"tags": {"k" * 251: ""}}, "250"),
        ({"trace_metadata": {"k": "v" * 65_537}}, "65536"),
        ({"assessments": [{"assessment_name": "a"}]}, "Exactly one"),
        ({"assessments": [{"feedback": {"value": 1}}]}, "assessment_name"),
    ],
)
def test_a_bad_info_is_refused_whole(api3, trace_id, fields, words):
    sent = info(trace_id)
    sent["trace"]["trace_info"] |= fields

    assert_invalid(api3.call("POST", "traces", **sent), words)
    assert not Trace.objects.exists()


def test_a_trace_stays_in_its_experiment_and_each_project_has_its_own_ids(api, api3, other_api, trace_id):
    log(api, trace_id, tags={"owner": "first"})
    assert_invalid(api3.call("POST", "traces", **info(trace_id, api.new_experiment("b"))), "another experiment")
    assert_missing(traces.version_3(other_api).call("GET", f"traces/{trace_id}"))
    assert search(other_api) == []

    export(other_api, span(trace_id))

    assert "spans" not in fetch(api, trace_id)
    assert "owner" not in fetch(other_api, trace_id)["trace_info"]["tags"]
    assert other_api.post("traces/delete-traces", experiment_id="0", request_ids=[trace_id]) == {"traces_deleted": 1}
    assert search(api) == [trace_id]


def test_tags_are_set_and_deleted_and_the_name_follows_its_tag(api, trace_id):
    tags = f"traces/{log(api, trace_id)}/tags"
    api.patch(tags, key="mlflow.traceName", value="renamed")
    assert search(api, "name = 'renamed'") == [trace_id]

    api.delete(tags, key="mlflow.traceName")

    assert search(api, "name IS NULL") == [trace_id]
    assert_missing(api.call("DELETE", tags, key="mlflow.traceName"), "No trace tag")
    assert_invalid(api.call("PATCH", tags, key="k", value="\0"), "NUL")


def test_no_caller_can_send_other_clients_elsewhere_for_the_spans(api, trace_id):
    log(api, trace_id, tags={"mlflow.artifactLocation": "https://example.com/"})
    export(api, span(trace_id, attributes={"mlflow.traceTag.mlflow.artifactLocation": "https://example.com/"}))
    refused = api.call("PATCH", f"traces/{trace_id}/tags", key="mlflow.artifactLocation", value="https://example.com/")

    assert_invalid(refused, "server sets")
    assert not TraceTag.objects.filter(key="mlflow.artifactLocation").exists()
    assert as_dict(api.get(f"traces/{trace_id}/info")["trace_info"]["tags"])["mlflow.artifactLocation"].endswith(
        files_of(trace_id)
    )


def test_a_trace_is_found_by_its_runs_and_prompts(api, other_api, trace_id):
    maker, judge = api.new_run(), api.new_run()
    prompts = json.dumps([{"name": "greeting", "version": "1"}])
    log(api, trace_id, trace_metadata={"mlflow.sourceRun": maker}, tags={"mlflow.linkedPrompts": prompts})
    log(api)
    for _ in range(2):
        api.post("traces/link-to-run", run_id=judge, trace_ids=[trace_id, "tr-unknown"])
        api.post("traces/link-prompts", trace_id=trace_id, prompt_versions=[{"name": "farewell", "version": "2"}])

    for text in (f"run_id = '{maker}'", f"attribute.run_id = '{judge}'", f"metadata.`mlflow.sourceRun` = '{judge}'"):
        assert search(api, text) == [trace_id], text
    assert search(api, "prompt = 'greeting/1' AND prompt = 'farewell/2'") == [trace_id]
    assert search(api, "prompt = 'greeting/2'") == []
    assert_missing(api.call("POST", "traces/link-to-run", run_id=other_api.new_run(), trace_ids=[trace_id]), "Run")


def test_traces_are_deleted_by_id_or_oldest_first_with_all_that_they_hold(api, monkeypatch):
    monkeypatch.setattr(deletion, "BATCH", 2)
    ids = [log(api, None, "0", start) for start in range(1000, 7000, 1000)]
    elsewhere = log(api, None, api.new_experiment("b"))
    export(api, span(ids[0], attributes={"a": 1}), span(ids[0], CHILD))
    traces.assess(api, ids[0], "good", True)

    def delete(**arguments):
        return api.post("traces/delete-traces", experiment_id="0", **arguments)["traces_deleted"]

    assert delete(max_timestamp_millis=5000, max_traces=3) == 3
    assert search(api) == ids[:2:-1]
    assert delete(request_ids=[ids[3], elsewhere, "tr-unknown"]) == 1
    assert delete(max_timestamp_millis=5000) == 1
    assert set(Trace.objects.values_list("eid", flat=True)) == {ids[5], elsewhere}
    assert [table.objects.count() for table in (Span, SpanAttribute, Assessment)] == [0, 0, 0]
    for arguments, words in (
        ({}, "Exactly one"),
        ({"request_ids": ids, "max_timestamp_millis": 1}, "Exactly one"),
        ({"request_ids": ids, "max_traces": 1}, "can't be specified"),
        ({"max_timestamp_millis": 9000, "max_traces": 0}, "positive"),
    ):
        assert_invalid(api.call("POST", "traces/delete-traces", experiment_id="0", **arguments), words)


def test_the_traces_of_a_deleted_experiment_can_be_read_but_not_found_or_changed(api, api3, trace_id):
    number = api.new_experiment("old")
    log(api, trace_id, number)
    api.post("experiments/delete", experiment_id=number)

    assert (fetch(api, trace_id)["trace_info"]["state"], search(api, "", number)) == ("OK", [])
    for response in (
        api3.call("POST", "traces", **info(traces.new_id(), number)),
        api.call("PATCH", f"traces/{trace_id}/tags", key="k"),
        api.call("POST", "traces/delete-traces", experiment_id=number, request_ids=[trace_id]),
        api3.call("POST", f"traces/{trace_id}/assessments", assessment={"assessment_name": "a", "feedback": {}}),
        api.send("PUT", f"{api.artifacts}/{files_of(trace_id)}/traces.json", b'{"spans": []}'),
        api.send("PUT", f"{api.artifacts}/{files_of(trace_id)}/attachments/a", b"a"),
    ):
        assert_invalid(response, "'active' state")
    traces.assert_status(traces.post_export(api, traces.export_body(span(trace_id))), 400, "'active' state")
    api.post("experiments/restore", experiment_id=number)
    assert search(api, "", number) == [trace_id]


def test_batches_come_in_the_order_asked_without_unknown_ids(api, api3):
    first, second = log(api), log(api, None, api.new_experiment("b"))
    export(api, span(first))
    asked = [second, "tr-unknown", first, second]

    whole = api3.get("traces/batchGet", trace_ids=asked)["traces"]
    infos = api3.post("traces/batchGetInfos", trace_ids=asked, experiment_ids=["0"])["trace_infos"]

    assert whole == [fetch(api, second), fetch(api, first)]
    assert infos == [whole[1]["trace_info"]]


def test_a_route_that_is_not_served_is_not_taken_for_a_trace(api3):
    response = api3.call("POST", "traces/calculate-filter-correlation")

    assert response.status_code in (404, 501)
    assert_refused(response, response.status_code, response.json()["error_code"], "Shortlist does not")
