import base64
import gzip
import json
import zlib

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from protocol import limits
from protocol.errors import Unavailable
from tests.support.api import Api, assert_invalid, content_of, ok
from tests.support.traces import (
    CHILD,
    OTHER,
    ROOT,
    assert_status,
    export,
    export_body,
    fetch,
    files_of,
    new_id,
    post_export,
    search,
    span,
    stored,
)
from traces.models import Trace
from traces.services import spans


def test_spans_alone_make_a_trace_and_other_libraries_attributes_are_understood(api, trace_id):
    run = api.new_run()
    call = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 3, "gen_ai.usage.output_tokens": "4"}
    inner = span(trace_id, OTHER, attributes=call, start=2, parentSpanId=CHILD)
    export(api, inner, span(trace_id, CHILD, attributes=call | {"session.id": "s1"}, start=2, end=5))
    assert search(api, "status = 'IN_PROGRESS' AND timestamp = 2000 AND execution_time = 3000") == [trace_id]

    ends = {"openinference.span.kind": "AGENT", "input.value": '{"q": 1}', "output.value": "42"}
    resource = {"service.name": "shop", "telemetry.sdk.name": "otel", "ports": [80]}
    export(api, span(trace_id, attributes=ends, status={"code": 2}), resource=resource, X_MLflow_Run_Id=run)

    found = fetch(api, trace_id)["trace_info"]
    assert (found["state"], found["execution_duration"], found["response_preview"]) == ("ERROR", "4.000s", '"42"')
    assert {key: value for key, value in found["tags"].items() if "Location" not in key} == {
        "mlflow.traceName": "answer",
        "ports": "[80]",
        "service.name": "shop",
    }
    assert found["trace_metadata"] == {
        "mlflow.trace.session": "s1",
        "mlflow.trace.tokenUsage": '{"input_tokens": 3, "output_tokens": 4, "total_tokens": 7}',
        "shortlist.trace.unpricedCalls": "1",
    }
    assert [(each.type, each.inputs) for each in stored(trace_id)][:2] == [("AGENT", {"q": 1}), ("CHAT_MODEL", None)]
    assert search(api, f"run_id = '{run}'") == [trace_id]


@pytest.mark.parametrize(("encoding", "pack"), [("", bytes), ("gzip", gzip.compress), ("Deflate", zlib.compress)])
def test_protobuf_is_read_plain_or_packed(api, trace_id, encoding, pack):
    request = ExportTraceServiceRequest()
    sent = request.resource_spans.add().scope_spans.add().spans.add(trace_id=bytes.fromhex(trace_id[3:]), name="a\0")
    sent.span_id, sent.kind, sent.start_time_unix_nano = bytes.fromhex(ROOT), 2, 2**62 + 1
    sent.attributes.add(key="bytes").value.bytes_value = b"\xff"
    sent.attributes.add(key="nul").value.string_value = "a\0b"
    sent.attributes.add(key="none")
    sent.events.add(name="retry", time_unix_nano=5).attributes.add(key="wait").value.double_value = float("inf")
    sent.links.add(trace_id=b"\1" * 16, span_id=bytes.fromhex(CHILD))

    body = pack(request.SerializeToString())
    response = post_export(api, body, "", Content_Type="application/x-protobuf", Content_Encoding=encoding)

    assert (response.status_code, response["Content-Type"], response.content) == (200, "application/x-protobuf", b"")
    assert stored(trace_id)[0].attributes == {"bytes": "/w==", "nul": "a\0b", "none": None}
    [wire] = fetch(api, trace_id)["spans"]
    assert (wire["name"], wire["kind"], wire["start_time_unix_nano"]) == ("a\ufffd", "SPAN_KIND_SERVER", 2**62 + 1)
    assert wire["events"][0]["attributes"] == [{"key": "wait", "value": {"double_value": "Infinity"}}]
    assert base64.b64decode(wire["links"][0]["span_id"]).hex() == CHILD


def test_json_text_is_decoded_once_and_a_number_or_a_quotation_stays_text(api, trace_id):
    texts = {"list": "[1]", "quoted": '"[1]"', "number": "1"}
    marks = {ROOT: {}, CHILD: {"mlflow.traceRequestId": trace_id}, OTHER: {"mlflow.spanType": '"LLM"'}}
    export(api, *(span(trace_id, eid, attributes=texts | mark) for eid, mark in marks.items()))

    assert {each.span_id: [each.attributes[key] for key in texts] for each in stored(trace_id)} == {
        ROOT: [[1], "[1]", "1"],
        CHILD: [[1], '"[1]"', "1"],
        OTHER: [[1], "[1]", 1],
    }


