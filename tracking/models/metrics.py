"""The tables behind `tracking.series`.

SQLite would store NaN as NULL, so on both databases a column holds it as 0, with `is_nan` set.
"""

import math

from django.db import models
from django.db.models import F, Q

from database.fields import ByteOrderedText
from database.indexes import SearchIndex
from protocol import limits
from tracking.models.candidates import Candidate


class Measurement(models.Model):
    value = models.FloatField()
    is_nan = models.BooleanField(default=False)
    step = models.BigIntegerField()
    timestamp = models.BigIntegerField()

    class Meta:
        abstract = True

    @property
    def number(self) -> float:
        return math.nan if self.is_nan else self.value


class MetricSeries(Measurement):
    """One metric of one candidate. Its own measurement is the latest: the highest step, then time, then value.

    It exists from the first point on, but its figures leave out the frames. `tracking.series.summaries` adds those.
    """

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="metrics", db_index=False)
    key = ByteOrderedText(max_length=limits.KEY)
    # NaN counts for neither. Of equal values, the one at the earliest step is kept.
    minimum = models.FloatField(null=True, blank=True)
    minimum_step = models.BigIntegerField(null=True, blank=True)
    maximum = models.FloatField(null=True, blank=True)
    maximum_step = models.BigIntegerField(null=True, blank=True)
    count = models.BigIntegerField()
    may_repeat_steps = models.BooleanField(db_default=False)
    may_go_back = models.BooleanField(db_default=False, help_text="A later point may have a lower step.")

    class Meta:
        verbose_name_plural = "metric series"
        constraints = [models.UniqueConstraint(fields=["candidate", "key"], name="metric_series_unique")]
        indexes = [
            SearchIndex(*map(F, ["key", "is_nan", "value", "minimum", "maximum", "candidate"]), name="metric_search"),
            models.Index(fields=["key", "candidate"], condition=Q(may_go_back=True), name="metrics_that_go_back"),
        ]

    def __str__(self) -> str:
        return f"{self.key}={self.number}"


class PointRange(models.Model):
    size = models.IntegerField("points")
    first_step = models.BigIntegerField()
    last_step = models.BigIntegerField()
    first_time = models.BigIntegerField()
    last_time = models.BigIntegerField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"steps {self.first_step} to {self.last_step}"


class MetricFrame(PointRange):
    """The points of one call, until they are folded into chunks."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="frames", db_index=False)
    layout = models.BigIntegerField(help_text="A hash of its keys.")
    data = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["candidate", "layout", "last_step", "last_time", "size"], name="metric_frames")]


class MetricChunk(PointRange):
    """Some points of one series. No other chunk has any of them. The figures are those of the finite values."""

    series = models.ForeignKey(MetricSeries, models.CASCADE, related_name="chunks", db_index=False)
    non_finite = models.IntegerField()
    mean = models.FloatField()
    minimum = models.FloatField()
    maximum = models.FloatField()
    blocks = models.BinaryField(blank=True)
    data = models.BinaryField()

    class Meta:
        # It has all that a chart of a long series needs, where the table has a page or more for each row.
        indexes = [
            models.Index(
                fields=[
                    *("series", "size", "first_step", "last_step", "first_time", "last_time"),
                    *("non_finite", "mean", "minimum", "maximum"),
                ],
                name="metric_chunks",
            )
        ]


class MetricPoint(Measurement):
    """A point as release 0.1.0 stored it. The table has rows only until `tracking.series.conversion` is through."""

    pk = models.CompositePrimaryKey("series", "timestamp", "step", "value", "is_nan")
    series = models.ForeignKey(MetricSeries, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)

    def __str__(self) -> str:
        return f"{self.number} at step {self.step}"
