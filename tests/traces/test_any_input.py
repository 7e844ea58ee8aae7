"""Whatever stands anywhere in what a client sends, it is refused, or stored so that every reader can fetch it."""

import json

from django.db import transaction

from tests.support import traces
from tests.support.traces import CHILD, ROOT, files_of

NASTY = ["", "\0\ud800", "é" * 300, -1, 10**400, float("nan"), None, [{}], {"\0": 1}]


def variants(value):
    """The value, with each of its parts replaced in turn."""
    yield from NASTY
    if isinstance(value, dict):
        for key in value:
            yield from (value | {key: each} for each in variants(value[key]))
    elif isinstance(value, list):
        yield from ([each] for each in variants(value[0]))


def test_no_part_of_any_message_breaks_the_server(api, api3, trace_id):
    traces.log(api, trace_id)
    file = f"{api.artifacts}/{files_of(trace_id)}/traces.json"
    assessment = {
        "assessment_name": "a",
        "assessment_id": "a-1",
        "feedback": {"value": 1, "error": {"error_code": "E"}},
        "metadata": {"mlflow.trace.session": "s"},
        "source": {"source_type": 1},
        "create_time": "2026-01-01T00:00:00Z",
    }
    metadata = {"mlflow.trace.sizeStats": "{}", "mlflow.sourceRun": "r"}
    info = traces.info(trace_id, tags={"mlflow.linkedPrompts": "[]"}, trace_metadata=metadata)
    exported = traces.span(trace_id, CHILD, attributes={"session.id": "s"}, kind=1, links=[{"spanId": ROOT}])
    filed = {
        "name": "a",
        "span_id": ROOT,
        "start_time": 1,
        "status": {"code": 1, "message": "m"},
        "attributes": dict.fromkeys(["mlflow.spanType", "mlflow.spanInputs", "mlflow.traceTag.mlflow.traceName"], "1")
        | {"mlflow.chat.tokenUsage": {"total_tokens": 1}},
        "events": [{"name": "e", "timestamp": 1}],
        "links": [{"trace_id": "t", "span_id": CHILD}],
    }
    broken = []
    for method, url, message, wrap in (
        ("POST", f"{api3.mlflow}/traces", info["trace"], lambda part: {"trace": part}),
        ("POST", f"{api3.mlflow}/traces/{trace_id}/assessments", assessment, lambda part: {"assessment": part}),
        ("POST", f"{api.root}/ml/mlflow/v1/traces", exported, lambda part: json.loads(traces.export_body(part))),
        ("PUT", file, filed, lambda part: {"spans": [part]}),
    ):
        for part in (message, *variants(message)):
            with transaction.atomic():
                responses = [
                    api.send(method, url, json.dumps(wrap(part)).encode(), {"Content-Type": "application/json"})
                ]
                if responses[0].status_code == 200:
                    responses += [api3.call("GET", "traces/get", trace_id=trace_id), api.send("GET", file)]
                else:
                    assert part is not message, responses[0].content
                transaction.set_rollback(True)
            if any(response.status_code >= 500 for response in responses):
                broken.append(ascii(part))
    assert broken == []