def test_what_another_library_sends_in_place_of_a_count_or_an_input_does_not_cost_the_span(api, trace_id):
    deep, digits = "[" * 200 + "]" * 200, "9" * 4300
    odd = {"input.value": deep, "gen_ai.usage.input_tokens": digits, "gen_ai.usage.output_tokens": digits}
    export(api, span(trace_id, attributes=odd))

    assert stored(trace_id)[0].attributes == odd | {"mlflow.spanInputs": deep}


def test_a_run_that_the_project_does_not_know_does_not_cost_the_spans(api, trace_id):
    export(api, span(trace_id), X_MLflow_Run_Id="purged")

    assert search(api, "run_id = 'purged'") == [trace_id]


def test_a_resource_gives_few_and_short_tags(api, trace_id):
    export(api, span(trace_id), resource={f"k{number}": "v" * 1001 for number in range(101)})

    tags = dict(Trace.objects.get().tags.exclude(key="mlflow.traceName").values_list("key", "value"))
    assert tags == {f"k{number}": "v" * 997 + "..." for number in range(100)}


def test_each_further_trace_of_an_export_takes_four_statements(api):
    def statements(count):
        with CaptureQueriesContext(connection) as queries:
            export(api, *(span(new_id(), attributes={"a": 1}) for _ in range(count)))
        return len(queries)

    statements(1)  # The first use of a token is noted.
    assert statements(11) - statements(1) == 10 * 4


@pytest.mark.parametrize(
    ("count", "links", "words"), [(11, 0, "at most 10 spans"), (1, 200, "at most 100 fields"), (10, 3, "trace_id")]
)
def test_an_export_is_counted_before_it_is_parsed(api, monkeypatch, count, links, words):
    monkeypatch.setattr(limits, "EXPORT_SPANS", 10)
    monkeypatch.setattr(limits, "BODY_FIELDS", 100)
    one = {"links": [{}] * links, "name": "x" * 300, "start_time_unix_nano": 1, "flags": 1, "kind": 2}
    body = ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": [one] * count}]}]).SerializeToString()
    # The parser would stop at this end, with other words.
    end = b"" if words == "trace_id" else b"\xff"

    assert_status(post_export(api, body + end, Content_Type="application/x-protobuf"), 400, words)
    assert_status(post_export(api, b"[" + b"{}," * 51), 400, "at most 100 fields")


