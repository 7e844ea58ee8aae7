"""GitLab's routes for users."""

import secrets
from typing import Literal

from django.db.models import Q
from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from database.patterns import contains
from projects import roles, selectors
from projects.actors import require_superuser
from projects.api.shapes import find_user, name_contains, render_person
from projects.models import Identity, Project, User
from projects.services import accounts, identities
from protocol.errors import invalid_value, missing_value
from protocol.messages import Reply
from web.api.numbered_pages import PageQuery, SearchText, paginated_response
from web.api.responses import json_response
from web.api.server import Caller, ServerAPIView

_ORDERS = {"id": "pk", "username": "username", "name": "first_name", "created_at": "date_joined"}


class ListUsers(PageQuery):
    sort: Literal["asc", "desc"] = "desc"
    order_by: Literal["id", "username", "name", "created_at"] = "id"
    username: SearchText = ""
    search: SearchText = ""
    extern_uid: SearchText = ""
    active: bool = False
    blocked: bool = False


class CreateUser(Struct):
    username: str
    name: str = ""
    email: str = ""
    password: str = ""
    force_random_password: bool = False
    admin: bool = False
    extern_uid: str = ""


class UserView(ServerAPIView):
    def found_user(self) -> User:
        return find_user(selectors.visible_people(self.user), self.kwargs["user_id"])

    def render(self, user: User) -> Reply:
        """Describe the user. The details are for superusers, and for that user."""
        if user != self.user and not self.user.is_superuser:
            return render_person(user)
        return render_person(user) | {
            "email": user.email,
            "is_admin": user.is_superuser,
            "created_at": user.date_joined,
            "last_sign_in_at": user.last_login,
            "bot": False,
            "identities": [_render_identity(user.identity)] if user.is_linked else [],
        }


class CurrentUser(UserView):
    roles = {"GET": Caller.ANY_TOKEN}

    def get(self, request: Request) -> HttpResponse:
        if (token := self.token).user:
            return json_response(self.render(token.user))
        # GitLab gives a project token an account of its own, which python-gitlab's `auth()` asks for.
        username = f"project_{token.project_id}_bot_{token.pk}"
        return json_response({"id": None, "username": username, "name": token.name, "state": "active", "bot": True})


class UserList(UserView):
    roles = {"GET": Caller.PERSON, "POST": Caller.SUPERUSER}

    def get(self, request: Request) -> HttpResponse:
        query = self.parse(ListUsers)
        found = selectors.visible_people(self.user)
        if query.username:
            # As on the page that adds a member, a whole username finds anyone who is active.
            found = selectors.users_named(query.username).filter(Q(is_active=True) | Q(pk__in=found))
        if query.search:
            by_email = Q(contains("email", query.search)) if self.user.is_superuser else Q()
            found = found.filter(name_contains(query.search) | by_email)
        if query.extern_uid:
            require_superuser(self.user)
            found = found.filter(identity__subject=query.extern_uid)
        if query.active:
            found = found.filter(is_active=True)
        if query.blocked:
            found = found.filter(is_active=False)
        return paginated_response(
            request, found.select_related("identity"), _ORDERS[query.order_by], query, self.render
        )

    def post(self, request: Request) -> HttpResponse:
        given = self.parse(CreateUser)
        if given.admin:
            raise invalid_value("admin", True, "Superusers are made in the admin area, not with a token.")
        if given.extern_uid:
            raise invalid_value("extern_uid", given.extern_uid, "People link their accounts by signing in.")
        if not (given.password or given.force_random_password):
            raise missing_value("password")
        password = secrets.token_urlsafe() if given.force_random_password else given.password
        user = accounts.create_account(self.user, given.username, password=password, name=given.name, email=given.email)
        return json_response(self.render(user), 201)


class UserDetail(UserView):
    roles = {"GET": Caller.PERSON}

    def get(self, request: Request, user_id: str) -> HttpResponse:
        return json_response(self.render(self.found_user()))


class UserState(UserView):
    roles = {"POST": Caller.SUPERUSER}

    def post(self, request: Request, user_id: str, verb: str) -> HttpResponse:
        accounts.set_active(self.user, self.found_user(), is_active=verb == "unblock")
        return json_response(True, 201)


class UserIdentity(UserView):
    roles = {"DELETE": Caller.SUPERUSER}

    def delete(self, request: Request, user_id: str) -> HttpResponse:
        identities.unlink_account(self.user, self.found_user())
        return HttpResponse(status=204)


class ListMemberships(PageQuery):
    type: Literal["Project"] = "Project"


class UserMemberships(UserView):
    roles = {"GET": Caller.SUPERUSER}

    def get(self, request: Request, user_id: str) -> HttpResponse:
        """List the projects in which the user has a role, of their own or through a group."""
        user = self.found_user()
        held = roles.roles_of(user)

        def render(project: Project) -> Reply:
            role = int(held[project.pk])
            return {
                "source_id": project.pk,
                "source_name": project.path,
                "source_type": "Project",
                "access_level": role,
            }

        found = Project.objects.filter(pk__in=list(held))
        return paginated_response(request, found, "pk", self.parse(ListMemberships), render)


def _render_identity(identity: Identity) -> Reply:
    return {
        "provider": "openid_connect",
        "extern_uid": identity.subject,
        "issuer": identity.issuer,
        "confirmed_at": identity.confirmed_at,
        "paused": identity.is_paused,
    }
