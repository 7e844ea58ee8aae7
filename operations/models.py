"""What the instance knows about itself, and the rules by which it clears out projects."""

from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.text import get_text_list

from projects.models import Project
from tracking.models import Experiment


class Fact(models.Model):
    """One thing about the whole instance."""

    FIRST_START = "first_start"
    """The number of rows in each table after the first start."""
    RESTORING = "restoring"
    """The backup of a restore that has not finished."""
    CONVERTING_BACKUP = "converting_backup"
    """When the backup was made whose rows are restored, but whose metrics are not all converted yet."""
    SECRET_KEY = "secret_key"
    """A fingerprint of the key of the node that started last."""

    name = models.CharField(max_length=50, primary_key=True)
    value = models.JSONField()

    def __str__(self) -> str:
        return self.name

    @classmethod
    def value_of(cls, name: str) -> Any:
        return cls.objects.filter(name=name).values_list("value", flat=True).first()


class RetentionRule(models.Model):
    """Clears out one kind of old thing. An experiment's rules replace the project's rules of the same kind."""

    class Kind(models.TextChoices):
        CANDIDATES = "candidates"
        TRASH = "trash"
        TRACES = "traces"

    project = models.ForeignKey(Project, models.CASCADE, related_name="retention_rules")
    experiment = models.ForeignKey(
        Experiment, models.CASCADE, null=True, blank=True, related_name="retention_rules", help_text="None for all."
    )
    kind = models.CharField(max_length=20, choices=Kind)
    days = models.IntegerField()
    statuses = models.JSONField(default=list, blank=True, help_text="Of the candidates that it takes.")
    is_paused = models.BooleanField(default=False)
    author = models.CharField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"retention rule {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("operations:retention_rule", args=[self.project.path, self.pk])

    @property
    def summary(self) -> str:
        age = f"{self.days:,} day{'' if self.days == 1 else 's'}"
        where = f", in {self.experiment}" if self.experiment else ""
        if self.kind == self.Kind.CANDIDATES:
            statuses = get_text_list([status.lower() for status in self.statuses], "and")
            return f"Move {statuses} candidates to the trash after {age}{where}"
        if self.kind == self.Kind.TRASH:
            return f"Purge for good what has been in the trash for {age}{where}"
        return f"Delete traces for good after {age}{where}"
