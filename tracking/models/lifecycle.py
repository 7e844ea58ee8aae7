"""The columns of a thing that MLflow's clients make, change and delete by its name or id."""

from django.db import models

from database.fields import now_ms


class Lifecycle(models.Model):
    """Adds an author, two times and the trash. The times go on the wire, so they are MLflow's milliseconds."""

    author = models.CharField(blank=True, help_text="The user or project token that made it.")
    created_ms = models.BigIntegerField(default=now_ms)
    updated_ms = models.BigIntegerField(default=now_ms)
    deleted_at = models.DateTimeField(null=True, blank=True, help_text="When it went to the trash.")

    class Meta:
        abstract = True
