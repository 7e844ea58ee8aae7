"""The history, to read."""

from django.contrib import admin

from projects.models import Change
from web.admin.base import ProjectFilter, ReadOnlyAdmin


@admin.register(Change)
class ChangeAdmin(ReadOnlyAdmin):
    list_display = ["id", "created_ms", "project", "author", "action", "subject", "version", "key"]
    list_filter = [ProjectFilter, "subject_type", "action"]
    search_fields = ["subject", "author", "key__exact"]
    search_help_text = "Part of a name or an author, or a whole alias, stage or key."
