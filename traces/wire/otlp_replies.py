"""OTLP's replies to an export, in the encoding of the request."""

import msgspec

from protocol.errors import Refusal
from protocol.text import encodable
from traces.wire.otlp import PROTOBUF

# gRPC's codes, by HTTP status. Any other is UNKNOWN.
_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 405: 12, 409: 10, 429: 8, 500: 13, 501: 12, 503: 14}
_UNKNOWN = 2


def success(content_type: str, rejected_spans: int = 0, message: str = "") -> bytes:
    """Return an ExportTraceServiceResponse. It has no fields unless spans were rejected."""
    if not rejected_spans:
        return b"" if content_type == PROTOBUF else b"{}"
    if content_type != PROTOBUF:
        return msgspec.json.encode({"partialSuccess": {"rejectedSpans": str(rejected_spans), "errorMessage": message}})
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
        ExportTracePartialSuccess,
        ExportTraceServiceResponse,
    )

    partial = ExportTracePartialSuccess(rejected_spans=rejected_spans, error_message=message)
    return bytes(ExportTraceServiceResponse(partial_success=partial).SerializeToString())


def status(content_type: str, refusal: Refusal) -> bytes:
    """Return the refusal as a google.rpc.Status."""
    code, message = _CODES.get(refusal.status, _UNKNOWN), encodable(str(refusal))
    if content_type != PROTOBUF:
        return msgspec.json.encode({"code": code, "message": message})
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTracePartialSuccess

    # On the wire it is the same as a Status, a number and a text, which saves depending on Google's common types.
    return bytes(ExportTracePartialSuccess(rejected_spans=code, error_message=message).SerializeToString())
