"""The admin of the model registry."""

from django.contrib import admin

from operations.admin.trash import TRASH_ACTIONS
from projects.admin.base import PairAdmin, ProjectFilter, ReadOnlyAdmin, TrashFilter
from registry.models import Alias, Model, ModelTag, Version, VersionTag

admin.site.register(ModelTag, PairAdmin)


@admin.register(Model)
class ModelAdmin(ReadOnlyAdmin):
    list_display = ["name", "project", "is_prompt", "author", "updated_ms", "deleted_at"]
    list_filter = [ProjectFilter, "is_prompt", TrashFilter]
    search_fields = ["name"]
    actions = TRASH_ACTIONS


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
    search_fields = ["model__name", "semver__exact", "run_id__exact", "public_id__exact"]
    search_help_text = "Part of a model's name, a semver, a run id or a version id."
    actions = TRASH_ACTIONS


@admin.register(Alias)
class AliasAdmin(ReadOnlyAdmin):
    project_field = "model__project"
    also_select = ("version__model",)
    list_display = ["name", "model", "version"]
    search_fields = ["name", "model__name"]


@admin.register(VersionTag)
class VersionTagAdmin(PairAdmin):
    also_select = ("owner__model",)
