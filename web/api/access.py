"""Finds out who is calling the API, and whether they may use the route. Each refusal says what is missing."""

import base64
from collections.abc import Mapping
from typing import Any, TypeVar

from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from projects.actors import Actor
from projects.services import tokens
from protocol.errors import MethodNotAllowed, Unauthorized, shorten

Need = TypeVar("Need")


class TokenAuthentication(BaseAuthentication):
    """Sets `request.auth` to the token's Actor in the URL's project. A project token has no user, so none is set."""

    def authenticate(self, request: Request) -> tuple[None, Actor]:
        assert request.parser_context
        return None, tokens.authenticate(secret_of(request._request.META), request.parser_context["kwargs"]["project"])


def secret_of(environ: Mapping[str, str]) -> str:
    """Return the token's secret, which clients send as a bearer token, a Basic password or GitLab's PRIVATE-TOKEN."""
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


class FeaturesAreEnabled(BasePermission):
    """The project has all of the view's `features` switched on."""

    def has_permission(self, request: Request, view: Any) -> bool:
        for feature in view.features:
            view.actor.require_feature(feature)
        return True


class HasRoleForMethod(BasePermission):
    """The view's `roles` list the request's method, and the caller has that role."""

    def has_permission(self, request: Request, view: Any) -> bool:
        view.actor.require(needed_for_method(view.roles, view.method))
        return True


def needed_for_method(roles: Mapping[str, Need], method: str) -> Need:
    """Return what a route needs of those who call it with this method, or refuse the method."""
    if method not in roles:
        raise MethodNotAllowed(f"This route takes {' or '.join(roles)}, not {shorten(method, 20)}.")
    return roles[method]
