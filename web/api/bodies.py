"""Reads request bodies straight from the server.

Django's own stream reads a chunked body as empty, and a body that was cut short as if it were whole.
"""

import io
from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest

from database.connections import release_connection
from protocol.errors import BadRequest, InvalidParameter, TooManyRequests

CHUNK_BYTES = 1024**2
# Anything larger takes a while to arrive, and must not hold one of the few database connections meanwhile.
MAX_SMALL_BYTES = 256 * 1024
# The key in the WSGI environ of the connection's config.serving.client.Client, if the server has one.
CLIENT_KEY = "shortlist.client"


class NoThreadToSpare(OSError):
    """A read of a slow body failed, since as many threads as may do so wait for clients already."""


class Body:
    """A request's body, which can be read once: whole, or in chunks. The server discards what is left of it."""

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

    def _chunks(self, limit: int) -> Iterator[bytes]:
        allow_waiting(self._environ)
        while not self._is_finished:
            chunk = self._read_chunk(CHUNK_BYTES)
            if self._received > limit:
                raise _too_large(limit)
            yield chunk

    def _read_chunk(self, size: int) -> bytes:
        if self._length is not None:
            size = min(size, self._length - self._received)
        try:
            chunk: bytes = self._environ["wsgi.input"].read(size)
        except NoThreadToSpare:
            raise TooManyRequests("The server is busy with other slow requests. Try again.") from None
        except Exception as error:  # The server's errors for a broken chunk have no common base class.
            raise BadRequest(f"The request body broke off or stalled ({type(error).__name__}).") from error
        self._received += len(chunk)
        self._is_finished = not chunk or self._received == self._length
        if not chunk and self._length is not None:
            raise BadRequest(f"The request body ended after {self._received} of {self._length} bytes.")
        return chunk


def allow_waiting(environ: dict[str, Any]) -> None:
    """Let reads of the body wait for the client. Call it only for someone with a valid token or a session."""
    if client := environ.get(CLIENT_KEY):
        client.allow_waiting()


def set_timeout(environ: dict[str, Any], seconds: float) -> None:
    """Limit how long the client may stall. It would otherwise hold its thread for ever."""
    if client := environ.get(CLIENT_KEY):
        client.set_timeout(seconds)


def _too_large(limit: int) -> InvalidParameter:
    return InvalidParameter(f"The request body is larger than the limit of {limit} bytes.")
