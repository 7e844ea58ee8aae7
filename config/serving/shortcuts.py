"""Takes work out of the path of every request, where gunicorn and Django have no setting for it."""

import threading
import time
from email.utils import formatdate
from functools import lru_cache
from typing import Any

from django.db import connections
from gunicorn import util
from gunicorn.http import wsgi

MAX_JOINED_BYTES = 256 * 1024


class Response(wsgi.Response):  # type: ignore[misc]
    def write(self, body: bytes) -> None:
        """Send a small reply in one piece with its headers, which wakes the client once."""
        is_whole = not self.headers_sent and self.response_length == len(body) and self.req.method != "HEAD"  # type: ignore[has-type]
        if not is_whole or len(body) > MAX_JOINED_BYTES:
            super().write(body)
            return
        lines = [*self.default_headers(), *[f"{name}: {value}\r\n" for name, value in self.headers], "\r\n"]
        self.sock.sendall("".join(lines).encode("latin-1") + body)
        self.headers_sent, self.sent = True, len(body)


def take_shortcuts(config: Any) -> None:
    """Call it once, with gunicorn's configuration and no connection open."""
    wsgi.Response = Response
    util.http_date = lambda: _date(int(time.time()))
    # gunicorn asks for some thirty settings in each request, and finds each only after a failed look-up.
    vars(config).update({name: setting.get() for name, setting in config.settings.items()})
    # Django's own store also looks for an event loop on each use. This server has none.
    connections._connections = threading.local()  # type: ignore[attr-defined]


@lru_cache(1)
def _date(seconds: int) -> str:
    return formatdate(seconds, usegmt=True)
