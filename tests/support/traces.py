"""Sends and fetches traces as MLflow 3 and OpenTelemetry's exporters do."""

import copy
import json
from datetime import UTC, datetime
from unittest.mock import ANY
from uuid import uuid4

from tests.support.api import ok
from traces import selectors
from traces.models import Trace

ROOT, CHILD, OTHER = "a" * 16, "b" * 16, "c" * 16


def version_3(api):
    newer = copy.copy(api)
    newer.mlflow = api.mlflow.replace("/2.0/", "/3.0/")
    return newer


def new_id():
    return f"tr-{uuid4().hex}"


def info(trace_id, experiment_id="0", start=1000, **fields):
    """The arguments of MLflow 3's call that logs a trace."""
    defaults = {
        "trace_id": trace_id,
        "trace_location": location(experiment_id),
        "request_time": datetime.fromtimestamp(start / 1000, UTC).isoformat(),
        "execution_duration": "2s",
        "state": "OK",
    }
    return {"trace": {"trace_info": defaults | fields}}


def location(experiment_id):
    return {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": experiment_id}}


def log(api, trace_id=None, *arguments, **fields):
    """Log a trace, and return its id."""
    return version_3(api).post("traces", **info(trace_id or new_id(), *arguments, **fields))["trace"]["trace_info"][
        "trace_id"
    ]


def fetch(api, trace_id):
    return version_3(api).get("traces/get", trace_id=trace_id)["trace"]


def stored(trace_id):
    return selectors.spans_of(Trace.objects.get(eid=trace_id))


def nested(levels, innermost=1):
    return {"a": nested(levels - 1, innermost)} if levels else innermost


def search(api, filter="", experiment_id="0", **arguments):
    found = version_3(api).post("traces/search", locations=[location(experiment_id)], filter=filter, **arguments)
    return [each["trace_id"] for each in found.get("traces", [])]


def assess(api, trace_id, name, value=None, kind="feedback", **fields):
    assessment = {"assessment_name": name, kind: {"value": value}, **fields}
    return version_3(api).post(f"traces/{trace_id}/assessments", assessment=assessment)["assessment"]


def span(trace_id, span_id=ROOT, name="answer", attributes=None, *, start=1, end=3, **fields):
    """Return a span in OTLP's JSON, with times in seconds. Any but the root is the root's child."""
    return {
        "traceId": trace_id.removeprefix("tr-"),
        "spanId": span_id,
        "parentSpanId": "" if span_id == ROOT else ROOT,
        "name": name,
        "startTimeUnixNano": str(start * 10**9),
        "endTimeUnixNano": str(end * 10**9),
        "attributes": otlp_pairs(attributes or {}),
        **fields,
    }


def otlp_pairs(attributes):
    def any_value(value):
        if isinstance(value, dict):
            return {"kvlistValue": {"values": otlp_pairs(value)}}
        if isinstance(value, list):
            return {"arrayValue": {"values": [any_value(item) for item in value]}}
        if isinstance(value, float):
            return {"doubleValue": json.dumps(value)}
        return {{str: "stringValue", bool: "boolValue", int: "intValue"}[type(value)]: value}

    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def export_body(*spans, resource=None):
    batch = {"resource": {"attributes": otlp_pairs(resource or {})}, "scopeSpans": [{"spans": spans}]}
    return json.dumps({"resourceSpans": [batch]}).encode()


def post_export(api, body, experiment_id="0", **headers):
    given = {name.replace("_", "-"): value for name, value in headers.items()}
    defaults = {"Content-Type": "application/json", "X-MLflow-Experiment-Id": experiment_id}
    return api.send("POST", api.mlflow.rpartition("/api/")[0] + "/v1/traces", body, defaults | given)


def assert_status(response, status, words):
    """Check that an export was refused with a Status, in either encoding."""
    code = {400: 3, 401: 16, 403: 7, 404: 5, 405: 12, 503: 14}[status]
    assert response.status_code == status, response.content
    if response.headers["Content-Type"] == "application/x-protobuf":
        assert response.content[:3] == bytes([0x08, code, 0x12])
        assert words.encode() in response.content
    else:
        assert json.loads(response.content) == {"code": code, "message": ANY}
        assert words in json.loads(response.content)["message"]


def export(api, *spans, resource=None, **options):
    assert ok(post_export(api, export_body(*spans, resource=resource), **options)) == {}


def files_of(trace_id):
    return f"0/traces/{trace_id}/artifacts"
