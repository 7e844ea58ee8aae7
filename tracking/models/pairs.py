"""The shape of every table of tags or params. Each adds a foreign key named `owner`, so that one code serves all."""

from django.db import models

from database.fields import ByteOrderedText
from protocol import limits


class KeyValue(models.Model):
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
