"""The figures of an experiment's traces, added up ahead of time. All of it can be worked out again from the traces."""

from django.db import models

from database.fields import now_ms
from tracking.models.experiments import Experiment

HOUR = 3_600_000
DAY = 24 * HOUR


class Rollup(models.Model):
    """The figures of the traces that began in one hour or day, in UTC. A day's are the sum of its hours'."""

    class Width(models.IntegerChoices):
        ONE_HOUR = HOUR, "hour"
        ONE_DAY = DAY, "day"

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="trace_rollups", db_index=False)
    width = models.IntegerField(choices=Width)
    start_ms = models.BigIntegerField()
    figures = models.TextField(help_text="JSON.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["experiment", "start_ms", "width"], name="rollup_unique")]

    def __str__(self) -> str:
        return f"the {self.get_width_display()} from {self.start_ms}"


class StaleHour(models.Model):
    """Says that a trace of this hour has changed since the hour's rollup was made.

    Each write adds a row of its own. Writers that shared one would wait for each other.
    """

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="stale_hours", db_index=False)
    start_ms = models.BigIntegerField()
    marked_ms = models.BigIntegerField(default=now_ms)

    class Meta:
        indexes = [models.Index(fields=["experiment", "start_ms", "marked_ms"], name="stale_hour_search")]

    def __str__(self) -> str:
        return f"the hour from {self.start_ms}"
