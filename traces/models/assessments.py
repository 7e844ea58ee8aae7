"""What people and scorers made of a trace."""

from typing import Any

from django.db import models
from django.db.models import F, Q

from database.fields import ByteOrderedText, now_ms
from protocol import limits
from traces import records, values
from traces.models.traces import Trace, as_choices


class Assessment(models.Model):
    """A score or remark (feedback), the right answer (expectation), or a known problem (issue)."""

    class Kind(models.TextChoices):
        FEEDBACK = "feedback"
        EXPECTATION = "expectation"
        ISSUE = "issue"

    trace = models.ForeignKey(Trace, models.CASCADE, related_name="assessments", db_index=False)
    eid = models.CharField("assessment id", max_length=limits.TRACE_ID)
    name = ByteOrderedText(max_length=limits.KEY)
    kind = models.CharField(max_length=30, choices=Kind)
    text = ByteOrderedText(blank=True, help_text="The value.")
    is_json = models.BooleanField("is JSON", help_text="Otherwise the value is this very text.")
    number = models.FloatField(null=True, blank=True, help_text="The value, if it is a number.")
    error = models.JSONField(null=True, blank=True)
    rationale = models.TextField(blank=True)
    source_type = models.CharField(max_length=30, choices=as_choices(records.SOURCE_TYPES))
    source_id = models.CharField(blank=True)
    span_eid = models.CharField("span id", blank=True)
    run_id = models.CharField(blank=True, help_text="A copy of the metadata that names the run that assessed.")
    session = ByteOrderedText(blank=True, help_text="A copy of the metadata that makes it about a whole session.")
    metadata = models.JSONField(default=dict, blank=True)
    overrides = models.CharField(blank=True, help_text="The id of the assessment that this one replaces.")
    is_valid = models.BooleanField(default=True, help_text="Not while another overrides it.")
    author = models.CharField(blank=True)
    created_ms = models.BigIntegerField(default=now_ms)
    updated_ms = models.BigIntegerField(default=now_ms)

    class Meta:
        db_table = "tracking_assessment"
        constraints = [
            models.UniqueConstraint(fields=["trace", "eid"], name="assessment_eid_unique"),
            models.CheckConstraint(condition=~Q(overrides=F("eid")), name="assessment_overrides_another"),
        ]
        indexes = [models.Index(fields=["session"], condition=~Q(session=""), name="assessment_of_session")]

    def __str__(self) -> str:
        return f"{self.name} of {self.eid}"

    @property
    def value(self) -> Any:
        return values.from_column(self.text, self.is_json)
