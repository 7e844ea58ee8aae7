"""What people should be told about a candidate."""

from django.db import models

from database.fields import ByteOrderedText, now_ms
from tracking.models.candidates import Candidate


class Alert(models.Model):
    """A message that a training script has raised."""

    class Level(models.TextChoices):
        INFO = "info"
        WARNING = "warning"
        ERROR = "error"

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="alerts")
    level = models.CharField(max_length=10, choices=Level)
    title = models.CharField()
    text = models.TextField(blank=True)
    created_ms = models.BigIntegerField(default=now_ms)

    def __str__(self) -> str:
        return self.title


class SkippedValue(models.Model):
    """Something that could not be stored, from a client that cannot be told so without losing the rest."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="skipped_values", db_index=False)
    name = ByteOrderedText(max_length=300)
    reason = models.CharField()
    step = models.BigIntegerField(null=True, blank=True, help_text="Where it was first skipped.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["candidate", "name"], name="skipped_value_unique")]

    def __str__(self) -> str:
        return self.name
