"""The record of which forms have been sent. No backup holds it."""

from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """The last sending of one form. Nothing in it can be read without the form's id, which only the browser has."""

    key = models.CharField(primary_key=True, max_length=64, help_text="A hash of the form's id and address.")
    fingerprint = models.CharField(max_length=64, help_text="A keyed hash of what was sent.")
    answer = models.TextField(blank=True, help_text="The response, encrypted. Empty while the first request runs.")
    updated_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key
