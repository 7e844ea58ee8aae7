"""Reads from a client's connection, so that nobody without a token or a session can make a thread wait."""

import errno
import re
import select
import socket
import time
from contextlib import ExitStack, suppress
from typing import Any

from django.conf import settings

from database.connections import release_connection
from packages_app.api.transfers import transfer
from protocol import limits
from protocol.errors import TooManyRequests
from web.api.bodies import NoThreadToSpare

MAX_HEADER_BYTES = limits.REQUEST_LINE_BYTES + 32 * 1024
RECEIVE_BYTES = 64 * 1024
MAX_DISCARDED_BYTES = 64 * 1024
# A body that has kept its thread waiting for longer counts as a transfer, of which a worker runs only so many.
SLOW_BODY_SECONDS = 0.5

_API_REQUEST = re.compile(rb"[A-Z]+ (?:%s)?/api/" % re.escape(settings.PATH_PREFIX.encode()))
_CONTENT_LENGTH = re.compile(rb"\r\ncontent-length:[ \t]*0*([0-9]{1,18})", re.IGNORECASE)


class Client:
    """Stands between gunicorn's parser and the socket.

    The worker's poller gathers the headers, and a small form, through `receive`. After that a read fails rather than
    waits, until the application knows who is calling and has called `allow_waiting`.
    """

    def __init__(self, sock: socket.socket, unreader: Any) -> None:
        self._sock, self._unreader = sock, unreader
        self._poll = select.poll()
        self._poll.register(sock, select.POLLIN)
        self._may_wait = False
        self._waited = 0.0
        self._slot: ExitStack | None = None
        self.has_headers = False
        self.has_closed = False
        self.has_unread_body = False
        self.is_replying = False

    def has_bytes(self, within: float = 0) -> bool:
        """Say whether the socket has something to read, waiting so many seconds for it."""
        return bool(self._poll.poll(within * 1000))

    def is_holding_up_reply(self) -> bool:
        """Say whether a thread waits for the client to read a reply that is no transfer."""
        if not self.is_replying or self._sock.gettimeout() is not None:
            return False
        room = select.poll()
        with suppress(ValueError):  # Its thread has just closed it.
            room.register(self._sock, select.POLLOUT)
            return not room.poll(0)
        return False

    def disconnect(self) -> None:
        """End the connection, which frees the thread that is writing to it."""
        with suppress(OSError):
            self._sock.shutdown(socket.SHUT_RDWR)

    def has_read_ahead(self) -> bool:
        return bool(self._unreader.buf.getvalue())

    def receive(self) -> bool:
        """Take in what has arrived, without waiting, and say whether a thread can now start on the request."""
        buffer = self._unreader.buf
        if self.has_read_ahead() and self._is_ready(buffer.getvalue()):
            return True
        try:
            arrived = self._sock.recv(RECEIVE_BYTES, socket.MSG_DONTWAIT)
            self.has_closed = not arrived
        except OSError as error:
            arrived, self.has_closed = b"", not isinstance(error, BlockingIOError)
        buffer.seek(0, 2)
        buffer.write(arrived)
        return self._is_ready(buffer.getvalue())

    def allow_waiting(self) -> None:
        """Let reads of this request's body wait for the client."""
        self._may_wait = True

    def set_timeout(self, seconds: float) -> None:
        """Let each read and write of this request wait so long. The caller holds a transfer's slot."""
        self._may_wait = True
        self._sock.settimeout(seconds)

    def recv(self, size: int) -> bytes:
        """Read from the socket, for gunicorn's parser. A thread that has to wait holds no database connection."""
        try:
            if not (self._may_wait or self.has_bytes()):
                # gunicorn logs no traceback for this number.
                raise OSError(errno.ENOTCONN, "The rest of the request has not arrived.")
            with suppress(BlockingIOError):
                return self._sock.recv(size, socket.MSG_DONTWAIT)
            self._wait()
            return self._sock.recv(size)
        except OSError:
            self.has_unread_body = True
            raise

    def finish_request(self, body: Any) -> bool:
        """Discard what has arrived of an unread body, and say whether the connection can take another request."""
        self._may_wait, self._waited = False, 0.0
        if self._slot:
            self._slot.close()
            self._slot = None
        try:
            if self.has_unread_body or len(body.read(MAX_DISCARDED_BYTES)) == MAX_DISCARDED_BYTES:
                self.has_unread_body = True
        except Exception:  # gunicorn's errors for a broken chunk have no common base class.
            self.has_unread_body = True
        return not self.has_unread_body

    def _is_ready(self, received: bytes) -> bool:
        """Say whether the headers are here and, for a page, a small form. The API checks the token before it reads."""
        end = received.find(b"\r\n\r\n")
        self.has_headers = end >= 0
        if not self.has_headers:
            return len(received) >= MAX_HEADER_BYTES
        if _API_REQUEST.match(received) or not (declared := _CONTENT_LENGTH.search(received, 0, end)):
            return True
        length = int(declared[1])
        return length > limits.ANONYMOUS_FORM_BYTES or len(received) >= end + 4 + length

    def _wait(self) -> None:
        release_connection()
        if self._slot is None:
            started = time.monotonic()
            has_bytes = self._waited < SLOW_BODY_SECONDS and self.has_bytes(SLOW_BODY_SECONDS - self._waited)
            self._waited += time.monotonic() - started
            if has_bytes:
                return
            self._slot = ExitStack()
            try:
                self._slot.enter_context(transfer())
            except TooManyRequests:
                raise NoThreadToSpare from None
        if not self.has_bytes(settings.IDLE_TIMEOUT):
            raise TimeoutError
