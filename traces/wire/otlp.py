"""Spans in OpenTelemetry's protocol: what exporters send, and what MLflow 3 fetches.

Protobuf is imported with the first request, so that a server without traces neither waits for it nor holds it.
"""

import base64
import math
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from protocol import body_limits, limits
from protocol.errors import InvalidParameter, invalid_value
from protocol.messages import SPELLED_NUMBERS, Reply, reply
from traces import conventions, records, values
from traces.wire import ids

PROTOBUF, JSON = "application/x-protobuf", "application/json"
_KINDS, _STATUSES = dict(enumerate(records.SPAN_KINDS)), dict(enumerate(records.SPAN_STATUSES))


def read(
    body: bytes, content_type: str, content_encoding: str
) -> tuple[dict[str, list[records.Span]], records.Rejections]:
    """Return the spans of an export request, by their trace's id, and those that could not be read."""
    by_trace: defaultdict[str, list[records.Span]] = defaultdict(list)
    rejected, budget = records.Rejections(), body_limits.FieldBudget()
    total = 0
    for batch in _parse(_decompress(body, content_encoding), content_type, rejected).resource_spans:
        if not (count := sum(len(scope.spans) for scope in batch.scope_spans)):
            continue
        body_limits.check_span_count(total := total + count)
        resource = conventions.resource_tags(_attributes(batch.resource.attributes))
        for span in (span for scope in batch.scope_spans for span in scope.spans):
            try:
                record = _record(span, resource, budget)
                by_trace[f"tr-{span.trace_id.hex()}"].append(record)
            except InvalidParameter as refusal:
                rejected.add_span(span.name, refusal)
    if len(by_trace) > limits.EXPORT_TRACES:
        raise InvalidParameter(f"An export holds spans of at most {limits.EXPORT_TRACES} traces. Send smaller batches.")
    return by_trace, rejected


def wire_span(trace_id: str, span: records.Span) -> Reply:
    """Render a span as protobuf's JSON, which unlike OTLP's has its ids in base64."""
    return reply(
        **ids.wire_fields(trace_id, span),
        attributes=_wire_pairs({records.TRACE_ID: trace_id} | span.attributes),
        events=[
            {"name": event.name, "time_unix_nano": event.time_ns, "attributes": _wire_pairs(event.attributes)}
            for event in span.events
        ],
        links=[
            {**ids.base64_ids(link.trace_id, link.span_id), "attributes": _wire_pairs(link.attributes or {})}
            for link in span.links
            if re.fullmatch("[0-9a-f]{16}", link.span_id)
        ],
    )


def _decompress(body: bytes, encoding: str) -> bytes:
    if encoding.strip().lower() in ("", "identity"):
        return body
    if encoding.strip().lower() not in ("gzip", "deflate"):
        raise invalid_value("Content-Encoding", encoding, "It must be gzip or deflate.")
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Takes either header.
    try:
        content = unpacker.decompress(body, limits.BODY_BYTES + 1)
    except zlib.error as error:
        raise InvalidParameter(f"The request body is not valid {encoding}: {error}") from None
    if len(content) > limits.BODY_BYTES:
        raise InvalidParameter(f"Unpacked, the request body is larger than the limit of {limits.BODY_BYTES} bytes.")
    if not unpacker.eof or unpacker.unused_data:
        raise InvalidParameter(f"The request body is not one whole {encoding} stream.")
    return content


def _parse(body: bytes, content_type: str, rejected: records.Rejections) -> Any:
    from google.protobuf import json_format, message
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    if content_type not in (PROTOBUF, JSON):
        raise invalid_value("Content-Type", content_type, f"It must be {PROTOBUF} or {JSON}.")
    # On the wire it is the same as an export request.
    request = TracesData()
    errors = (message.DecodeError, json_format.Error, ValueError, TypeError, OverflowError)
    try:
        if content_type == PROTOBUF:
            body_limits.check_protobuf(body, request.DESCRIPTOR)
            document, merge, split = body, _merge_protobuf, _split_protobuf
        else:
            document, merge, split = _load_json(body), _merge_json, _split_json
        with suppress(*errors):
            merge(document, request)
            return request
        # Span by span, which is slower, to find those at fault.
        request, count = TracesData(), 0
        for resources, spans in split(document):
            batch = request.resource_spans.add()
            for resource in resources:
                merge(resource, batch.resource)
            body_limits.check_span_count(count := count + len(spans))
            kept = batch.scope_spans.add().spans
            for span in spans:
                try:
                    merge(span, kept.add())
                except errors as error:
                    del kept[-1]
                    rejected.add("a span that cannot be read", values.truncate(str(error), 300))
    except errors as error:
        raise InvalidParameter(
            f"The request body is not an OTLP export request: {values.truncate(str(error), 300)}"
        ) from None
    return request


