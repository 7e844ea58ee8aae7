"""The base of every API view, and the answers for routes that do not exist."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar, cast

import msgspec
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from rest_framework.authentication import BaseAuthentication
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from database.connections import close_sqlite_connection
from projects.actors import Actor
from projects.models import Feature, Role
from protocol import limits, requests, unserved
from protocol.errors import EndpointNotFound, shorten
from web.api.access import FeaturesAreEnabled, HasRoleForMethod, TokenAuthentication
from web.api.bodies import Body
from web.api.responses import error_response

Message = TypeVar("Message", bound=msgspec.Struct)

_NEGOTIATOR = BaseContentNegotiation()


class BaseAPIView(APIView):
    """Checks the caller, and only then reads a body. A subclass says who may call."""

    authenticators: ClassVar[Sequence[BaseAuthentication]]
    # Views call `parse` and `json_response` instead. Of the instructions of a log-metric, `request.data` would add 4%
    # and a negotiated, rendered `Response` 6%, with msgspec inside both. DRF also takes a chunked body for none.
    parser_classes = ()
    renderer_classes = ()

    body: Body
    method: str
    """The request's method, with HEAD counted as GET."""

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        self.body = Body(request)
        self.method = "GET" if request.method == "HEAD" else str(request.method)
        response = super().dispatch(request, *args, **kwargs)
        # A view refers to itself, so it lives until a collection. Its reply may be large, and must not wait for that.
        del self.response
        return response

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        """Wrap the request, with no parser and no negotiation."""
        return Request(
            request, authenticators=self.authenticators, negotiator=_NEGOTIATOR, parser_context={"kwargs": kwargs}
        )

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Run DRF's checks. There is no renderer to negotiate, and no version or throttle."""
        self.perform_authentication(request)
        self.check_permissions(request)

    def read_body(self) -> bytes:
        return self.body.read(limits.BODY_BYTES)

    def parse(self, shape: type[Message]) -> Message:
        """Return the arguments in the path, the body and the query string as one validated Struct."""
        request = self.request._request
        return requests.parse(
            shape,
            query=request.META.get("QUERY_STRING", "").encode("latin-1"),
            body=self.read_body(),
            content_type=request.content_type or "",
            path={name: value for name, value in self.kwargs.items() if name != "project"},
        )

    def parse_query(self, shape: type[Message]) -> Message:
        """Return the arguments in the query string, and leave the body unread."""
        query = self.request.META.get("QUERY_STRING", "").encode("latin-1")
        return requests.parse(shape, query=query, body=b"", content_type="", path={})

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {}

    def finalize_response(self, request: Request, response: HttpResponseBase, *args: Any, **kwargs: Any) -> Any:
        """Let go of a large body's memory."""
        if self.body.was_large:
            close_sqlite_connection()
        return response


class ProjectAPIView(BaseAPIView):
    """A route under /api/v4/projects/<project>. It checks the token, `features` and `roles` before it reads a body."""

    roles: ClassVar[Mapping[str, Role]] = {}
    features: ClassVar[tuple[Feature, ...]] = ()

    authenticators: ClassVar[Sequence[BaseAuthentication]] = [TokenAuthentication()]
    permission_classes = [FeaturesAreEnabled, HasRoleForMethod]

    @property
    def actor(self) -> Actor:
        return cast(Actor, self.request.auth)


class UnknownProjectRoute(ProjectAPIView):
    """Answers any other address in a project with a 404, once the token has been checked."""

    def check_permissions(self, request: Request) -> None:
        raise _no_such_route(request._request)


def unknown_route(request: HttpRequest) -> HttpResponse:
    """Answer an address outside any project with a 404 that says what a tracking URI looks like."""
    hint = " A tracking URI ends in /api/v4/projects/<id>/ml/mlflow."
    return error_response(EndpointNotFound(f"{_no_such_route(request)}{hint}"))


def _no_such_route(request: HttpRequest) -> EndpointNotFound:
    """Return the refusal. Clients do not retry a 404, and fall back to an older route only on this code."""
    route = f"{request.method} {shorten(request.path)}"
    if feature := unserved.feature_at(request.path):
        route = f"{feature} ({route})"
    return EndpointNotFound(f"404 Not Found: Shortlist does not serve {route}.")
