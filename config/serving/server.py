"""gunicorn, with the settings that keep Shortlist answering under slow, idle and stalled clients."""

import ctypes
import gc
import hashlib
import platform
import socket
import struct
from collections.abc import Callable
from typing import Any

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.template.loader import get_template
from django.urls import get_resolver, reverse
from django.utils.module_loading import import_string
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from config.serving.refusals import adapt_gunicorn, check_path
from config.serving.shortcuts import take_shortcuts
from config.serving.worker import block_stop_signals_during_fork
from packages_app.storage import blob_storage
from protocol import limits
from protocol.filters import parse_filter

# Transfers may take 24 of them (packages_app.api.transfers). An idle thread costs well under 1 MB.
THREADS_PER_WORKER = 32
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # From glibc's malloc.h.


class SharedLogger(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        """Send gunicorn's lines the way of all others, so that they have the same format, and no secrets."""
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: socket.socket, workers: int, on_ready: Callable[[], None]) -> None:
        self._options = {
            "bind": f"fd://{listener.detach()}",
            "workers": workers,
            "worker_class": "config.serving.worker.Worker",
            "threads": THREADS_PER_WORKER,
            # Workers share the loaded code, which saves memory and start-up time.
            "preload_app": True,
            # Longer than proxies keep theirs. A client that reuses a connection just as it closes loses its POST.
            "keepalive": 75,
            "limit_request_line": limits.REQUEST_LINE_BYTES,
            "pre_request": check_path,
            "forwarded_allow_ips": ",".join(settings.TRUSTED_PROXIES),
            "secure_scheme_headers": {"X-FORWARDED-PROTO": "https"},
            "forwarder_headers": "",
            "control_socket_disable": True,
            "logger_class": SharedLogger,
            "loglevel": "warning",
            "proc_name": "shortlist",
            "when_ready": lambda arbiter: on_ready(),
        }
        if settings.METRICS_TOKEN:
            from config.serving.monitoring import start_monitoring  # A server without metrics is spared the library.

            self._options |= start_monitoring()
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        """Load the application once, in the arbiter, and prepare for the forks."""
        adapt_gunicorn()
        application = import_string(settings.WSGI_APPLICATION)
        get_resolver().check()  # Imports every view, and compiles every route, before the fork.
        _warm_page_caches()
        close_connections()
        take_shortcuts(self.cfg)
        # A collection would walk all the loaded code, over and over in a large reply, and unshare its memory.
        gc.freeze()
        block_stop_signals_during_fork()
        return application


def close_connections() -> None:
    """Disconnect from the database and the storage. After a fork, processes would read each other's replies."""
    connection.close()
    if hasattr(connection, "close_pool"):
        connection.close_pool()
    blob_storage().disconnect()


def tune_allocator() -> None:
    """Make glibc use one heap. With one for each thread, each would keep the memory of its largest request.

    Call it before any thread starts, as those of PostgreSQL's pool do: their heaps would stay, and be used again.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 4 * 1024**2)  # A larger block goes back to the system once it is freed.
        mallopt(_M_TRIM_THRESHOLD, 32 * 1024**2)  # So much is kept for the next request.


def _warm_page_caches() -> None:
    """Build the URL map, the filter parser and the slowest templates, which saves each worker's first page 100 ms."""
    reverse("tracking:experiments", args=["project"])
    parse_filter("metrics.loss < 1")
    folder = settings.BASE_DIR / "templates"
    for pattern in ("*.html", "parts/*.html", "tracking/experiment*.html", "tracking/parts/*.html"):
        for path in folder.glob(pattern):
            get_template(path.relative_to(folder).as_posix())


def listen(host: str, port: int) -> socket.socket:
    """Open the listening socket, with the time-out that its connections inherit."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=2048)
    # A client that stops reading a page gives its thread back.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", settings.IDLE_TIMEOUT, 0))
    if hasattr(socket, "TCP_DEFER_ACCEPT"):
        # A connection that says nothing waits in the kernel, not in a worker.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, 60)
    return listener


def collect_static_files() -> None:
    """Hash and compress the static files for WhiteNoise, unless they are the same as last time."""
    digest = hashlib.sha256(f"{django.__version__} {settings.STATIC_URL}".encode())
    for path in sorted(path for folder in settings.STATICFILES_DIRS for path in folder.rglob("*") if path.is_file()):
        digest.update(path.name.encode() + path.read_bytes())
    stamp = settings.STATIC_ROOT / ".sources.sha256"
    if not (stamp.exists() and stamp.read_text() == digest.hexdigest()):
        # Django's admin ships these only for DEBUG.
        unused = ["jquery.js", "select2.full.js", "xregexp.js", "select2.css"]
        call_command("collectstatic", interactive=False, clear=True, verbosity=0, ignore_patterns=unused)
        stamp.write_text(digest.hexdigest())
