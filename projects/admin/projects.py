"""A project's members and counters."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from projects.models import Counter, Member, Role
from projects.services import members
from web.admin.actions import actor_in, service_action
from web.admin.base import ProjectFilter, ReadOnlyAdmin, ServiceAdmin


@admin.register(Member)
class MemberAdmin(ServiceAdmin):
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
            warning="They lose their role at once, in the pages and with their personal tokens.",
        )
    ]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def save_model(self, request: HttpRequest, obj: Member, form: Any, change: bool) -> None:
        obj.pk = members.set_member(actor_in(request, obj.project), obj.user, Role(obj.role)).pk


@admin.register(Counter)
class CounterAdmin(ReadOnlyAdmin):
    list_display = ["name", "project", "value"]
    search_fields = ["name", "project__path"]
