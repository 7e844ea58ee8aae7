"""The error pages, each of which names the cause."""

import sys

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from protocol.errors import Refusal
from web.api.responses import as_refusal

TITLES = {
    403: "You may not do this",
    404: "Not found",
    429: "Too many attempts",
    500: "Something went wrong",
    503: "Shortlist is unavailable",
}
_BAD_REQUESTS: dict[type[Exception], str] = {
    RequestDataTooBig: f"A form takes at most {settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes. Go back and shorten it.",
    TooManyFieldsSent: f"A form or an address takes at most {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields.",
}


def error_page(request: HttpRequest, status: int, explanation: str) -> HttpResponse:
    context = {"status": status, "title": TITLES.get(status, "That did not work"), "explanation": explanation}
    # Showing who is signed in takes the database, which may be what failed.
    content = render_to_string("errors/error.html", context, request if status < 500 else None)
    return HttpResponse(content, status=status)


def page_for_exception(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    """Return the page for a refusal or a database outage. Anything else is a bug, which Django logs."""
    if not isinstance(error, Refusal | OperationalError | InterfaceError):
        return None
    refusal = as_refusal(error)
    return error_page(request, refusal.status, refusal.page_text)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 400, _BAD_REQUESTS.get(type(exception), "The request is malformed."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "Your account does not have the permission for this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 404, "There is no page at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    return page_for_exception(request, sys.exception()) or error_page(request, 500, "The server's log has the cause.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return error_page(
        request,
        403,
        f"The form has expired, or came from another site ({reason.rstrip('.')}). Go back, reload the page and try "
        "again. Behind a proxy, SHORTLIST_PUBLIC_URL must be the address that people use.",
    )
