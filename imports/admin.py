"""The admin of what imports remember."""

from django.contrib import admin

from imports.models import Origin, OriginFile
from web.admin import ProjectFilter, ReadOnlyAdmin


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
