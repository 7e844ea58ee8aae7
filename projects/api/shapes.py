"""People and groups as GitLab describes them, and the arguments that several of its routes share."""

from django.db.models import Q, QuerySet
from msgspec import Struct

from database.fields import parse_id
from database.patterns import contains
from projects.models import Group, GroupRole, Role, User
from protocol.errors import NotFound, invalid_value
from protocol.messages import Reply
from web.api.numbered_pages import PageQuery, SearchText


class ListMembers(PageQuery):
    query: SearchText = ""


class Grant(Struct, kw_only=True):
    """Gives a role. GitLab's can expire, and one that was asked to must not quietly last for ever."""

    expires_at: str = ""

    def check(self) -> None:
        if self.expires_at:
            raise invalid_value("expires_at", self.expires_at, "Roles do not expire here. Leave it out.")


class SetRole(Grant, kw_only=True):
    access_level: Role


class AddMember(SetRole, kw_only=True):
    user_id: int | str = ""
    username: SearchText = ""


def find_user(users: QuerySet[User], user_id: int | str, noun: str = "User") -> User:
    if user := users.filter(pk=parse_id(user_id)).first():
        return user
    raise NotFound(f"404 {noun} Not Found")


def name_contains(text: str) -> Q:
    """Return the condition of a search among people."""
    return Q(*(contains(column, text) for column in ("username", "first_name", "last_name")), _connector=Q.OR)


def render_person(user: User) -> Reply:
    return {
        "id": user.pk,
        "username": user.username,
        "name": user.get_full_name() or user.username,
        "state": "active" if user.is_active else "blocked",
    }


def render_member(user: User, role: int) -> Reply:
    return render_person(user) | {"access_level": int(role), "expires_at": None}


def render_group(group: Group) -> Reply:
    names = dict.fromkeys(("name", "path", "full_name", "full_path"), group.name)
    return {
        "id": group.pk,
        **names,
        "description": group.description,
        "parent_id": None,
        "provider_group": group.provider_group,
        "created_at": group.created_at,
    }


def render_group_role(held: GroupRole) -> Reply:
    return {
        "group_id": held.group_id,
        "group_name": held.group.name,
        "group_full_path": held.group.name,
        "group_access_level": int(held.role),
        "expires_at": None,
    }
