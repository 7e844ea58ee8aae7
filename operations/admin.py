"""The admin of whole projects and of the instance's facts, and the actions on whatever can go to the trash."""

from importlib import import_module
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from operations import trash
from operations.models import Fact, RetentionRule
from operations.projects import create_project, remove_project
from operations.purge import purge
from operations.purge_plan import Purgeable
from operations.storage import rules
from projects.admin import set_feature
from projects.models import Feature, Project
from projects.services.projects import update_project
from protocol.errors import Conflict, Refusal
from web.admin import Action, ProjectFilter, ReadOnlyAdmin, ServiceAdmin, actor_in, confirmation_page, service_action
from web.pages import signed_in_user


def _switch_in_projects(feature: Feature, state: str) -> Action:
    return service_action(
        f"{feature.value}_{state}",
        f"Switch {feature.label} {state}",
        lambda request, project: set_feature(request, project, feature, state == "on"),
        done=f"Switched {feature.label} {state}",
    )


@admin.register(Project)
class ProjectAdmin(ServiceAdmin):
    can_change = True
    list_display = ["path", "id", "visibility", "description", "created_at"]
    list_filter = ["visibility"]
    search_fields = ["path", "description"]
    ordering = ["path"]
    readonly_fields = ["id", "created_at", "related"]
    actions = [*(_switch_in_projects(feature, state) for feature in Feature for state in ("on", "off")), "remove"]

    def view_on_site(self, obj: Project) -> str:
        # After a refused form, `obj` has the path that was typed.
        return reverse("operations:project", args=[Project.objects.get(pk=obj.pk).path])

    def save_model(self, request: HttpRequest, obj: Project, form: Any, change: bool) -> None:
        if change:
            stored = Project.objects.get(pk=obj.pk)
            update_project(actor_in(request, stored), **form.cleaned_data)
        else:
            obj.pk = create_project(owner=signed_in_user(request), **form.cleaned_data).pk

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
                messages.error(request, refusal.page_text)
            else:
                self.log_change(request, project, "Removed.")
                messages.success(request, f"Removed {project}. The space of its files is freed in a day.")
                return None
        warning = (
            f"This removes the project with its members and tokens, {project.experiments.count():,} experiments, "
            f"{project.candidates.count():,} candidates, {project.models.count():,} models and all their files. "
            "Only a backup brings them back."
        )
        return confirmation_page(
            self, request, [project], title=f"Remove {project}", warning=warning, path=project.path
        )


@admin.register(Fact)
class FactAdmin(ReadOnlyAdmin):
    list_display = ["name", "value"]
    list_filter = ["name"]
    search_fields = ["name"]


@admin.register(RetentionRule)
class RetentionRuleAdmin(ReadOnlyAdmin):
    """A rule is set, and resumed, only on the page that shows what it would take."""

    list_display = ["id", "project", "experiment", "kind", "days", "statuses", "is_paused", "author", "created_at"]
    list_filter = [ProjectFilter, "kind", "is_paused"]
    search_fields = ["project__path", "experiment__name"]
    actions = [
        service_action(
            "pause",
            "Pause",
            lambda request, rule: rules.set_paused(actor_in(request, rule.project), rule, is_paused=True),
            done="Paused",
        )
    ]

    def view_on_site(self, obj: RetentionRule) -> str:
        return obj.get_absolute_url()


def _purge(request: HttpRequest, thing: Purgeable) -> None:
    if kept := purge(actor_in(request, thing.project), thing).kept:
        raise Conflict(" ".join(kept[-3:]))


TRASH_ACTIONS = [
    service_action(
        "move_to_trash",
        "Move to the trash",
        lambda request, thing: trash.move_to_trash(actor_in(request, thing.project), thing),
        done="Moved to the trash",
        warning="Clients stop seeing these, and all that they hold, until they are restored. Versions lose aliases.",
    ),
    service_action(
        "restore",
        "Restore from the trash",
        lambda request, thing: trash.restore(actor_in(request, thing.project), thing),
        done="Restored",
    ),
    service_action(
        "purge",
        "Purge from the trash",
        _purge,
        done="Purged",
        warning="These go for good, with all their metrics, params and files. What a version came from stays.",
    ),
]

for table in trash.KINDS:
    # The apps below cannot import these actions, so their admins get them from here.
    import_module(f"{table._meta.app_label}.admin")
    admin.site.get_model_admin(table).actions = TRASH_ACTIONS
