"""gunicorn's threaded worker, changed so that a connection has a thread only while it has a request to serve.

As it comes, the worker gives a thread to headers and forms that are still arriving and to the body of a refused
request, waits on its main thread for each closing client to close too, and lets idle connections hold up a stop. Here
all of these wait in its poller.
"""

import bisect
import os
import selectors
import signal
import socket
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from types import FrameType
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from gunicorn.workers.gthread import TConn, ThreadWorker

from config.serving.client import RECEIVE_BYTES, Client
from jobs.registry import JOBS, Job
from jobs.runner import run_jobs
from web.api.bodies import CLIENT_KEY

HEADER_TIMEOUT_SECONDS = 10
CLOSE_TIMEOUT_SECONDS = 2
# Clients send the whole body before they look at the reply. Closing on them would turn a clear refusal into a
# connection error, which they retry for minutes.
DISCARD_TIMEOUT_SECONDS = 30
NEXT_REQUEST_WAIT_SECONDS = 0.01
# A client may be sending its next request just as the stop begins.
STOP_GRACE_SECONDS = 0.5
# While requests wait for a thread, so many may still wait for clients that do not read their replies.
MAX_STALLED_REPLIES = 4
STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGQUIT}


def block_stop_signals_during_fork() -> None:
    """Block the stop signals in a new worker until it has its own handlers. With the arbiter's, it would miss them."""
    os.register_at_fork(
        before=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS),
        after_in_parent=lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS),
    )


