"""The abstract models that tracking, traces and the registry share."""

from django.db import models

from database.fields import ByteOrderedText, now_ms
from protocol import limits


class KeyValue(models.Model):
    """A tag or a param. Each table adds a foreign key named `owner`, so that one code serves all."""

    key = ByteOrderedText(max_length=limits.KEY)
    value = ByteOrderedText(blank=True)

    class Meta:
        abstract = True
        ordering = ["key"]
        constraints = [models.UniqueConstraint(fields=["owner", "key"], name="%(class)s_unique")]

    def __str__(self) -> str:
        return f"{self.key}={self.value}"


class KeyValueNumber(KeyValue):
    number = models.FloatField(null=True, blank=True, help_text="The value as a number, if it reads as one.")

    class Meta(KeyValue.Meta):
        abstract = True


class Lifecycle(models.Model):
    """Adds an author, two times and the trash. The times go on the wire, so they are MLflow's milliseconds."""

    author = models.CharField(blank=True, help_text="The user or project token that made it.")
    created_ms = models.BigIntegerField(default=now_ms)
    updated_ms = models.BigIntegerField(default=now_ms)
    deleted_at = models.DateTimeField(null=True, blank=True, help_text="When it went to the trash.")
    deleted_by = models.CharField(blank=True, default="", db_default="", help_text="Who last put it in the trash.")

    class Meta:
        abstract = True
