"""Experiments and their tags."""

from django.db import models
from django.db.models import Q

from database.fields import ByteOrderedText
from projects.models import Project
from protocol import limits
from tracking.models.base import KeyValue, Lifecycle


class Experiment(Lifecycle):
    """A group of candidates. One whose name starts with `[model]` belongs to that model."""

    DEFAULT_NUMBER = 0
    MODEL_PREFIX = "[model]"

    project = models.ForeignKey(Project, models.PROTECT, related_name="experiments", db_index=False)
    number = models.BigIntegerField(help_text="MLflow's experiment_id. It counts per project.")
    name = ByteOrderedText(max_length=limits.NAME)
    artifact_location = models.CharField()
    restored_at = models.DateTimeField(null=True, blank=True, help_text="Retention rules count its age from then.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "number"], name="experiment_number_unique"),
            models.UniqueConstraint(
                fields=["project", "name"], condition=Q(deleted_at=None), name="experiment_name_unique"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def belongs_to_model(self) -> bool:
        return self.name.startswith(self.MODEL_PREFIX)

    @property
    def package_name(self) -> str:
        """GitLab's name for the packages of its candidates."""
        return f"ml_experiment_{self.number}"


class ExperimentTag(KeyValue):
    owner = models.ForeignKey(Experiment, models.CASCADE, related_name="tags", db_index=False)
