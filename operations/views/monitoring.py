"""The address that Prometheus scrapes. Like the probes, it answers to any Host, and needs no database."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from protocol.errors import NotFound, Unauthorized
from web.api.responses import error_response


@require_safe
@gzip_page
def metrics(request: HttpRequest) -> HttpResponse:
    try:
        _check_token(request)
        from operations.monitoring import scrape  # A server without metrics is spared the library.

        return HttpResponse(scrape.scrape(), content_type=scrape.CONTENT_TYPE, headers={"Cache-Control": "no-store"})
    except Exception as error:
        return error_response(error)


def _check_token(request: HttpRequest) -> None:
    if not settings.METRICS_TOKEN:
        raise NotFound("Metrics are off. SHORTLIST_METRICS_TOKEN turns them on.")
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token.strip(), settings.METRICS_TOKEN):
        raise Unauthorized("metrics need the bearer token that SHORTLIST_METRICS_TOKEN has")
