"""The admin of what imports remember, and of what the instance knows about itself."""

from django.contrib import admin

from operations.models import Fact, Origin, OriginFile
from projects.admin.base import ProjectFilter, ReadOnlyAdmin


@admin.register(Origin)
class OriginAdmin(ReadOnlyAdmin):
    list_display = ["key", "kind", "project", "source", "imported_at"]
    list_filter = [ProjectFilter, "kind"]
    search_fields = ["key", "source"]


@admin.register(OriginFile)
class OriginFileAdmin(ReadOnlyAdmin):
    project_field = "origin__project"
    list_display = ["path", "origin", "sha256"]
    search_fields = ["path", "sha256__exact"]


@admin.register(Fact)
class FactAdmin(ReadOnlyAdmin):
    list_display = ["name", "value"]
    list_filter = ["name"]
    search_fields = ["name"]
