"""The base of every API view: who is calling, whether they may, and how a refusal looks."""

import base64
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

import msgspec
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from rest_framework.request import Request
from rest_framework.views import APIView

from database.connections import forget_values, release_connection
from projects.actors import Actor
from projects.models import Feature, Role
from projects.services import tokens
from protocol import limits, requests, unserved
from protocol.errors import EndpointNotFound, MethodNotAllowed, Unauthorized, shorten
from web.api.bodies import Body
from web.api.responses import error_response

Message = TypeVar("Message", bound=msgspec.Struct)


class ProjectAPIView(APIView):
    """A route under /api/v4/projects/<project>. A method that `roles` does not list is refused."""

    roles: ClassVar[Mapping[str, Role]] = {}
    features: ClassVar[tuple[Feature, ...]] = ()

    # Token, project, role and features come from one statement, in `initial`. Bodies are read in `parse`, and
    # replies are plain responses, since DRF's parsers and serializers are too slow for metrics.
    authentication_classes = ()
    permission_classes = ()
    parser_classes = ()
    renderer_classes = ()

    actor: Actor
    body: Body

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        response = super().dispatch(request, *args, **kwargs)
        # A view refers to itself, so it lives until a collection. Its reply may be large, and must not wait for that.
        del self.response
        return response

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        self.body = Body(request._request)
        self.actor = tokens.authenticate(_secret(request.META), self.kwargs["project"])
        for feature in self.features:
            self.actor.require_feature(feature)
        self.authorize("GET" if request.method == "HEAD" else str(request.method))

    def authorize(self, method: str) -> None:
        if method not in self.roles:
            raise MethodNotAllowed(f"This route takes {' or '.join(self.roles)}, not {shorten(method, 20)}.")
        self.actor.require(self.roles[method])

    def parse(self, shape: type[Message]) -> Message:
        request = self.request._request
        return requests.parse(
            shape,
            query=request.META.get("QUERY_STRING", "").encode("latin-1"),
            body=self.body.read(limits.BODY_BYTES),
            content_type=request.content_type or "",
            path={name: value for name, value in self.kwargs.items() if name != "project"},
        )

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {}

    def handle_exception(self, exc: Exception) -> HttpResponse:  # type: ignore[override]
        response = error_response(exc)
        # An error and the frames that raised it can refer to each other, and the frames hold the request's body.
        exc.__traceback__ = None
        if isinstance(exc, MethodNotAllowed):
            response["Allow"] = ", ".join(self.roles)
        return response

    def finalize_response(self, request: Request, response: HttpResponseBase, *args: Any, **kwargs: Any) -> Any:
        # The rest goes at the client's pace.
        release_connection()
        if self.body.was_large:
            forget_values()
        self.body.drain()
        return response


class UnknownProjectRoute(ProjectAPIView):
    def authorize(self, method: str) -> None:
        raise _no_such_route(self.request._request)


def unknown_route(request: HttpRequest) -> HttpResponse:
    Body(request).drain()
    hint = " A tracking URI ends in /api/v4/projects/<id>/ml/mlflow."
    return error_response(EndpointNotFound(f"{_no_such_route(request)}{hint}"))


def _no_such_route(request: HttpRequest) -> EndpointNotFound:
    """Clients do not retry a 404, and fall back to an older route only on this code."""
    route = f"{request.method} {shorten(request.path)}"
    if feature := unserved.feature_at(request.path):
        route = f"{feature} ({route})"
    return EndpointNotFound(f"404 Not Found: Shortlist does not serve {route}.")


def _secret(environ: Mapping[str, str]) -> str:
    scheme, _, credentials = environ.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    match scheme.lower():
        case "bearer":
            secret = credentials
        case "basic":
            try:
                secret = base64.b64decode(credentials).decode().partition(":")[2]
            except ValueError:
                raise Unauthorized from None
        case _:
            secret = environ.get("HTTP_PRIVATE_TOKEN", "")
    if not secret:
        raise Unauthorized
    return secret.strip()
