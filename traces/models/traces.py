"""What a program did for one request: a trace and its spans."""

from django.db import models
from django.db.models import F

from database.fields import ByteOrderedText, Head, now_ms
from packages_app.models import Package, PackageType
from projects.models import Project
from protocol import limits
from traces import records
from tracking.models.base import KeyValue
from tracking.models.experiments import Experiment


def as_choices(names: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(name, name) for name in names]


class Trace(models.Model):
    """One request to a program. Its info or its first span makes it. As in MLflow, it has no trash."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="traces", db_index=False)
    experiment = models.ForeignKey(Experiment, models.PROTECT, related_name="traces", db_index=False)
    eid = ByteOrderedText("trace id", max_length=limits.TRACE_ID)
    name = ByteOrderedText(blank=True, help_text="A copy of the tag mlflow.traceName.")
    state = ByteOrderedText(max_length=30, choices=as_choices(records.STATES), default="IN_PROGRESS")
    start_ms = models.BigIntegerField(help_text="Milliseconds since 1970, by the client's clock.")
    duration_ms = models.BigIntegerField(null=True, blank=True)
    client_request_id = ByteOrderedText(blank=True)
    request_preview = models.TextField(blank=True)
    response_preview = models.TextField(blank=True)
    has_info = models.BooleanField(default=False, help_text="Until its info comes, its times follow its spans.")
    span_count = models.IntegerField(default=0)
    package = models.OneToOneField(
        Package, models.SET_NULL, null=True, blank=True, related_name="trace", help_text="Its attachments."
    )
    author = models.CharField(blank=True)
    updated_ms = models.BigIntegerField(default=now_ms, help_text="When its info or a span last arrived.")

    class Meta:
        db_table = "tracking_trace"
        constraints = [models.UniqueConstraint(fields=["project", "eid"], name="trace_eid_unique")]
        indexes = [models.Index(fields=["experiment", "-start_ms", "eid"], name="trace_newest_first")]

    def __str__(self) -> str:
        return self.eid

    def package_label(self, type: PackageType) -> tuple[PackageType, str, str]:
        return PackageType.ML_MODEL, self.experiment.package_name, self.eid


class TraceTag(KeyValue):
    owner = models.ForeignKey(Trace, models.CASCADE, related_name="tags", db_index=False)

    class Meta(KeyValue.Meta):
        db_table = "tracking_tracetag"
        indexes = [models.Index(F("key"), Head("value"), F("owner"), name="trace_tag_search")]


class TraceMetadata(KeyValue):
    owner = models.ForeignKey(Trace, models.CASCADE, related_name="metadata", db_index=False)

    class Meta(KeyValue.Meta):
        db_table = "tracking_tracemetadata"
        verbose_name_plural = "trace metadata"
        indexes = [models.Index(F("key"), Head("value"), F("owner"), name="trace_metadata_search")]


class TraceLink(models.Model):
    """A run that made or evaluated a trace, or a prompt that it used. Either may be unknown to the project."""

    class Kind(models.TextChoices):
        RUN = "run"
        PROMPT = "prompt"

    trace = models.ForeignKey(Trace, models.CASCADE, related_name="links", db_index=False)
    kind = models.CharField(max_length=30, choices=Kind)
    target = ByteOrderedText(max_length=limits.NAME, help_text="A run id, or a prompt's name/version.")

    class Meta:
        db_table = "tracking_tracelink"
        constraints = [models.UniqueConstraint(fields=["trace", "kind", "target"], name="trace_link_unique")]
        indexes = [models.Index(fields=["target", "kind", "trace"], name="trace_link_search")]

    def __str__(self) -> str:
        return f"{self.kind} {self.target}"


class Span(models.Model):
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="spans", db_index=False)
    eid = ByteOrderedText("span id", max_length=16)
    parent_eid = models.CharField("parent's span id", max_length=16, blank=True, help_text="It may never arrive.")
    name = ByteOrderedText(blank=True)
    type = ByteOrderedText(help_text="A copy of the attribute mlflow.spanType.")
    kind = models.CharField(max_length=30, choices=as_choices(records.SPAN_KINDS))
    status = ByteOrderedText(max_length=30, choices=as_choices(records.SPAN_STATUSES))
    status_message = ByteOrderedText(blank=True)
    start_ns = models.BigIntegerField()
    end_ns = models.BigIntegerField(null=True, blank=True)
    # As text, since PostgreSQL's JSON holds neither NUL nor NaN.
    events = ByteOrderedText(blank=True, help_text="JSON, if it has any.")
    links = models.TextField(blank=True, help_text="JSON, if it has any.")

    class Meta:
        db_table = "tracking_span"
        constraints = [models.UniqueConstraint(fields=["trace", "eid"], name="span_eid_unique")]

    def __str__(self) -> str:
        return self.name or self.eid


class SpanAttribute(KeyValue):
    owner = models.ForeignKey(Span, models.CASCADE, related_name="attributes", db_index=False)
    is_json = models.BooleanField("is JSON", help_text="Otherwise the value is this very text.")

    class Meta(KeyValue.Meta):
        db_table = "tracking_spanattribute"

    def __str__(self) -> str:
        return self.key
