"""What gunicorn refuses before Django sees it: its limit on a request's first line, and the form of its errors."""

import socket
from typing import Any

import msgspec
from gunicorn import util
from gunicorn.http import message
from gunicorn.http.errors import LimitRequestLine

from protocol import limits
from protocol.errors import BadRequest, InternalError, shorten


def adapt_gunicorn() -> None:
    """Let a search's filter fill the first line, and answer errors in MLflow's JSON. gunicorn has no setting for it."""
    message.MAX_REQUEST_LINE = limits.REQUEST_LINE_BYTES
    util.write_error = _write_error


def check_path(worker: object, request: Any) -> None:
    """Refuse a long path. Only the query may be long, since paths are logged and cached."""
    if len(request.path) > limits.REQUEST_PATH_BYTES:
        raise LimitRequestLine(len(request.path), limits.REQUEST_PATH_BYTES)


def _write_error(client: socket.socket, status: int, reason: str, cause: str) -> None:
    if status == 414:
        cause = (
            f"A request's first line holds at most {limits.REQUEST_LINE_BYTES} bytes, and its path "
            f"{limits.REQUEST_PATH_BYTES}. Split a long filter into several searches."
        )
    code = InternalError.code if status == InternalError.status else BadRequest.code
    text = f"{status} {reason}: {shorten(cause or 'The log of the server has the cause.')}"
    body = msgspec.json.encode({"error_code": code, "message": text})
    head = (
        f"HTTP/1.1 {status} {reason}\r\nConnection: close\r\nContent-Type: application/json\r\n"
        f"X-Content-Type-Options: nosniff\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    util.write_nonblock(client, head.encode() + body)
