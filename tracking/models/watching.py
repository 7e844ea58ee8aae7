"""What the server has seen of running candidates, and what it has to tell of them."""

from django.db import models

from database.fields import now_ms
from notifications.models import Topic
from tracking.models.candidates import Candidate


class Pace(models.Model):
    """The pauses in a candidate's logging, as a job that looks a few times a minute has seen them."""

    candidate = models.OneToOneField(Candidate, models.CASCADE, primary_key=True, related_name="pace")
    active_at = models.DateTimeField(help_text="The last activity that was seen.")
    pauses = models.IntegerField(default=0)
    longest_pause = models.FloatField(default=0, help_text="In seconds.")
    patience = models.FloatField(null=True, blank=True, help_text="After so many silent seconds it counts as dead.")

    def __str__(self) -> str:
        return f"The pace of candidate {self.pk}"


class RunEvent(models.Model):
    """Something to tell of a candidate. Bad news stays once it is told, so that it is not told again."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="events")
    topic = models.CharField(max_length=30, choices=Topic)
    detail = models.TextField(blank=True)
    created_ms = models.BigIntegerField(default=now_ms)
    told_ms = models.BigIntegerField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["told_ms", "id"], name="run_events_by_telling")]

    def __str__(self) -> str:
        return self.topic
