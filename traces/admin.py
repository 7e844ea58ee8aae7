"""The admin of traces."""

from django.contrib import admin

from traces import models
from web.admin import PairAdmin, ProjectFilter, ReadOnlyAdmin

admin.site.register([models.TraceTag, models.TraceMetadata, models.DatasetTag], PairAdmin)


@admin.register(models.Price)
class PriceAdmin(ReadOnlyAdmin):
    list_display = ["model", "provider", "project", *models.Price.RATES, "author", "updated_ms"]
    list_filter = [ProjectFilter]
    search_fields = ["model", "provider"]
    search_help_text = "Part of a model's or a provider's name."


@admin.register(models.Repricing)
class RepricingAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "project", "below", "updated_ms"]
    list_filter = [ProjectFilter]
    search_fields = ["project__path"]
    search_help_text = "Part of a project's path."


@admin.register(models.Trace)
class TraceAdmin(ReadOnlyAdmin):
    list_display = ["eid", "name", "project", "experiment", "state", "span_count", "author", "start_ms"]
    list_filter = [ProjectFilter, "state"]
    search_fields = ["name", "eid__exact"]
    search_help_text = "Part of a name, or a trace id."


@admin.register(models.TraceLink)
class TraceLinkAdmin(ReadOnlyAdmin):
    project_field = "trace__project"
    list_display = ["target", "kind", "trace"]
    list_filter = [ProjectFilter, "kind"]
    search_fields = ["target__exact", "trace__eid__exact"]
    search_help_text = "A run id, a prompt's name/version, or a trace id."


@admin.register(models.Span)
class SpanAdmin(ReadOnlyAdmin):
    project_field = "trace__project"
    list_display = ["name", "eid", "trace", "type", "status"]
    list_filter = [ProjectFilter, "status"]
    search_fields = ["name__exact", "trace__eid__exact"]
    search_help_text = "A whole name, or a trace id."


@admin.register(models.SpanAttribute)
class SpanAttributeAdmin(PairAdmin):
    project_field = "owner__trace__project"
    # A value may be megabytes long.
    list_display = ["key", "owner"]


@admin.register(models.Assessment)
class AssessmentAdmin(ReadOnlyAdmin):
    project_field = "trace__project"
    list_display = ["name", "kind", "trace", "number", "source_type", "author", "is_valid", "created_ms"]
    list_filter = [ProjectFilter, "kind"]
    search_fields = ["name", "trace__eid__exact"]
    search_help_text = "Part of a name, or a trace id."


@admin.register(models.Score)
class ScoreAdmin(ReadOnlyAdmin):
    project_field = "trace__project"
    list_display = ["name", "trace", "run_id", "outcome", "value", "is_corrected", "is_current"]
    list_filter = [ProjectFilter, "outcome"]
    search_fields = ["name__exact", "run_id__exact", "trace__eid__exact"]
    search_help_text = "A whole name, a run id, or a trace id."


@admin.register(models.Walk)
class WalkAdmin(ReadOnlyAdmin):
    list_display = ["question", "user", "project", "started_at"]
    list_filter = [ProjectFilter]
    search_fields = ["question", "user__username"]
    search_help_text = "Part of a question's name, or of a username."


@admin.register(models.Rollup)
class RollupAdmin(ReadOnlyAdmin):
    project_field = "experiment__project"
    list_display = ["start_ms", "width", "experiment"]
    list_filter = [ProjectFilter, "width"]
    search_fields = ["experiment__name"]
    search_help_text = "Part of an experiment's name."


@admin.register(models.StaleHour)
class StaleHourAdmin(ReadOnlyAdmin):
    project_field = "experiment__project"
    list_display = ["start_ms", "experiment", "marked_ms"]
    search_fields = ["experiment__name"]
    search_help_text = "Part of an experiment's name."


@admin.register(models.EvaluationDataset)
class EvaluationDatasetAdmin(ReadOnlyAdmin):
    list_display = ["name", "eid", "project", "last_number", "record_count", "author", "updated_ms", "deleted_at"]
    search_fields = ["name", "eid__exact"]
    search_help_text = "Part of a name, or a dataset id."


class DatasetPartAdmin(ReadOnlyAdmin):
    project_field = "dataset__project"
    search_fields = ["dataset__name", "dataset__eid__exact"]
    search_help_text = "Part of a dataset's name, or its id."


@admin.register(models.DatasetExperiment)
class DatasetExperimentAdmin(DatasetPartAdmin):
    list_display = ["id", "dataset", "experiment"]


@admin.register(models.DatasetVersion)
class DatasetVersionAdmin(DatasetPartAdmin):
    list_display = ["digest", "dataset", "number", "record_count", "author", "created_ms", "is_pruned"]


@admin.register(models.DatasetRecord)
class DatasetRecordAdmin(DatasetPartAdmin):
    list_display = ["eid", "dataset", "added_in", "removed_in", "updated_by", "updated_ms"]


@admin.register(models.DatasetRead)
class DatasetReadAdmin(ReadOnlyAdmin):
    project_field = "version__dataset__project"
    list_display = ["reader", "version"]
    search_fields = ["reader"]
    search_help_text = "Part of a name."


@admin.register(models.DatasetEvaluation)
class DatasetEvaluationAdmin(ReadOnlyAdmin):
    project_field = "candidate__project"
    list_display = ["id", "candidate", "version", "is_certain"]
    search_fields = ["candidate__eid__exact", "version__digest__exact"]
    search_help_text = "A run id, or a digest."


@admin.register(models.Scorer)
class ScorerAdmin(ReadOnlyAdmin):
    project_field = "experiment__project"
    list_display = ["name", "experiment", "last_number"]
    search_fields = ["name"]
    search_help_text = "Part of a name."


@admin.register(models.ScorerVersion)
class ScorerVersionAdmin(ReadOnlyAdmin):
    project_field = "scorer__experiment__project"
    list_display = ["number", "scorer", "author", "created_ms"]
    search_fields = ["scorer__name"]
    search_help_text = "Part of a scorer's name."


@admin.register(models.LabelSchema)
class LabelSchemaAdmin(ReadOnlyAdmin):
    project_field = "experiment__project"
    list_display = ["name", "experiment", "kind", "input_type", "author", "updated_ms"]
    search_fields = ["name", "eid__exact"]
    search_help_text = "Part of a name, or a schema id."
