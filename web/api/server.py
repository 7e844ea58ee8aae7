"""The base of the API's routes that are in no project: users, groups and the list of projects."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import ClassVar, cast

from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from projects.actors import require_superuser
from projects.models import Scope, Token, User
from projects.services import tokens
from protocol.errors import PermissionDenied
from web.api.access import needed_for_method, secret_of
from web.api.base import BaseAPIView


class Caller(Enum):
    """Whose token a route takes."""

    ANY_TOKEN = auto()
    PERSON = auto()
    SUPERUSER = auto()


class ServerAuthentication(BaseAuthentication):
    """Sets `request.auth` to the Token."""

    def authenticate(self, request: Request) -> tuple[None, Token]:
        return None, tokens.identify(secret_of(request._request.META))


class ServerAPIView(BaseAPIView):
    """A route under /api/v4. It checks the token against `roles`, and for a write its scope, before it reads a body."""

    roles: ClassVar[Mapping[str, Caller]] = {}
    authenticators = [ServerAuthentication()]

    @property
    def token(self) -> Token:
        return cast(Token, self.request.auth)

    @property
    def user(self) -> User:
        """The owner of the personal token."""
        if self.token.user is None:
            raise PermissionDenied("This needs a personal token; yours is a project token.")
        return self.token.user

    def check_permissions(self, request: Request) -> None:
        needed = needed_for_method(self.roles, self.method)
        if needed != Caller.ANY_TOKEN:
            user = self.user
            if needed == Caller.SUPERUSER:
                require_superuser(user)
        if self.method != "GET" and self.token.scope != Scope.API:
            raise PermissionDenied("This needs a token with the api scope; yours has read_api.")
