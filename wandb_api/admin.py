"""The admin of what the wandb protocol remembers."""

from django.contrib import admin

from wandb_api import models
from web.admin import ReadOnlyAdmin


@admin.register(models.Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["name", "candidate", "project", "experiment_name", "history_lines"]
    search_fields = ["name__exact", "candidate__eid__exact"]
    search_help_text = "A run id, of wandb or of MLflow."


@admin.register(models.Writer, models.OtherValues, models.Upload)
class RunPartAdmin(ReadOnlyAdmin):
    project_field = "run__project"
    list_display = ["__str__", "run"]
    search_fields = ["run__name__exact"]
    search_help_text = "A run id of wandb."


@admin.register(models.ClientId)
class ClientIdAdmin(ReadOnlyAdmin):
    list_display = ["name", "project"]
    search_fields = ["name__exact"]
    search_help_text = "A whole id."
