"""What every page gets on its way out: a content security policy, compression, and a page for a refusal."""

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.utils.deprecation import MiddlewareMixin

from web.errors import page_for_exception

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)


class PageMiddleware(MiddlewareMixin):
    """Sets the security and cache headers, unless the view has, and turns a refusal into an error page."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        response.setdefault("Cache-Control", "private, no-cache")
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return page_for_exception(request, exception)


class GZipPagesMiddleware(GZipMiddleware):
    """Compresses HTML and JSON. Users' files go out as they are, so that their sizes, ranges and checksums hold."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        is_file = response.streaming or response.has_header("Content-Disposition")
        if is_file or not response.get("Content-Type", "").startswith(("text/html", "application/json")):
            return response
        return super().process_response(request, response)
