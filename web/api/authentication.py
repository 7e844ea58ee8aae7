"""Finds out who is calling the API, from the token in the request's headers."""

import base64
from collections.abc import Mapping

from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from projects.actors import Actor
from projects.services import tokens
from protocol.errors import Unauthorized


class TokenAuthentication(BaseAuthentication):
    """Sets `request.auth` to the token's Actor in the URL's project. A project token has no user, so none is set."""

    def authenticate(self, request: Request) -> tuple[None, Actor]:
        assert request.parser_context
        return None, tokens.authenticate(_secret(request._request.META), request.parser_context["kwargs"]["project"])


def _secret(environ: Mapping[str, str]) -> str:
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
