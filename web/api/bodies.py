"""Reads request bodies straight from the server.

Django's own stream reads a chunked body as empty, and a body that was cut short as if it were whole.
"""

import io
import time
from collections.abc import Iterator
from contextlib import suppress

from django.conf import settings
from django.http import HttpRequest

from database.connections import release_connection
from protocol.errors import BadRequest, InvalidParameter

CHUNK_BYTES = 1024**2
# Anything larger may be slow to arrive, and must not hold one of the few database connections meanwhile.
SMALL_BYTES = 256 * 1024
DRAIN_SECONDS = 5


class Body:
    def __init__(self, request: HttpRequest) -> None:
        self._environ = environ = request.META
        self._is_chunked = "chunked" in environ.get("HTTP_TRANSFER_ENCODING", "").lower()
        self._length = None if self._is_chunked else int(environ.get("CONTENT_LENGTH") or 0)
        self._received = 0
        self._is_over = self._length == 0
        self.was_large = False

    def read(self, limit: int) -> bytes:
        if self._length is None or self._length > SMALL_BYTES:
            release_connection()
        content = io.BytesIO()  # Joining the chunks would hold the body twice.
        content.writelines(self.chunks(limit))
        self.was_large = content.tell() > CHUNK_BYTES
        return content.getvalue()

    def chunks(self, limit: int) -> Iterator[bytes]:
        """The whole body, or a refusal. One that is declared too long is refused before its first byte is read."""
        if (self._length or 0) > limit:
            raise _too_large(limit)
        return self._chunks(limit)

    def drain(self) -> None:
        """Reads what a refused request left, for a few seconds at most.

        Clients send the whole body before they look at the reply. Closing on them would turn a clear refusal into
        a connection error, which they retry for minutes.
        """
        deadline = time.monotonic() + DRAIN_SECONDS
        with suppress(BadRequest):
            while not self._is_over and (left := deadline - time.monotonic()) > 0:
                self._next(64 * 1024, timeout=left)

    def _chunks(self, limit: int) -> Iterator[bytes]:
        while not self._is_over:
            chunk = self._next(CHUNK_BYTES, timeout=settings.IDLE_TIMEOUT)
            if self._received > limit:
                raise _too_large(limit)
            yield chunk

    def _next(self, size: int, timeout: float) -> bytes:
        set_timeout(self._environ, timeout)
        if self._length is not None:
            size = min(size, self._length - self._received)
        try:
            chunk: bytes = self._environ["wsgi.input"].read(size)
        except Exception as error:  # The server's errors for a broken chunk have no common base class.
            self._is_over = True
            raise BadRequest(f"The request body broke off or stalled ({type(error).__name__}).") from error
        self._received += len(chunk)
        self._is_over = not chunk or self._received == self._length
        if not chunk and self._length is not None:
            raise BadRequest(f"The request body ended after {self._received} of {self._length} bytes.")
        return chunk


def set_timeout(environ: dict[str, object], seconds: float) -> None:
    """A client that stalls would otherwise hold its thread for ever."""
    if socket := environ.get("gunicorn.socket"):
        socket.settimeout(seconds)  # type: ignore[attr-defined]


def _too_large(limit: int) -> InvalidParameter:
    return InvalidParameter(f"The request body is larger than the limit of {limit} bytes.")
