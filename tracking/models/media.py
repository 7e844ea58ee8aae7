"""What a candidate shows besides numbers. Nothing here knows which client logged it."""

from django.db import models

from database.fields import ByteOrderedText
from packages_app.models import PackageFile
from protocol import limits
from tracking.models.candidates import Candidate


class MediaKind(models.TextChoices):
    IMAGE = "image"
    AUDIO = "audio"
    VIDEO = "video"
    HTML = "html", "HTML"
    HISTOGRAM = "histogram"
    TABLE = "table"
    TEXT = "text"


AWAITS_FILE = models.Q(file=None, path__gt="")
"""Matches media whose file has not arrived, and may never."""


class Media(models.Model):
    """One image, sound, video, page, histogram, table or text, at a step. A key may have several at one step."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="media", db_index=False)
    kind = ByteOrderedText(max_length=10, choices=MediaKind)
    key = ByteOrderedText(max_length=limits.PATH_BYTES)
    step = models.BigIntegerField(default=0)
    timestamp = models.BigIntegerField()
    caption = models.CharField(blank=True, help_text="Of a text, the text itself.")
    file = models.ForeignKey(PackageFile, models.CASCADE, null=True, blank=True, related_name="media")
    path = ByteOrderedText(
        max_length=limits.PATH_BYTES, blank=True, default="", help_text="The file that it was logged with, by name."
    )
    histogram = models.JSONField(null=True, blank=True, help_text="Its edges and counts, or what is wrong with them.")

    class Meta:
        verbose_name_plural = "media"
        indexes = [
            models.Index(fields=["candidate", "kind", "key", "step"], name="media_by_step"),
            models.Index(fields=["candidate", "path"], condition=AWAITS_FILE, name="media_awaiting_files"),
        ]

    def __str__(self) -> str:
        return f"{self.key} at step {self.step}"


class ConsoleLine(models.Model):
    """A line that a candidate's process wrote, with its colours and progress bars as they came."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="console", db_index=False)
    number = models.BigIntegerField()
    text = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["candidate", "number"], name="console_line_unique")]

    def __str__(self) -> str:
        return f"line {self.number}"
