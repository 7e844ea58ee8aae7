"""JSON replies, and the one place where an exception becomes MLflow's error JSON."""

import logging
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec
from django.db import IntegrityError, InterfaceError, OperationalError
from django.http import HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase

from database.connections import drop_pooled_connections
from protocol.errors import Conflict, InternalError, MethodNotAllowed, Refusal, Unauthorized, Unavailable
from protocol.messages import reply

MAX_UNSTREAMED_BYTES = 2 * 1024**2
_JSON_HEADERS = {"Content-Type": "application/json", "X-Content-Type-Options": "nosniff"}

logger = logging.getLogger("shortlist.api")


def json_response(content: object, status: int = 200) -> HttpResponse:
    return _whole_response(msgspec.json.encode(content), status)


def streamed_json_response(pieces: Iterator[bytes]) -> HttpResponseBase:
    """Send JSON as it is made. An error near its start gets its own status, and a later one cuts the reply off."""
    start, size = [], 0
    for piece in pieces:
        start.append(piece)
        if (size := size + len(piece)) > MAX_UNSTREAMED_BYTES:
            return StreamingHttpResponse(chain(start, pieces), headers=_JSON_HEADERS)
    return _whole_response(b"".join(start), 200)


def _whole_response(body: bytes, status: int) -> HttpResponse:
    return HttpResponse(body, status=status, headers={**_JSON_HEADERS, "Content-Length": len(body)})


def error_response(error: Exception) -> HttpResponse:
    """Return MLflow's error JSON for an exception, with its status."""
    refusal = as_refusal(error)
    response = json_response(reply(error_code=refusal.code, message=str(refusal)), refusal.status)
    if isinstance(refusal, Unauthorized):
        response["WWW-Authenticate"] = "Bearer"
    return response


def exception_handler(error: Exception, context: dict[str, Any]) -> HttpResponse:
    """Answer whatever a DRF view raised. It is the EXCEPTION_HANDLER of the settings."""
    response = error_response(error)
    # An error and the frames that raised it can refer to each other, and the frames hold the request's body.
    error.__traceback__ = None
    if isinstance(error, MethodNotAllowed):
        response["Allow"] = ", ".join(context["view"].roles)
    return response


def as_refusal(error: Exception) -> Refusal:
    """Return what to tell the user about an exception. Log the cause of one that is not a refusal already."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OperationalError | InterfaceError):
        logger.error("The database failed: %s", error)
        drop_pooled_connections()
        return Unavailable("The database is unavailable or full. Try again.")
    if isinstance(error, IntegrityError):
        logger.warning("A write lost a race: %s", error)
        return Conflict("Something that this request names was changed or purged at the same moment. Try again.")
    logger.error("A request failed", exc_info=error)
    return InternalError("The server failed. Its log has the cause.")