def _load_json(body: bytes) -> Any:
    body_limits.check_json(body)
    # Given bytes, `json` would let through the lone surrogates that protobuf fails on.
    text = values.replace_unstorable(body, keep_nul=True).decode("utf-8-sig")
    return values.from_json("The request body", text, _ids_as_base64)


def _merge_protobuf(content: Any, target: Any) -> None:
    target.MergeFromString(content)


def _merge_json(content: Any, target: Any) -> None:
    from google.protobuf import json_format

    json_format.ParseDict(_json_object(content), target, ignore_unknown_fields=True)


def _split_protobuf(document: Any) -> Iterator[tuple[list[Any], list[Any]]]:
    """Yield the resource and the spans of each batch, unparsed."""
    from google.protobuf import empty_pb2, unknown_fields

    def parts(content: bytes, number: int) -> list[bytes]:
        fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(content))
        return [field.data for field in fields if field.field_number == number and isinstance(field.data, bytes)]

    for batch in parts(document, 1):
        yield parts(batch, 1), [span for scope in parts(batch, 2) for span in parts(scope, 2)]


def _split_json(document: Any) -> Iterator[tuple[list[Any], list[Any]]]:
    """Yield the resource and the spans of each batch, unparsed."""

    def parts(content: Any, *spellings: str) -> list[Any]:
        lists = [_json_object(content).get(name) or [] for name in spellings]
        if not all(isinstance(each, list) for each in lists):
            raise ValueError(f"{spellings[0]} is not a list")
        return [part for each in lists for part in each]

    for batch in parts(document, "resourceSpans", "resource_spans"):
        spans = [span for scope in parts(batch, "scopeSpans", "scope_spans") for span in parts(scope, "spans")]
        yield [batch.get("resource") or {}], spans


def _json_object(content: Any) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise ValueError("it is not a JSON object")
    return content


def _ids_as_base64(fields: dict[str, Any]) -> dict[str, Any]:
    """Convert ids from OTLP's hex. The keys of attributes are values there, so none is mistaken for an id."""
    for name in fields.keys() & {"traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id"}:
        if isinstance(fields[name], str) and re.fullmatch("([0-9a-fA-F]{16}){1,2}", fields[name]):
            fields[name] = ids.as_base64(fields[name])
    return fields


def _record(span: Any, resource: dict[str, str], budget: body_limits.FieldBudget) -> records.Span:
    if len(span.trace_id) != 16:
        raise invalid_value("trace_id", span.trace_id[:100].hex(), "A trace's id has 16 bytes.")
    records.check_counts(len(span.attributes), len(span.events) + len(span.links))
    attributes = _attributes(span.attributes)
    # Through a stock exporter, and before 3.6, MLflow sends each attribute as JSON inside a string.
    if any(str(attributes.get(key)).startswith('"') for key in (records.TRACE_ID, records.TYPE)):
        attributes = {key: values.decode_if_json(value, budget) for key, value in attributes.items()}
    else:
        # From MLflow's own client, text in quotes is just that.
        strings = records.TRACE_ID not in attributes
        attributes = {key: values.decode_structure(value, budget, strings=strings) for key, value in attributes.items()}
    record = records.Span(
        span_id=span.span_id.hex(),
        name=span.name,
        start_ns=span.start_time_unix_nano,
        end_ns=span.end_time_unix_nano or None,
        parent_id=span.parent_span_id.hex() if any(span.parent_span_id) else "",
        kind=_KINDS.get(span.kind, "UNSPECIFIED"),
        status=_STATUSES.get(span.status.code, "UNSET"),
        status_message=span.status.message,
        attributes=attributes,
        events=[records.Event(each.name, each.time_unix_nano, _attributes(each.attributes)) for each in span.events],
        links=[
            records.Link(f"tr-{link.trace_id.hex()}", link.span_id.hex(), _attributes(link.attributes) or None)
            for link in span.links
        ],
        resource_tags=resource,
    )
    return conventions.translate(record, budget)


def _attributes(pairs: Iterable[Any]) -> dict[str, Any]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: Any) -> Any:
    match kind := value.WhichOneof("value"):
        case None:
            return None
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
    return getattr(value, kind)


def _wire_pairs(attributes: Mapping[str, Any], depth_left: int = values.WIRE_DEPTH) -> list[Reply]:
    return [{"key": key, "value": _wire_value(value, depth_left)} for key, value in attributes.items()]


def _wire_value(value: Any, depth_left: int) -> Reply:
    match value:
        case None:
            return {}
        case str():
            return {"string_value": value}
        case bool():
            return {"bool_value": value}
        case int() if -(2**63) <= value < 2**63:
            return {"int_value": value}
        case float():
            return {"double_value": SPELLED_NUMBERS.get(None if math.isnan(value) else value, value)}
        case list() if depth_left:
            return {"array_value": {"values": [_wire_value(item, depth_left - 1) for item in value]}}
        case dict() if depth_left:
            return {"kvlist_value": {"values": _wire_pairs(value, depth_left - 1)}}
    return {"string_value": values.to_json(value)}
