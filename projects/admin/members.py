"""The admin of members and groups."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from projects import selectors
from projects.models import (
    Group,
    GroupMember,
    GroupRole,
    Member,
    Role,
    Token,
)
from projects.services import (
    group_roles,
    groups,
    members,
    provider_groups,
)
from web.admin import ProjectFilter, ServiceAdmin, actor_in, service_action
from web.pages import signed_in_user

_LOSS_OF_ROLES = (
    "The roles that this gave end at once, with the invitations and project tokens that needed them. "
    "To keep a token, first take it over in its project's settings."
)


def _revokes(ending: list[Token]) -> str:
    return f"Revokes {', '.join(map(str, ending))}." if ending else ""


def _tokens_of(member: Member) -> str:
    return _revokes(selectors.tokens_relying_on_own_role(member.user, member.project))


@admin.register(Member)
class MemberAdmin(ServiceAdmin):
    can_change = True
    list_display = ["id", "user", "project", "role", "created_at"]
    list_filter = [ProjectFilter, "role"]
    search_fields = ["user__username", "project__path"]
    autocomplete_fields = ["project", "user"]
    readonly_fields = ["project", "user", "created_at"]
    actions = [
        service_action(
            "remove",
            "Remove from the project",
            lambda request, member: members.remove_member(actor_in(request, member.project), member.user),
            done="Removed",
            warning="They lose their role at once, in the pages and with their personal tokens. Their invitations end, "
            "and their project tokens are revoked, unless someone first takes them over in the project's settings.",
            note=_tokens_of,
        )
    ]

    def save_model(self, request: HttpRequest, obj: Member, form: Any, change: bool) -> None:
        save = members.change_member if change else members.add_member
        obj.pk = save(actor_in(request, obj.project), obj.user, Role(obj.role)).pk


@admin.register(Group)
class GroupAdmin(ServiceAdmin):
    can_change = True
    list_display = ["name", "description", "provider_group", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["name"]
    readonly_fields = ["created_at", "related"]
    actions = [
        service_action(
            "delete",
            "Delete",
            lambda request, group: groups.delete_group(signed_in_user(request), group),
            done="Deleted",
            warning=_LOSS_OF_ROLES,
            note=lambda group: _revokes(selectors.tokens_relying_on(group)),
        )
    ]

    def view_on_site(self, obj: Group) -> str:
        return reverse("projects:group", args=[obj.pk])

    def save_model(self, request: HttpRequest, obj: Group, form: Any, change: bool) -> None:
        if change:
            groups.update_group(signed_in_user(request), obj, name=obj.name, description=obj.description)
        else:
            obj.pk = groups.create_group(signed_in_user(request), obj.name, obj.description).pk
        provider_groups.set_provider_group(signed_in_user(request), obj, obj.provider_group)


@admin.register(GroupMember)
class GroupMemberAdmin(ServiceAdmin):
    list_display = ["id", "user", "group", "is_from_provider", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["user__username", "group__name"]
    autocomplete_fields = ["group", "user"]
    actions = [
        service_action(
            "remove",
            "Remove from the group",
            lambda request, row: groups.remove_members(signed_in_user(request), row.group, [row.user]),
            done="Removed",
            warning=_LOSS_OF_ROLES,
            note=lambda row: _revokes(selectors.tokens_relying_on(row.group, user=row.user)),
        )
    ]

    def save_model(self, request: HttpRequest, obj: GroupMember, form: Any, change: bool) -> None:
        groups.add_members(signed_in_user(request), obj.group, [obj.user])
        obj.pk = obj.group.members.get(user=obj.user).pk


@admin.register(GroupRole)
class GroupRoleAdmin(ServiceAdmin):
    can_change = True
    list_display = ["id", "group", "project", "role", "created_at"]
    list_filter = [ProjectFilter, "role"]
    search_fields = ["group__name", "project__path"]
    autocomplete_fields = ["project", "group"]
    readonly_fields = ["project", "group", "created_at"]
    actions = [
        service_action(
            "remove",
            "Remove from the project",
            lambda request, row: group_roles.remove_role(actor_in(request, row.project), row.group),
            done="Removed",
            warning=_LOSS_OF_ROLES,
            note=lambda row: _revokes(selectors.tokens_relying_on(row.group, project=row.project)),
        )
    ]

    def save_model(self, request: HttpRequest, obj: GroupRole, form: Any, change: bool) -> None:
        obj.pk = group_roles.set_role(actor_in(request, obj.project), obj.group, Role(obj.role)).pk
