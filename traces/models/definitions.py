"""How an experiment's traces are to be judged: by scorers, which clients run, and by people, who answer questions."""

from django.db import models

from database.fields import ByteOrderedText, now_ms
from protocol import limits
from tracking.models import Experiment


class Scorer(models.Model):
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="scorers", db_index=False)
    eid = models.CharField("scorer id", max_length=limits.TRACE_ID)
    name = ByteOrderedText(max_length=limits.MODEL_NAME)
    last_number = models.IntegerField(default=0, help_text="The highest version that it has had.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["experiment", "name"], name="scorer_unique")]

    def __str__(self) -> str:
        return self.name


class ScorerVersion(models.Model):
    scorer = models.ForeignKey(Scorer, models.CASCADE, related_name="versions", db_index=False)
    number = models.IntegerField()
    author = models.CharField(blank=True)
    created_ms = models.BigIntegerField(default=now_ms)
    definition = models.TextField(help_text="The JSON that the client sent.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scorer", "number"], name="scorer_version_unique")]

    def __str__(self) -> str:
        return f"version {self.number} of scorer {self.scorer_id}"


class LabelSchema(models.Model):
    """A question for those who review traces. The answer is an assessment with its name."""

    class Kind(models.TextChoices):
        FEEDBACK = "feedback"
        EXPECTATION = "expectation"

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="label_schemas", db_index=False)
    eid = ByteOrderedText("schema id", max_length=limits.TRACE_ID, db_index=True)
    name = ByteOrderedText(max_length=limits.KEY)
    kind = models.CharField(max_length=30, choices=Kind)
    instruction = models.TextField(blank=True)
    enable_comment = models.BooleanField(default=False)
    input_type = models.CharField(max_length=30, help_text="pass_fail, categorical, numeric or text.")
    input_settings = models.JSONField(default=dict, blank=True, help_text="Its labels, options, bounds or length.")
    author = models.CharField(blank=True)
    created_ms = models.BigIntegerField(default=now_ms)
    updated_ms = models.BigIntegerField(default=now_ms)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["experiment", "name"], name="label_schema_unique")]

    def __str__(self) -> str:
        return self.name
