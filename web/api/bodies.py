"""Reads request bodies straight from the server.

Django's own stream reads a chunked body as empty, and a body that was cut short as if it were whole.
"""

import io
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.http import HttpRequest

from database.connections import release_connection
from protocol.errors import BadRequest, InvalidParameter

CHUNK_BYTES = 1024**2
# Anything larger may be slow to arrive, and must not hold one of the few database connections meanwhile.
MAX_SMALL_BYTES = 256 * 1024
DRAIN_SECONDS = 5
# The key in the WSGI environ of a function that sets the connection's timeout in seconds, if the server has one.
SET_TIMEOUT_KEY = "shortlist.set_timeout"


class Body:
    """A request's body, which can be read once: whole, or in chunks."""

    def __init__(self, request: HttpRequest) -> None:
        self._environ = environ = request.META
        is_chunked = "chunked" in environ.get("HTTP_TRANSFER_ENCODING", "").lower()
        self._length = None if is_chunked else int(environ.get("CONTENT_LENGTH") or 0)
        self._received = 0
        self._is_finished = self._length == 0
        self.was_large = False

    def read(self, limit: int) -> bytes:
        """Return the whole body. Refuse one that is longer than `limit`, or cut short."""
        if self._length is None or self._length > MAX_SMALL_BYTES:
            release_connection()
        content = io.BytesIO()  # Joining the chunks would hold the body twice.
        content.writelines(self.chunks(limit))
        self.was_large = content.tell() > CHUNK_BYTES
        return content.getvalue()

    def chunks(self, limit: int) -> Iterator[bytes]:
        """Return the body in chunks. One that is declared too long is refused before its first byte is read."""
        if (self._length or 0) > limit:
            raise _too_large(limit)
        return self._chunks(limit)

    def drain(self) -> None:
        """Read what a refused request left, for a few seconds at most.

        Clients send the whole body before they look at the reply. Closing on them would turn a clear refusal into
        a connection error, which they retry for minutes.
        """
        if self._is_finished:
            return
        release_connection()
        deadline = time.monotonic() + DRAIN_SECONDS
        with suppress(BadRequest):
            while not self._is_finished and (left := deadline - time.monotonic()) > 0:
                self._read_chunk(64 * 1024, timeout=left)

    def _chunks(self, limit: int) -> Iterator[bytes]:
        while not self._is_finished:
            chunk = self._read_chunk(CHUNK_BYTES, timeout=settings.IDLE_TIMEOUT)
            if self._received > limit:
                raise _too_large(limit)
            yield chunk

    def _read_chunk(self, size: int, timeout: float) -> bytes:
        set_timeout(self._environ, timeout)
        if self._length is not None:
            size = min(size, self._length - self._received)
        try:
            chunk: bytes = self._environ["wsgi.input"].read(size)
        except Exception as error:  # The server's errors for a broken chunk have no common base class.
            self._is_finished = True
            raise BadRequest(f"The request body broke off or stalled ({type(error).__name__}).") from error
        self._received += len(chunk)
        self._is_finished = not chunk or self._received == self._length
        if not chunk and self._length is not None:
            raise BadRequest(f"The request body ended after {self._received} of {self._length} bytes.")
        return chunk


def set_timeout(environ: dict[str, Any], seconds: float) -> None:
    """Limit how long the client may stall. It would otherwise hold its thread for ever."""
    if setter := environ.get(SET_TIMEOUT_KEY):
        setter(seconds)


def _too_large(limit: int) -> InvalidParameter:
    return InvalidParameter(f"The request body is larger than the limit of {limit} bytes.")
