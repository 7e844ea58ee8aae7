import base64
import json

from tests.support.api import assert_invalid, assert_missing, ok
from tests.support.traces import (
    CHILD,
    ROOT,
    export,
    fetch,
    files_of,
    log,
    nested,
    search,
    span,
    stored,
)
from traces.models import Span


def test_the_file_adds_to_the_spans_and_each_client_gets_the_form_that_it_reads(api, trace_id):
    address = f"{files_of(log(api, trace_id))}/traces.json"
    assert_missing(api.send("GET", f"{api.artifacts}/{address}"), "no spans")
    export(api, span(trace_id, CHILD, "remote"))
    # As the TypeScript SDK writes it.
    sent = {
        "span_id": base64.b64encode(bytes.fromhex(ROOT)).decode(),
        "parent_span_id": "",
        "name": "answer",
        "start_time_unix_nano": 1e9,
        "end_time_unix_nano": "3000000001",
        "status": {"code": "STATUS_CODE_ERROR", "message": "failed"},
        "attributes": {"mlflow.spanInputs": '{"q": "cut \\ud83d"}', "raw": "not JSON"},
        "events": [{"name": "exception", "time_unix_nano": 2, "attributes": {"a": [1]}}],
    }
    api.upload(address, json.dumps({"spans": [sent]}).encode())
    before = stored(trace_id)

    newer = json.loads(api.download(address))
    older = ok(api.send("GET", f"{api.artifacts}/{address}", headers={"User-Agent": "mlflow-python-client/2.22.5"}))

    assert [each["name"] for each in newer["spans"]] == ["answer", "remote"]
    assert (before[0].end_ns, before[0].status, before[0].attributes["raw"]) == (3000000001, "ERROR", "not JSON")
    assert (older["request"], older["spans"][1]["parent_id"]) == ('{"q": "cut \ufffd"}', f"0x{ROOT}")
    assert search(api, "span.status = 'ERROR'") == [trace_id]
    for document in (newer, older):
        api.upload(address, json.dumps(document).encode())
        assert [each.attributes for each in stored(trace_id)] == [each.attributes for each in before]
    assert (stored(trace_id)[0], api.names(files_of(trace_id))) == (before[0], ["traces.json"])


def test_a_bad_file_is_refused_whole(api, trace_id):
    url = f"{api.artifacts}/{files_of(log(api, trace_id))}/traces.json"
    good = {"name": "a", "span_id": ROOT}
    for content, words in (
        (b"", "not valid JSON"),
        (b"\xff", "not valid JSON"),
        (b"{}", "spans"),
        ({"span_id": "1"}, "8 bytes"),
        ({"start_time": float("nan")}, "does not hold"),
        ({"start_time": -1}, "nanoseconds"),
        ({"status_code": "FINE"}, "UNSET, OK, ERROR"),
        ({"attributes": {"deep": nested(101)}}, "100 levels"),
    ):
        body = content if isinstance(content, bytes) else json.dumps({"spans": [good, good | content]}).encode()
        assert_invalid(api.send("PUT", url, body), words)
    assert not Span.objects.exists()
    assert_invalid(api.send("DELETE", url), "delete-traces")


def test_what_protobuf_cannot_say_is_fetched_as_json_text(api, trace_id):
    attributes = {"huge": str(2**70), "deep": "[" * 32 + "]" * 32}
    document = {"spans": [{"name": "a", "span_id": ROOT, "attributes": attributes}]}
    api.upload(f"{files_of(log(api, trace_id))}/traces.json", json.dumps(document).encode())

    _, huge, deep = fetch(api, trace_id)["spans"][0]["attributes"]

    assert huge["value"] == {"string_value": str(2**70)}
    assert (json.dumps(deep).count("array_value"), '"[[]]"' in json.dumps(deep)) == (30, True)


def test_a_trace_with_an_id_of_another_form_is_fetched_as_a_file(api):
    log(api, "0" * 32)
    api.upload(f"{files_of('0' * 32)}/traces.json", json.dumps({"spans": [{"name": "a", "span_id": ROOT}]}).encode())

    assert "mlflow.trace.spansLocation" not in fetch(api, "0" * 32)["trace_info"]["tags"]
    [read] = json.loads(api.download(f"{files_of('0' * 32)}/traces.json"))["spans"]
    assert read["attributes"] == {"mlflow.traceRequestId": f'"{"0" * 32}"'}


def test_json_that_is_too_deep_to_store_stays_text(api, trace_id):
    attributes = {"deepest": json.dumps(nested(100)), "deeper": json.dumps(nested(101))}
    document = {"spans": [{"name": "a", "span_id": ROOT, "attributes": attributes}]}
    api.upload(f"{files_of(log(api, trace_id))}/traces.json", json.dumps(document).encode())

    assert stored(trace_id)[0].attributes == attributes | {"deepest": nested(100)}
