"""The WSGI application: Django, told where it stands behind a proxy."""

from collections.abc import Iterable
from ipaddress import ip_address, ip_network
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.cache import close_caches
from django.core.handlers.base import reset_urlconf
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, reset_queries

_django = get_wsgi_application()
# Work on every request that has nothing to do here: no query is logged, no cache is used, there is one URLconf, and
# the connection was seen to when the last request finished.
request_started.disconnect(reset_queries)
request_started.disconnect(close_old_connections)
request_finished.disconnect(close_caches)
request_finished.disconnect(reset_urlconf)

_proxies = [ip_network(proxy, strict=False) for proxy in settings.TRUSTED_PROXIES]


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    """Serve a request, without the public URL's prefix and with the client's own address."""
    prefix = settings.PATH_PREFIX
    # Some proxies pass the prefix on, and some cut it off.
    if prefix and f"{environ['PATH_INFO']}/".startswith(f"{prefix}/"):
        environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(prefix)
    if _proxies:
        environ["REMOTE_ADDR"] = _client_address(environ["REMOTE_ADDR"], environ.get("HTTP_X_FORWARDED_FOR", ""))
    return _django(environ, start_response)


def _client_address(peer: str, forwarded_for: str) -> str:
    """Return the nearest hop that is not a trusted proxy. The client could have made up those further left."""
    client = ip_address(peer)
    for hop in reversed(forwarded_for.split(",")):
        if not any(client in proxy for proxy in _proxies):
            break
        try:
            client = ip_address(hop.strip())
        except ValueError:
            break
    return str(client)
