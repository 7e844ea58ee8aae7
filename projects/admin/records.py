"""The admin of the tables that only the server writes: the history and the counters."""

from django.contrib import admin

from projects.models import (
    Change,
    Counter,
)
from web.admin import ProjectFilter, ReadOnlyAdmin


@admin.register(Change)
class ChangeAdmin(ReadOnlyAdmin):
    list_display = ["id", "created_ms", "project", "author", "action", "subject", "version", "key"]
    list_filter = [ProjectFilter, "subject_type", "action"]
    search_fields = ["subject", "author", "key__exact"]
    search_help_text = "Part of a name or an author, or a whole alias, stage or key."


@admin.register(Counter)
class CounterAdmin(ReadOnlyAdmin):
    list_display = ["name", "project", "value"]
    search_fields = ["name", "project__path"]
