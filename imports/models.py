"""What imports remember, so that the next one brings only what changed and undoes nothing that people did here."""

from django.db import models

from database.fields import ByteOrderedText
from notifications.models import Webhook
from packages_app.models import Package
from projects.models import Project
from protocol import limits
from registry.models import Model, Version
from traces.models import EvaluationDataset, LabelSchema, ScorerVersion, Trace
from tracking.models import Candidate, Experiment, LoggedModel


class Origin(models.Model):
    """One thing of a source, and what it became. It outlives a purge, so that no import brings the thing back."""

    class Kind(models.TextChoices):
        """Each is also the name of the field that points at the thing."""

        EXPERIMENT = "experiment"
        CANDIDATE = "candidate"
        LOGGED_MODEL = "logged_model"
        MODEL = "model"
        VERSION = "version"
        TRACE = "trace"
        WEBHOOK = "webhook"
        DATASET = "dataset"
        SCORER = "scorer"
        LABEL_SCHEMA = "label_schema"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=12, choices=Kind)
    key = ByteOrderedText(help_text="What identifies it, wherever the source is moved.")
    source = models.CharField(help_text="Where it last came from, without credentials.")
    imported_at = models.DateTimeField(auto_now=True)
    digests = models.JSONField(default=dict, help_text="Of each field, tag and param, as the source last had it.")
    stamps = models.JSONField(default=dict, help_text="What tells, without reading it, that a history is unchanged.")

    experiment = models.ForeignKey(Experiment, models.SET_NULL, null=True, blank=True, related_name="origins")
    candidate = models.ForeignKey(Candidate, models.SET_NULL, null=True, blank=True, related_name="origins")
    logged_model = models.ForeignKey(LoggedModel, models.SET_NULL, null=True, blank=True, related_name="origins")
    model = models.ForeignKey(Model, models.SET_NULL, null=True, blank=True, related_name="origins")
    version = models.ForeignKey(Version, models.SET_NULL, null=True, blank=True, related_name="origins")
    trace = models.ForeignKey(Trace, models.SET_NULL, null=True, blank=True, related_name="origins")
    webhook = models.ForeignKey(Webhook, models.SET_NULL, null=True, blank=True, related_name="origins")
    dataset = models.ForeignKey(EvaluationDataset, models.SET_NULL, null=True, blank=True, related_name="origins")
    scorer = models.ForeignKey(ScorerVersion, models.SET_NULL, null=True, blank=True, related_name="origins")
    label_schema = models.ForeignKey(LabelSchema, models.SET_NULL, null=True, blank=True, related_name="origins")
    draft = models.ForeignKey(
        Package,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="drafted_by",
        help_text="Where a version's files gather until all are here.",
    )

    class Meta:
        db_table = "operations_origin"
        constraints = [models.UniqueConstraint(fields=["project", "kind", "key"], name="origin_unique")]

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"


class OriginFile(models.Model):
    """A file as the source last had it."""

    origin = models.ForeignKey(Origin, models.CASCADE, related_name="files", db_index=False)
    path = ByteOrderedText(max_length=limits.PATH_BYTES)
    sha256 = models.CharField("SHA-256", max_length=64)
    stamp = models.CharField(blank=True, help_text="Its size and time, or its ETag.")

    class Meta:
        db_table = "operations_originfile"
        constraints = [models.UniqueConstraint(fields=["origin", "path"], name="origin_file_unique")]

    def __str__(self) -> str:
        return self.path