def test_a_bad_export_is_refused_whole(api, trace_id, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", 100_000)
    monkeypatch.setattr(limits, "EXPORT_SPANS", 4)
    monkeypatch.setattr(limits, "EXPORT_TRACES", 2)
    good = span("0" * 31 + "1")
    for body, headers, words in (
        (b"\xff\xff", {"Content_Type": "application/x-protobuf"}, "not an OTLP export"),
        (b"{}", {"Content_Type": "text/plain"}, "Content-Type"),
        (b"{}", {"Content_Encoding": "br"}, "gzip or deflate"),
        (b"{}", {"Content_Encoding": "gzip"}, "not valid gzip"),
        (gzip.compress(b"{}")[:-4], {"Content_Encoding": "gzip"}, "not one whole"),
        (gzip.compress(b" " * 10**6), {"Content_Encoding": "gzip"}, "Unpacked"),
        (b"[" * 50_000, {}, "nested too deeply"),
        (b'{"\xed\xa0\x80": 1}', {}, "can't decode"),
        ('{"\\ud800": 1}'.encode("utf-16"), {}, "can't decode"),
        (b"[]", {}, "not a JSON object"),
        (b'{"resourceSpans": [1]}', {}, "not an OTLP export"),
        (export_body(span("abcd"), span(trace_id, "")), {}, "2 of 2 spans"),
        (export_body(*[good] * 5), {}, "at most 4 spans"),
        (export_body(good, span(trace_id), span(new_id())), {}, "at most 2 traces"),
    ):
        assert_status(post_export(api, body, **headers), 400, words)
    assert_status(post_export(api, export_body(good), "7"), 404, "Experiment")
    assert_status(post_export(api, export_body(good), X_MLflow_Run_Id="r" * 251), 400, "250")
    assert not Trace.objects.exists()


@pytest.mark.parametrize("content_type", ["application/json", "application/x-protobuf"])
def test_every_error_is_a_status_in_the_encoding_of_the_request(api, project, monkeypatch, content_type):
    def fail(*arguments, **options):
        raise Unavailable("Try again.")

    monkeypatch.setattr(spans, "log_spans", fail)
    body, header = b"{}" if "json" in content_type else b"\n\0", {"Content_Type": content_type}
    for response, status, words in (
        (post_export(Api.in_process(project.pk, "wrong"), body, **header), 401, "Unauthorized"),
        (post_export(api, b"\xff", **header), 400, "not an OTLP export"),
        (post_export(api, body, Host="elsewhere", **header), 400, "does not answer"),
        (post_export(api, body, **header), 503, "Try again"),
    ):
        assert response.headers["Content-Type"] == content_type
        assert_status(response, status, words)


def test_a_bad_span_costs_no_other_its_place(api, trace_id, monkeypatch, caplog):
    monkeypatch.setattr(limits, "TRACE_SPANS", 2)
    monkeypatch.setattr(limits, "SPAN_ATTRIBUTES", 2)
    monkeypatch.setattr(limits, "SPAN_EVENTS", 1)
    full, trashed = new_id(), new_id()
    export(api, span(full), span(full, CHILD))
    number = api.post("experiments/create", name="old")["experiment_id"]
    export(api, span(trashed), experiment_id=number)
    api.post("experiments/delete", experiment_id=number)

    for bad, words in (
        (span("abcd"), "16 bytes"),
        (span(trace_id, ""), "8 bytes"),
        (span(trace_id, end=10**10), "2262"),
        (span(trace_id, attributes=dict.fromkeys("abc", 1)), "2 attributes"),
        (span(trace_id, events=[{}], links=[{}]), "1 events and links"),
        (span(trace_id, startTimeUnixNano="soon"), "cannot be read"),
        (7, "cannot be read"),
        (span(full, OTHER), "at most 2 spans"),
        (span(trashed, CHILD), "'active' state"),
    ):
        good = new_id()
        reply = ok(post_export(api, export_body(span(good), bad, span(good, CHILD), resource={"service.name": "a"})))
        assert reply["partialSuccess"]["rejectedSpans"] == "1"
        assert words in reply["partialSuccess"]["errorMessage"]
        assert (len(stored(good)), fetch(api, good)["trace_info"]["tags"]["service.name"]) == (2, "a")
    assert (len(stored(full)), len(stored(trashed)), Trace.objects.filter(eid=trace_id).count()) == (2, 1, 0)
    assert "1 of 3 spans were rejected" in caplog.text


def test_a_span_that_protobuf_cannot_parse_costs_no_other_its_place(api, trace_id):
    both = [
        {"trace_id": bytes.fromhex(trace_id[3:]), "span_id": bytes.fromhex(eid), "name": name}
        for eid, name in ((ROOT, "good"), (CHILD, "????"))
    ]
    request = ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": both}]}])
    body = request.SerializeToString().replace(b"????", b"\xff" * 4)

    response = post_export(api, body, Content_Type="application/x-protobuf")

    assert ExportTraceServiceResponse.FromString(response.content).partial_success.rejected_spans == 1
    assert [each.name for each in stored(trace_id)] == ["good"]


def test_json_inside_attributes_is_counted_over_the_whole_request(api, trace_id, monkeypatch):
    monkeypatch.setattr(limits, "BODY_FIELDS", 1000)
    lists, prose = json.dumps([[]] * 300), json.dumps(["a, [b], {c}" * 2000])
    sent = {ROOT: lists, CHILD: lists, OTHER: prose}

    export(api, *(span(trace_id, eid, attributes={"input.value": text}) for eid, text in sent.items()))

    inputs = {each.span_id: each.inputs for each in stored(trace_id)}
    assert inputs == {ROOT: [[]] * 300, CHILD: lists, OTHER: json.loads(prose)}
    body = export_body(*(span(trace_id, eid, attributes={"mlflow.spanType": '"LLM"', "a": lists}) for eid in sent))
    assert "at most 1000 fields" in ok(post_export(api, body))["partialSuccess"]["errorMessage"]
    file = json.dumps({"spans": [{"name": "a", "span_id": eid, "attributes": {"a": lists}} for eid in sent]})
    assert_invalid(api.send("PUT", f"{api.artifacts}/{files_of(trace_id)}/traces.json", file.encode()), "1000 fields")


def test_the_version_tells_clients_to_send_spans(api):
    major, minor, _ = content_of(api.send("GET", f"{api.root}/ml/mlflow/version")).split(b".")

    assert (int(major), int(minor)) >= (3, 4)


@pytest.mark.once
def test_protobuf_and_the_prices_are_not_loaded_until_spans_arrive(make_instance):
    modules = ("msgspec", "google.protobuf", "genai_prices")
    code = f"import sys, config.api_urls; print([each in sys.modules for each in {modules}])"

    printed = make_instance().run("shell", "--no-imports", "-c", code).stdout

    assert printed.endswith("[True, False, False]\n")
