"""The admin of experiment tracking."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from tracking import models
from web.admin import PairAdmin, ProjectFilter, ReadOnlyAdmin, TrashFilter

admin.site.register(
    [models.ExperimentTag, models.CandidateTag, models.Param, models.LoggedModelTag, models.LoggedModelParam], PairAdmin
)


@admin.register(models.Experiment)
class ExperimentAdmin(ReadOnlyAdmin):
    list_display = ["name", "number", "project", "author", "created_ms", "deleted_at"]
    list_filter = [ProjectFilter, TrashFilter]
    search_fields = ["name"]


@admin.register(models.Candidate)
class CandidateAdmin(ReadOnlyAdmin):
    list_display = ["name", "iid", "project", "experiment", "status", "author", "created_at", "deleted_at"]
    list_filter = [ProjectFilter, "status", TrashFilter]
    search_fields = ["name", "eid__exact"]
    search_help_text = "Part of a name, or a run id."


@admin.register(models.MetricSeries)
class MetricSeriesAdmin(ReadOnlyAdmin):
    project_field = "candidate__project"
    list_display = ["key", "candidate", "number", "step", "minimum", "maximum", "count"]
    search_fields = ["key__exact"]
    search_help_text = "A whole key."


@admin.register(models.MetricFrame)
class MetricFrameAdmin(ReadOnlyAdmin):
    project_field = "candidate__project"
    list_display = ["id", "candidate", "size", "first_step", "last_step"]
    search_fields = ["candidate__eid__exact"]
    search_help_text = "A run id."


@admin.register(models.MetricChunk)
class MetricChunkAdmin(ReadOnlyAdmin):
    project_field = "series__candidate__project"
    list_display = ["id", "series", "size", "first_step", "last_step", "mean"]
    search_fields = ["series__key__exact"]
    search_help_text = "A whole key."


@admin.register(models.LoggedModel)
class LoggedModelAdmin(ReadOnlyAdmin):
    list_display = ["name", "eid", "project", "experiment", "candidate", "status", "created_ms", "deleted_at"]
    list_filter = [ProjectFilter, "status", TrashFilter]
    search_fields = ["name", "eid__exact"]
    search_help_text = "Part of a name, or a model id."


@admin.register(models.LoggedModelMetric)
class LoggedModelMetricAdmin(ReadOnlyAdmin):
    project_field = "logged_model__project"
    list_display = ["key", "logged_model", "number", "step", "dataset_name"]
    search_fields = ["key__exact", "run_id__exact"]
    search_help_text = "A whole key, or a run id."


@admin.register(models.Dataset)
class DatasetAdmin(ReadOnlyAdmin):
    project_field = "experiment__project"
    list_display = ["name", "digest", "experiment", "source_type"]
    search_fields = ["name", "digest__exact"]


@admin.register(models.DatasetInput)
class DatasetInputAdmin(ReadOnlyAdmin):
    project_field = "candidate__project"
    list_display = ["id", "dataset", "candidate", "context"]
    search_fields = ["dataset__name", "candidate__eid__exact"]
    search_help_text = "Part of a dataset's name, or a run id."


@admin.register(models.ModelLink)
class ModelLinkAdmin(ReadOnlyAdmin):
    project_field = "candidate__project"
    list_display = ["model_id", "candidate", "is_output", "step"]
    list_filter = [ProjectFilter, "is_output"]
    search_fields = ["model_id__exact", "candidate__eid__exact"]
    search_help_text = "A model id, or a run id."


@admin.register(models.Media)
class MediaAdmin(ReadOnlyAdmin):
    project_field = "candidate__project"
    list_display = ["key", "candidate", "kind", "step"]
    list_filter = [ProjectFilter, "kind"]
    search_fields = ["key__exact", "candidate__eid__exact"]
    search_help_text = "A whole key, or a run id."


@admin.register(models.ConsoleLine)
class ConsoleLineAdmin(ReadOnlyAdmin):
    project_field = "candidate__project"
    list_display = ["number", "candidate"]
    search_fields = ["candidate__eid__exact"]
    search_help_text = "A run id."


@admin.register(models.SavedView)
class SavedViewAdmin(ReadOnlyAdmin):
    project_field = "experiment__project"
    list_display = ["name", "experiment", "owner", "is_default", "updated_at"]
    search_fields = ["name"]


@admin.register(models.Report)
class ReportAdmin(ReadOnlyAdmin):
    list_display = ["title", "project", "author", "updated_at", "frozen_at"]
    search_fields = ["title"]


@admin.register(models.FrozenPanel)
class FrozenPanelAdmin(ReadOnlyAdmin):
    project_field = "report__project"
    list_display = ["id", "report", "position"]
    search_fields = ["report__title"]


@admin.register(models.FrozenFile)
class FrozenFileAdmin(ReadOnlyAdmin):
    project_field = "panel__report__project"
    list_display = ["name", "panel", "blob"]
    search_fields = ["name"]


@admin.register(models.Alert)
class AlertAdmin(ReadOnlyAdmin):
    project_field = "candidate__project"
    list_display = ["title", "candidate", "level", "created_ms"]
    list_filter = [ProjectFilter, "level"]
    search_fields = ["title", "candidate__eid__exact"]
    search_help_text = "Part of a title, or a run id."


@admin.register(models.SkippedValue)
class SkippedValueAdmin(ReadOnlyAdmin):
    project_field = "candidate__project"
    list_display = ["name", "candidate", "reason"]
    search_fields = ["name", "candidate__eid__exact"]
    search_help_text = "Part of a name, or a run id."


@admin.register(models.Collection)
class CollectionAdmin(ReadOnlyAdmin):
    project_field = "experiment__project"
    list_display = ["name", "experiment", "type"]
    search_fields = ["name"]


@admin.register(models.Artifact)
class ArtifactAdmin(ReadOnlyAdmin):
    list_display = ["id", "collection", "number", "project", "creator", "size", "created_ms", "deleted_at"]
    list_filter = [ProjectFilter, TrashFilter]
    search_fields = ["collection__name", "digest__exact"]
    search_help_text = "Part of a name, or a digest."


@admin.register(models.ArtifactAlias, models.ArtifactUse)
class ArtifactPartAdmin(ReadOnlyAdmin):
    project_field = "artifact__project"
    list_display = ["pk", "artifact"]
    also_select = ("artifact__collection",)
    search_fields = ["artifact__collection__name"]
    search_help_text = "Part of an artifact's name."


@admin.register(models.Manifest)
class ManifestAdmin(ArtifactPartAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[models.Manifest]:
        return super().get_queryset(request).defer("entries")


@admin.register(models.Pace)
class PaceAdmin(ReadOnlyAdmin):
    project_field = "candidate__project"
    list_display = ["__str__", "candidate", "active_at", "pauses", "longest_pause", "patience"]
    search_fields = ["candidate__eid__exact"]
    search_help_text = "A run id."


@admin.register(models.RunEvent)
class RunEventAdmin(PaceAdmin):
    list_display = ["topic", "candidate", "detail", "created_ms", "told_ms"]
