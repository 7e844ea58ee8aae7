"""Turns plain functions into the DRF views of MLflow's JSON routes.

@routes.post("runs/delete")
def delete_run(actor: Actor, request: RunRequest) -> None: ...

The annotation of `request` is the shape of the arguments. The function returns the reply, or None for `{}`. One
whose reply may be very large yields its JSON in pieces.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, get_type_hints

import msgspec
from django.http.response import HttpResponseBase
from django.urls import URLPattern, path
from rest_framework.request import Request

from database.transactions import possible_commits
from projects.actors import Actor
from projects.models import Feature, Role
from protocol.errors import TooManyRequests, Unavailable
from protocol.messages import Reply
from protocol.retries import REPEATED_POSTS
from web.api.base import ProjectAPIView
from web.api.responses import json_response, streamed_json_response

Handler = Callable[[Actor, Any], Reply | Iterator[bytes] | None]
SomeHandler = TypeVar("SomeHandler", bound=Handler)


@dataclass(frozen=True, slots=True)
class Endpoint:
    """One method of one route: its function, the Struct of its arguments, and the role that it needs."""

    handler: Handler
    shape: type[msgspec.Struct]
    role: Role
    is_repeated: bool
    """Whether MLflow's client sends it again after a 503."""


class EndpointView(ProjectAPIView):
    """Serves one route: it parses the arguments, calls the method's function, and renders the reply."""

    endpoints: ClassVar[dict[str, Endpoint]]
    _commits_before: int | None = None

    def respond(self, request: Request, **kwargs: str) -> HttpResponseBase:
        endpoint = self.endpoints[self.method]
        arguments = self.parse(endpoint.shape)
        self._commits_before = possible_commits()
        answer = endpoint.handler(self.actor, arguments) or {}
        return json_response(answer) if isinstance(answer, dict) else streamed_json_response(answer)

    get = post = patch = delete = respond

    def handle_exception(self, exc: Exception) -> Any:
        """Answer an error. In an outage, a write that the client would give up gets a 429 if it stored nothing."""
        response = super().handle_exception(exc)
        if response.status_code == Unavailable.status and (endpoint := self.endpoints.get(self.method)):
            stored_nothing = self._commits_before in (None, possible_commits())
            if stored_nothing and not endpoint.is_repeated:
                response.status_code = TooManyRequests.status
        return response


class Routes:
    """The routes of one resource. Guests may `get` and `search`; `post`, `patch` and `delete` need a developer.

    Every MLflow route needs the tracking feature. `features` are needed besides.
    """

    def __init__(self, *features: Feature, view: type[EndpointView] = EndpointView) -> None:
        self._view_class = view
        self._features = (Feature.TRACKING, *features)
        self._endpoints: defaultdict[str, dict[str, Endpoint]] = defaultdict(dict)

    def get(self, route: str) -> Callable[[SomeHandler], SomeHandler]:
        return self.add(route, Role.GUEST, "GET")

    def search(self, route: str) -> Callable[[SomeHandler], SomeHandler]:
        """Register a read that some clients POST."""
        return self.add(route, Role.GUEST, "GET", "POST")

    def post(self, route: str) -> Callable[[SomeHandler], SomeHandler]:
        return self.add(route, Role.DEVELOPER, "POST")

    def patch(self, route: str) -> Callable[[SomeHandler], SomeHandler]:
        return self.add(route, Role.DEVELOPER, "PATCH")

    def delete(self, route: str) -> Callable[[SomeHandler], SomeHandler]:
        return self.add(route, Role.DEVELOPER, "DELETE")

    def add(self, route: str, role: Role, *methods: str) -> Callable[[SomeHandler], SomeHandler]:
        """Register the decorated function for these methods, and for callers who have this role."""

        def register(handler: SomeHandler) -> SomeHandler:
            shape = get_type_hints(handler)["request"]
            for method in methods:
                is_repeated = method != "POST" or role == Role.GUEST or route in REPEATED_POSTS
                self._endpoints[route][method] = Endpoint(handler, shape, role, is_repeated)
            return handler

        return register

    def urls(self) -> list[URLPattern]:
        return [path(route, self._make_view(endpoints).as_view()) for route, endpoints in self._endpoints.items()]

    def _make_view(self, endpoints: dict[str, Endpoint]) -> type[EndpointView]:
        roles = {method: endpoint.role for method, endpoint in endpoints.items()}
        name = next(iter(endpoints.values())).handler.__name__
        return type(name, (self._view_class,), {"endpoints": endpoints, "roles": roles, "features": self._features})
