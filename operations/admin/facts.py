"""The admin of what the instance knows about itself."""

from django.contrib import admin

from operations.models import Fact
from web.admin.base import ReadOnlyAdmin


@admin.register(Fact)
class FactAdmin(ReadOnlyAdmin):
    list_display = ["name", "value"]
    list_filter = ["name"]
    search_fields = ["name"]
