"""`traces.json`, the file in which MLflow 2 and the TypeScript SDK send and fetch all of a trace's spans.

Its form changed with MLflow 3, and MLflow 2 reads only the old one. In both, each attribute is JSON inside a string.
"""

import base64
import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from protocol.body_limits import FieldBudget
from protocol.errors import InvalidParameter, invalid_value
from protocol.messages import Reply, enum_name
from traces import conventions, records, values
from traces.wire import ids

NAME = "traces.json"

# JavaScript writes large numbers as floats.
_Nanoseconds = int | float | None


class _Event(Struct):
    name: str = ""
    time_unix_nano: _Nanoseconds = None
    timestamp: _Nanoseconds = None
    attributes: dict[str, Any] | None = None


class _Status(Struct):
    code: str | int = 0
    message: str | None = None


class _Context(Struct):
    span_id: str


class _Span(Struct):
    name: str
    attributes: dict[str, Any] | None = None
    events: list[_Event] | None = None
    links: list[records.Link] | None = None
    # MLflow 3.
    span_id: str = ""
    parent_span_id: str | None = None
    kind: str | int | None = None
    start_time_unix_nano: _Nanoseconds = None
    end_time_unix_nano: _Nanoseconds = None
    status: _Status | None = None
    # MLflow 2.
    context: _Context | None = None
    parent_id: str | None = None
    start_time: _Nanoseconds = None
    end_time: _Nanoseconds = None
    status_code: str | int = 0
    status_message: str | None = None


class _File(Struct):
    spans: list[_Span]


def read(content: bytes, budget: FieldBudget | None = None) -> list[records.Span]:
    """Return the spans in the file, in either form."""
    return from_document(values.from_json(NAME, content), budget)


def from_document(document: Any, budget: FieldBudget | None = None) -> list[records.Span]:
    """Return the spans in the file's JSON, which is parsed already."""
    try:
        return [_record(span, budget) for span in msgspec.convert(document, _File, strict=False).spans]
    except (msgspec.ValidationError, ValueError, OverflowError) as error:
        raise InvalidParameter(f"{NAME} does not hold a trace's spans: {error}") from None


def write(trace_id: str, spans: Sequence[records.Span], *, for_mlflow_2: bool = False) -> bytes:
    """Render a trace's spans as the file."""
    if not for_mlflow_2:
        return values.to_json({"spans": [_new_form(trace_id, span) for span in spans]}).encode()
    root = next((span.attributes for span in spans if not span.parent_id), {})
    request, response = (
        values.to_json(root[key]) if key in root else None for key in (records.INPUTS, records.OUTPUTS)
    )
    old_forms = [_old_form(trace_id, span) for span in spans]
    return values.to_json({"spans": old_forms, "request": request, "response": response}).encode()


def _record(span: _Span, budget: FieldBudget | None) -> records.Span:
    status = span.status or _Status(span.status_code, span.status_message)
    end = span.end_time_unix_nano or span.end_time
    attributes = {key: values.decode_if_json(value, budget) for key, value in (span.attributes or {}).items()}
    record = records.Span(
        span_id=_span_id(span.context.span_id if span.context else span.span_id),
        name=span.name,
        start_ns=int(span.start_time_unix_nano or span.start_time or 0),
        end_ns=int(end) if end else None,
        parent_id=_span_id(parent) if (parent := span.parent_span_id or span.parent_id) else "",
        kind=enum_name("kind", str(span.kind or 1).removeprefix("SPAN_KIND_"), records.SPAN_KINDS, first=0),
        status=enum_name("status", str(status.code).removeprefix("STATUS_CODE_"), records.SPAN_STATUSES, first=0),
        status_message=status.message or "",
        attributes=attributes,
        events=[
            records.Event(event.name, int(event.time_unix_nano or event.timestamp or 0), event.attributes or {})
            for event in span.events or []
        ],
        links=span.links or [],
    )
    return conventions.translate(record, budget)


def _span_id(text: str) -> str:
    if re.fullmatch("(0x)?[0-9a-fA-F]{16}", text):
        return text[-16:].lower()
    if re.fullmatch("[A-Za-z0-9+/]{11}=", text):
        return base64.b64decode(text).hex()
    raise invalid_value("span_id", text, "A span's id has 8 bytes, in hex or base64.")


def _new_form(trace_id: str, span: records.Span) -> Reply:
    return {
        **ids.wire_fields(trace_id, span),
        "attributes": _attributes(trace_id, span),
        "events": [{"name": e.name, "time_unix_nano": e.time_ns, "attributes": e.attributes} for e in span.events],
        "links": [msgspec.structs.asdict(link) for link in span.links],
    }


def _old_form(trace_id: str, span: records.Span) -> Reply:
    return {
        "name": span.name,
        "context": {"span_id": f"0x{span.span_id}", "trace_id": f"0x{ids.otel_id(trace_id)}"},
        "parent_id": f"0x{span.parent_id}" if span.parent_id else None,
        "start_time": span.start_ns,
        "end_time": span.end_ns,
        "status_code": span.status,
        "status_message": span.status_message,
        "attributes": _attributes(trace_id, span),
        "events": [{"name": e.name, "timestamp": e.time_ns, "attributes": e.attributes} for e in span.events],
    }


def _attributes(trace_id: str, span: records.Span) -> dict[str, str]:
    return {key: values.to_json(value) for key, value in ({records.TRACE_ID: trace_id} | span.attributes).items()}
