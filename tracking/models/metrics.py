"""Metrics. SQLite would store NaN as NULL, so on both databases it is stored as 0 with `is_nan` set."""

import math

from django.db import models
from django.db.models import F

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
    """One metric of one candidate. Its own measurement is the latest: the highest step, then time, then value."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="metrics", db_index=False)
    key = ByteOrderedText(max_length=limits.KEY)
    # NaN counts for neither. Of equal values, the one at the earliest step is kept.
    minimum = models.FloatField(null=True, blank=True)
    minimum_step = models.BigIntegerField(null=True, blank=True)
    maximum = models.FloatField(null=True, blank=True)
    maximum_step = models.BigIntegerField(null=True, blank=True)
    count = models.BigIntegerField()

    class Meta:
        verbose_name_plural = "metric series"
        constraints = [models.UniqueConstraint(fields=["candidate", "key"], name="metric_series_unique")]
        indexes = [SearchIndex(F("key"), F("is_nan"), F("value"), F("candidate"), name="metric_series_search")]

    def __str__(self) -> str:
        return f"{self.key}={self.number}"


class MetricPoint(Measurement):
    """One logged value. The whole row is its key, in the order of MLflow's history, so a repeat is a no-op."""

    pk = models.CompositePrimaryKey("series", "timestamp", "step", "value", "is_nan")
    # Checking the key for each point would double the cost of a batch on PostgreSQL. The candidate's lock keeps
    # writers and the purge apart, and `verify` follows the key.
    series = models.ForeignKey(MetricSeries, models.CASCADE, related_name="points", db_index=False, db_constraint=False)

    def __str__(self) -> str:
        return f"{self.number} at step {self.step}"


class MetricLandmark(Measurement):
    """A copy of the first, lowest or highest point of one block of a long series. Charts are drawn from these."""

    class Kind(models.IntegerChoices):
        FIRST = 0
        LOWEST = 1
        HIGHEST = 2

    series = models.ForeignKey(MetricSeries, models.CASCADE, related_name="landmarks", db_index=False)
    block = models.BigIntegerField()
    kind = models.SmallIntegerField(choices=Kind)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["series", "block", "kind"], name="metric_landmark_unique")]

    def __str__(self) -> str:
        return f"{self.number} at step {self.step}"
