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


class Media(models.Model):
    """One image, sound, video, page, histogram or table, at a step. A key may have several at one step."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="media", db_index=False)
    kind = ByteOrderedText(max_length=10, choices=MediaKind)
    key = ByteOrderedText(max_length=limits.PATH_BYTES)
    step = models.BigIntegerField(default=0)
    timestamp = models.BigIntegerField()
    caption = models.CharField(blank=True)
    file = models.ForeignKey(PackageFile, models.CASCADE, null=True, blank=True, related_name="media")
    histogram = models.JSONField(null=True, blank=True, help_text="Its edges and counts, or what is wrong with them.")

    class Meta:
        verbose_name_plural = "media"
        indexes = [models.Index(fields=["candidate", "kind", "key", "step"], name="media_by_step")]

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
