"""What every request passes through, in the order of the settings."""

import logging
import random
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBadRequest
from django.http.request import split_domain_port, validate_host
from django.http.response import HttpResponseBase
from django.urls import resolve
from django.utils.encoding import escape_uri_path

from config.logs import context
from config.logs.redaction import redact
from config.routes import route_of
from database.connections import release_connection
from protocol import limits
from protocol.errors import BadRequest
from traces.api import exports
from web.api.bodies import allow_waiting
from web.api.responses import error_response

Handler = Callable[[HttpRequest], HttpResponseBase]

API_PREFIX = "/api/"
PROBES = ("/health", "/health/ready", "/-/metrics")
REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)

logger = logging.getLogger("shortlist.requests")
# A training script asks for the same few paths again and again.
_resolve = lru_cache(256)(resolve)


@lru_cache(256)
def _loggable(path: str) -> str:
    """Return the path as the log shows it: escaped, and without a ticket or a token."""
    return redact(escape_uri_path(path))


def log_requests(get_response: Handler) -> Handler:
    """Log one line per request. It leaves out the query string and the headers, where secrets travel."""
    write_line = _write_json_line if settings.LOG_FORMAT == "json" else _write_text_line

    def middleware(request: HttpRequest) -> HttpResponseBase:
        started = time.perf_counter()
        given = request.META.get("HTTP_X_REQUEST_ID", "")
        request_id = given if REQUEST_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"
        context.request_id.set(request_id)
        response = get_response(request)
        response["X-Request-ID"] = request_id
        if logger.isEnabledFor(logging.INFO):
            write_line(request, request_id, response.status_code, (time.perf_counter() - started) * 1000)
        context.request_id.set(None)
        return response

    return middleware


def _write_text_line(request: HttpRequest, request_id: str, status: int, milliseconds: float) -> None:
    # In the format of the other lines. A LogRecord would be a tenth of the work of a small request.
    line = (
        f"{datetime.now(UTC).isoformat(' ', 'milliseconds')[:23].replace('.', ',')} INFO {request_id} "
        f"{request.META.get('REMOTE_ADDR')} {request.method} {_loggable(request.path)} {status} {milliseconds:.0f}ms\n"
    )
    # The log may be full, or its terminal closed. The work is done by now, and a 500 would have the client repeat it.
    with suppress(OSError):
        sys.stderr.write(line)


def _write_json_line(request: HttpRequest, request_id: str, status: int, milliseconds: float) -> None:
    fields = {
        "request_id": request_id,
        "client": request.META.get("REMOTE_ADDR"),
        "method": request.method,
        "path": _loggable(request.path),
        "route": route_of(request),
        "status": status,
        "duration_ms": round(milliseconds, 2),
    }
    logger.info("%s %s %s", request.method, fields["path"], status, extra={"fields": fields})


def release_database(get_response: Handler) -> Handler:
    """Hand the database connection back before any response is sent, since that goes at the client's pace."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        release_connection()
        return response

    return middleware


def check_request(get_response: Handler) -> Handler:
    """Refuse a foreign Host, and keep NUL, which PostgreSQL cannot compare, out of the pages' queries."""

    @lru_cache(256)
    def is_allowed(host: str) -> bool:
        """Check the host as `request.get_host()` does. Uncached, that is 3% of a log-metric."""
        domain, _ = split_domain_port(host)
        return bool(domain) and validate_host(domain, settings.ALLOWED_HOSTS)

    def middleware(request: HttpRequest) -> HttpResponseBase:
        # Load balancers and Prometheus reach a node by its address.
        if request.path_info in PROBES:
            return _call_view(request)
        is_api = request.path_info.startswith(API_PREFIX)
        if not is_allowed(request.META.get("HTTP_HOST", request.META["SERVER_NAME"])):
            problem = (
                f"This server does not answer to the host {request.META.get('HTTP_HOST', '')!r}. Set "
                "SHORTLIST_PUBLIC_URL to the address that people use, or add the host to SHORTLIST_ALLOWED_HOSTS."
            )
        elif not is_api and ("\0" in request.path_info or "%00" in request.META.get("QUERY_STRING", "")):
            problem = "The address contains a NUL character."
        else:
            return get_response(request)
        if request.path_info.endswith(exports.PATH_END):
            return exports.status_response(request, BadRequest(problem))
        if is_api:
            return error_response(BadRequest(problem))
        return HttpResponseBadRequest(problem, content_type="text/plain; charset=utf-8")

    return middleware


def serve_api(get_response: Handler) -> Handler:
    """Call an API view directly. The API takes no cookies, so it skips the session, CSRF and message middleware."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        return _call_view(request) if request.path_info.startswith(API_PREFIX) else get_response(request)

    return middleware


def admit_large_forms(get_response: Handler) -> Handler:
    """Take a large form only from someone who is signed in. The CSRF check would read it, at the client's pace."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if int(request.META.get("CONTENT_LENGTH") or 0) > limits.ANONYMOUS_FORM_BYTES:
            if not request.user.is_authenticated:
                return redirect_to_login(request.get_full_path())
            allow_waiting(request.META)
        return get_response(request)

    return middleware


def _call_view(request: HttpRequest) -> HttpResponseBase:
    request.resolver_match = match = _resolve(request.path_info)
    response: HttpResponseBase = match.func(request, *match.args, **match.kwargs)
    return response
