"""How the forms on the wire spell the ids of traces and spans, and the fields that they share."""

import base64
import hashlib
import re
from typing import Any

from traces.records import Span


def is_otel_id(trace_id: str) -> bool:
    """Say whether this is OpenTelemetry's id behind MLflow's prefix, as all are that MLflow 3 or Shortlist made."""
    return re.fullmatch("tr-[0-9a-f]{32}", trace_id) is not None


def otel_id(trace_id: str) -> str:
    """Return the 32 hex digits by which spans name this trace."""
    if re.fullmatch("(tr-)?[0-9a-f]{32}", trace_id):
        return trace_id[-32:]
    return hashlib.sha256(trace_id.encode()).hexdigest()[:32]


def wire_fields(trace_id: str, span: Span) -> dict[str, Any]:
    """Return the fields that a span has alike in protobuf's JSON and in MLflow 3's `traces.json`."""
    return {
        **base64_ids(trace_id, span.span_id),
        "parent_span_id": as_base64(span.parent_id) or None,
        "name": span.name,
        "kind": f"SPAN_KIND_{span.kind}",
        "start_time_unix_nano": span.start_ns,
        "end_time_unix_nano": span.end_ns,
        "status": {"code": f"STATUS_CODE_{span.status}", "message": span.status_message},
    }


def base64_ids(trace_id: str, span_id: str) -> dict[str, str]:
    return {"trace_id": as_base64(otel_id(trace_id)), "span_id": as_base64(span_id)}


def as_base64(hex_digits: str) -> str:
    return base64.b64encode(bytes.fromhex(hex_digits)).decode()
