"""Projects, their members and their feature flags."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from operations.projects import create_project, remove_project
from projects.admin.actions import Action, actor_in, confirmation, service_action, superuser
from projects.admin.base import ProjectFilter, ReadOnlyAdmin, ServiceAdmin, admin_url
from projects.models import Counter, Feature, FeatureFlag, Member, Project, Role
from projects.services import features, members
from projects.services.projects import update_project
from protocol.errors import Refusal


def _set_feature(request: HttpRequest, project: Project | None, name: str, enabled: bool) -> None:
    if project:
        features.set_project_feature(actor_in(request, project), Feature(name), enabled=enabled)
    else:
        features.set_instance_feature(Feature(name), enabled=enabled)


def _switch_in_projects(feature: Feature, state: str) -> Action:
    return service_action(
        f"{feature.value}_{state}",
        f"Switch {feature.label} {state}",
        lambda request, project: _set_feature(request, project, feature, state == "on"),
        done=f"Switched {feature.label} {state}",
    )


def _switch_flags(state: str) -> Action:
    return service_action(
        f"switch_{state}",
        f"Switch {state}",
        lambda request, flag: _set_feature(request, flag.project, flag.name, state == "on"),
        done=f"Switched {state}",
    )


@admin.register(Project)
class ProjectAdmin(ServiceAdmin):
    list_display = ["path", "id", "visibility", "description", "created_at"]
    list_filter = ["visibility"]
    search_fields = ["path", "description"]
    ordering = ["path"]
    readonly_fields = ["id", "created_at", "related"]
    actions = [*(_switch_in_projects(feature, state) for feature in Feature for state in ("on", "off")), "remove"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def view_on_site(self, obj: Project) -> str:
        # After a refused form, `obj` has the path that was typed.
        return reverse("projects:home", args=[Project.objects.get(pk=obj.pk).path])

    def save_model(self, request: HttpRequest, obj: Project, form: Any, change: bool) -> None:
        if change:
            stored = Project.objects.get(pk=obj.pk)
            update_project(actor_in(request, stored), **form.cleaned_data)
        else:
            obj.pk = create_project(owner=superuser(request), **form.cleaned_data).pk

    @admin.action(description="Remove a project for good")
    def remove(self, request: HttpRequest, selected: QuerySet[Project]) -> HttpResponse | None:
        project, *others = selected[:2] or [None]
        if project is None or others:
            messages.error(request, "Remove one project at a time.")
            return None
        if "confirmed" in request.POST:
            try:
                remove_project(actor_in(request, project), confirmation=request.POST.get("path", ""))
            except Refusal as refusal:
                messages.error(request, str(refusal))
            else:
                self.log_change(request, project, "Removed.")
                messages.success(request, f"Removed {project}. The next gc frees the space of its files.")
                return None
        warning = (
            f"This removes the project with its members and tokens, {project.experiments.count():,} experiments, "
            f"{project.candidates.count():,} candidates, {project.models.count():,} models and all their files. "
            "Only a backup brings them back."
        )
        return confirmation(self, request, [project], title=f"Remove {project}", warning=warning, path=project.path)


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


@admin.register(FeatureFlag)
class FeatureFlagAdmin(ServiceAdmin):
    list_display = ["name", "project", "enabled"]
    list_filter = ["name", "enabled", ProjectFilter]
    search_fields = ["name", "project__path"]
    autocomplete_fields = ["project"]
    empty_value_display = "all projects"
    actions = [_switch_flags("on"), _switch_flags("off")]

    def save_model(self, request: HttpRequest, obj: FeatureFlag, form: Any, change: bool) -> None:
        _set_feature(request, obj.project, obj.name, obj.enabled)

    def response_add(self, request: HttpRequest, obj: FeatureFlag, post_url_continue: Any = None) -> HttpResponse:
        """A project that agrees with the instance needs no row, so there may be none to show."""
        messages.success(request, f"{obj} is {'on' if obj.enabled else 'off'}.")
        return redirect(admin_url(FeatureFlag, "changelist"))


@admin.register(Counter)
class CounterAdmin(ReadOnlyAdmin):
    list_display = ["name", "project", "value"]
    search_fields = ["name", "project__path"]
