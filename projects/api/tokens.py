"""GitLab's routes for a project's access tokens."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal

from django.http import HttpResponse
from django.utils import timezone
from msgspec import Meta, Struct
from rest_framework.request import Request

from database.fields import parse_id
from database.patterns import contains
from projects import selectors
from projects.models import Role, Scope, Token
from projects.services import tokens
from protocol import limits
from protocol.errors import NotFound
from protocol.messages import Reply
from web.api.base import ProjectAPIView
from web.api.numbered_pages import PageQuery, SearchText, paginated_response
from web.api.responses import json_response

DEFAULT_LIFETIME = timedelta(days=365)


class ListTokens(PageQuery):
    state: Literal["", "active", "inactive"] = ""
    search: SearchText = ""


class Expiry(Struct, kw_only=True):
    expires_at: date | None = None

    def moment(self) -> datetime:
        """Return when the token ends: as in GitLab, at the start of its last date, in UTC."""
        return datetime.combine(self.expires_at or (timezone.now() + DEFAULT_LIFETIME).date(), time(), UTC)


class CreateToken(Expiry, kw_only=True):
    name: str
    scopes: Annotated[list[str], Meta(min_length=1)]
    access_level: Role = Role.MAINTAINER


class TokenView(ProjectAPIView):
    def token(self) -> Token:
        if token := self.actor.project.tokens.filter(pk=parse_id(self.kwargs["token_id"])).first():
            return token
        raise NotFound("404 Token Not Found")


class TokenList(TokenView):
    roles = {"GET": Role.MAINTAINER, "POST": Role.MAINTAINER}

    def get(self, request: Request, project: str) -> HttpResponse:
        query = self.parse(ListTokens)
        found = self.actor.project.tokens.filter(contains("name", query.search))
        if query.state:
            working = selectors.working(found)
            found = working if query.state == "active" else found.exclude(pk__in=working)
        return paginated_response(request, found, "pk", query, _render)

    def post(self, request: Request, project: str) -> HttpResponse:
        given = self.parse(CreateToken)
        scopes = {limits.check_choice("scopes", scope, Scope.values) for scope in given.scopes}
        scope = Scope.API if Scope.API in scopes else Scope.READ_API
        token, secret = tokens.create_project_token(
            self.actor, name=given.name, role=given.access_level, scope=scope, expires_at=given.moment()
        )
        return _secret_response(token, secret, 201)


class TokenDetail(TokenView):
    roles = {"GET": Role.MAINTAINER, "DELETE": Role.MAINTAINER}

    def get(self, request: Request, **kwargs: str) -> HttpResponse:
        return json_response(_render(self.token()))

    def delete(self, request: Request, **kwargs: str) -> HttpResponse:
        tokens.revoke_project_token(self.actor, self.token())
        return HttpResponse(status=204)


class TokenRotation(TokenView):
    roles = {"POST": Role.MAINTAINER}

    def post(self, request: Request, **kwargs: str) -> HttpResponse:
        token, secret = tokens.rotate_project_token(self.actor, self.token(), expires_at=self.parse(Expiry).moment())
        return _secret_response(token, secret, 200)


def _secret_response(token: Token, secret: str, status: int) -> HttpResponse:
    response = json_response(_render(token) | {"token": secret}, status)
    response["Cache-Control"] = "no-store"
    return response


def _render(token: Token) -> Reply:
    return {
        "id": token.pk,
        "name": token.name,
        "scopes": [str(token.scope)],
        "access_level": int(token.role or 0),
        "active": token.is_active,
        "revoked": token.revoked_at is not None,
        "created_at": token.created_at,
        "expires_at": token.expires_at and token.expires_at.date(),
        "last_used_at": token.last_used_on and datetime.combine(token.last_used_on, time(), UTC),
        "user_id": None,
    }
