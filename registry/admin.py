"""The admin of the model registry."""

import msgspec
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from registry.models import Alias, Kind, Model, ModelTag, Protection, ReleaseRequest, RequestEvent, Version, VersionTag
from registry.services import protections, release_requests
from web.admin import PairAdmin, ProjectFilter, ReadOnlyAdmin, TrashFilter, actor_in, service_action

admin.site.register(ModelTag, PairAdmin)


@admin.register(Model)
class ModelAdmin(ReadOnlyAdmin):
    list_display = ["name", "project", "is_prompt", "author", "updated_ms", "deleted_at"]
    list_filter = [ProjectFilter, "is_prompt", TrashFilter]
    search_fields = ["name"]


@admin.register(Version)
class VersionAdmin(ReadOnlyAdmin):
    list_display = [
        "public_id",
        "project",
        "model",
        "number",
        "semver",
        "stage",
        "candidate",
        "locked_at",
        "deleted_at",
    ]
    list_filter = [ProjectFilter, "stage", TrashFilter]
    search_fields = ["model__name", "semver__exact", "run_id__exact", "public_id__exact", "digest__exact"]
    search_help_text = "Part of a model's name, a semver, a run id, a version id or a digest."


@admin.register(Alias)
class AliasAdmin(ReadOnlyAdmin):
    project_field = "model__project"
    also_select = ("version__model",)
    list_display = ["name", "model", "version"]
    search_fields = ["name", "model__name"]


def _lift(request: HttpRequest, row: Protection) -> None:
    protections.lift(actor_in(request, row.model.project), row.model, Kind(row.kind), row.name)


@admin.register(Protection)
class ProtectionAdmin(ReadOnlyAdmin):
    project_field = "model__project"
    list_display = ["name", "kind", "model", "release_policy", "author", "created_ms"]
    list_filter = [ProjectFilter, "kind"]
    search_fields = ["name", "model__name"]
    actions = [
        service_action(
            "lift",
            "Lift",
            _lift,
            done="Lifted",
            warning="Any developer can then move these. The history will name you.",
        )
    ]

    def release_policy(self, obj: Protection) -> str:
        try:
            return str(obj.rules)
        except msgspec.ValidationError:
            return "It cannot be read. Run verify."

    def view_on_site(self, obj: Protection) -> str:
        """Lead to the form that changes the policy."""
        address = [obj.model.project.path, obj.model_id]
        return reverse(obj.model.route_name("policy"), args=address, query={obj.kind: obj.name})


@admin.register(ReleaseRequest)
class ReleaseRequestAdmin(ReadOnlyAdmin):
    """Lists and withdraws requests. Approving is left to the request's own page, which shows what is approved."""

    list_display = ["number", "project", "model", "summary", "status", "author", "created_ms", "closed_by"]
    list_filter = [ProjectFilter, "status"]
    search_fields = ["name", "model__name", "author", "digest__exact"]
    actions = [
        service_action(
            "withdraw",
            "Withdraw",
            lambda request, row: release_requests.withdraw(actor_in(request, row.project), row),
            done="Withdrawn",
        )
    ]

    def view_on_site(self, obj: ReleaseRequest) -> str:
        return obj.get_absolute_url()


@admin.register(RequestEvent)
class RequestEventAdmin(ReadOnlyAdmin):
    project_field = "request__project"
    list_display = ["id", "request", "kind", "author", "created_ms"]
    list_filter = [ProjectFilter, "kind"]
    search_fields = ["author", "request__model__name"]


@admin.register(VersionTag)
class VersionTagAdmin(PairAdmin):
    also_select = ("owner__model",)