class Worker(ThreadWorker):  # type: ignore[misc]
    _next_heartbeat = 0.0

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._in_threads: set[Client] = set()
        self._stalled: set[Client] = set()

    def init_signals(self) -> None:
        super().init_signals()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)

    def load_wsgi(self) -> None:
        """Load the application, hand it each request's Client, and close a connection whose body it left unread."""
        super().load_wsgi()
        application = self.wsgi

        def with_client(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            response = start_response.__self__  # type: ignore[attr-defined]
            client = environ[CLIENT_KEY] = response.req.unreader.sock
            try:
                return application(environ, start_response)
            finally:
                if not client.finish_request(response.req.body):
                    response.force_close()
                client.is_replying = True

        self.wsgi: WSGIApplication = with_client

    def run(self) -> None:
        """Serve until the stop, with the background jobs running alongside."""
        with run_jobs(JOBS.values(), self.after_job):
            super().run()

    def after_job(self, job: Job, seconds: float, succeeded: bool) -> None:
        """Do nothing. With metrics on, a subclass counts the run."""

    def handle(self, conn: TConn) -> Any:
        """Serve requests. While most threads are idle, a busy client keeps its own, which saves two hand-overs."""
        client = _client_of(conn)
        while True:
            keep_alive = super().handle(conn)
            client.is_replying = False
            if keep_alive is not True or not self.alive or len(self._in_threads) > self.cfg.threads // 2:
                return keep_alive
            if not (client.has_bytes(NEXT_REQUEST_WAIT_SECONDS) and client.receive()):
                return keep_alive

    def _keepalive_after(self, conn: TConn, keep_alive: bool) -> bool:
        """Leave the body alone: `with_client` has seen to what was left of it."""
        return keep_alive

    def notify(self) -> None:
        """Do what is due once a second. gunicorn calls this on every turn."""
        if time.monotonic() >= self._next_heartbeat:
            self._next_heartbeat = time.monotonic() + 1
            self.every_second()

    def every_second(self) -> None:
        """Touch the heartbeat file, and look for stalled replies."""
        super().notify()
        self._drop_stalled_replies()

    def enqueue_req(self, conn: TConn, since: float | None = None) -> None:
        """Give the connection a thread once enough of its request is here. `since` is when the wait for that began."""
        client = _client_of(conn)
        if client.receive():
            self._in_threads.add(client)
            super().enqueue_req(conn)
            return
        began = since or time.monotonic()
        allowed = settings.IDLE_TIMEOUT if client.has_headers else HEADER_TIMEOUT_SECONDS
        conn.timeout = 0 if client.has_closed else began + allowed
        self._wait_for_bytes(conn, lambda: self.enqueue_req(conn, began))

    def finish_request(self, conn: TConn, fs: Future[Any]) -> None:
        """Close the connection, or keep it for its next request, without blocking the main thread."""
        self._in_threads.discard(_client_of(conn))
        if fs.cancelled() or fs.exception():
            super().finish_request(conn, fs)
        elif not fs.result():
            allowed = DISCARD_TIMEOUT_SECONDS if _client_of(conn).has_unread_body else CLOSE_TIMEOUT_SECONDS
            conn.timeout = time.monotonic() + allowed
            with suppress(OSError):
                conn.sock.shutdown(socket.SHUT_WR)
            self._close_after_client(conn)
        elif not self.alive or _client_of(conn).has_read_ahead():
            # The reply said keep-alive, so the next request may be here already. gunicorn 26 would not answer it.
            conn.sock.setblocking(False)
            self.enqueue_req(conn)
        else:
            super().finish_request(conn, fs)

    def wait_for_and_dispatch_events(self, timeout: float) -> None:
        """Run one turn of the loop. During a stop, idle connections get only STOP_GRACE_SECONDS more."""
        if self.alive:
            super().wait_for_and_dispatch_events(timeout)
            return
        self._stop_listening()
        for conn in (*self.keepalived_conns, *self.pending_conns):
            conn.timeout = min(conn.timeout, time.monotonic() + STOP_GRACE_SECONDS)
        super().wait_for_and_dispatch_events(0.1)

    def handle_quit(self, sig: int, frame: FrameType | None) -> None:
        """Exit at once on Ctrl-C. Python would wait for every transfer; whatever was acknowledged is on disk."""
        os._exit(0)

    def _drop_stalled_replies(self) -> None:
        """If requests wait for a thread, disconnect clients whose reply was stuck at this look and the last one."""
        before, self._stalled = self._stalled, {each for each in self._in_threads if each.is_holding_up_reply()}
        if len(self._in_threads) > self.cfg.threads:
            for client in list(before & self._stalled)[MAX_STALLED_REPLIES:]:
                client.disconnect()

    def _stop_listening(self) -> None:
        """Accept the backlog and close the listeners, so that a proxy is refused and turns to another node."""
        self.set_accept_enabled(False)
        while self.sockets:
            listener, before = self.sockets[-1], self.nr_conns
            self.accept(listener)
            if self.nr_conns == before:
                self.sockets.pop().close()

    def _close_after_client(self, conn: TConn) -> None:
        """Close once the client has. Closing on unread bytes would reset the connection, and could lose the reply."""
        try:
            conn.sock.setblocking(False)
            is_open = bool(conn.sock.recv(RECEIVE_BYTES))
        except OSError as error:
            is_open = isinstance(error, BlockingIOError)
        if is_open:
            self._wait_for_bytes(conn, lambda: self._close_after_client(conn))
        else:
            self.nr_conns -= 1
            conn.close()

    def _wait_for_bytes(self, conn: TConn, on_bytes: Callable[[], None]) -> None:
        """Wait in the poller for more bytes. gunicorn closes pending connections in the order of their `timeout`."""

        def resume(_: object) -> None:
            self.poller.unregister(conn.sock)
            self.pending_conns.remove(conn)
            on_bytes()

        if conn.timeout <= time.monotonic():
            self.nr_conns -= 1
            conn.close()
            return
        bisect.insort(self.pending_conns, conn, key=lambda each: each.timeout)
        self.poller.register(conn.sock, selectors.EVENT_READ, resume)


def _client_of(conn: TConn) -> Client:
    """Return the connection's Client. The first call puts it between the parser and the socket."""
    if not conn.initialized:
        conn.init()
        conn.parser.unreader.sock = Client(conn.sock, conn.parser.unreader)
    client: Client = conn.parser.unreader.sock
    return client
