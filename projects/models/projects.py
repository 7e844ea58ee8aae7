"""Projects, with their feature flags and counters."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone

from database.fields import ByteOrderedText


class Visibility(models.TextChoices):
    PRIVATE = "private"
    INTERNAL = "internal"
    PUBLIC = "public"


class Feature(models.TextChoices):
    TRACKING = "ml_experiment_tracking", "Model experiments"
    REGISTRY = "model_registry", "Model Registry"


class Project(models.Model):
    # A project's pages start with its path, and the server's own with these.
    RESERVED_ROOTS = "admin|api|health|projects|static|users"
    # In the API, these follow a project's path and end the address.
    RESERVED_ENDS = r"(?:members(?:/all)?(?:/\d+)?|access_tokens(?:/\d+(?:/rotate)?)?|share(?:/\d+)?)"

    path = ByteOrderedText(max_length=255)
    description = models.TextField(blank=True)
    visibility = models.CharField(max_length=10, choices=Visibility, default=Visibility.PRIVATE)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(Lower("path"), name="project_path_unique")]

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class FeatureFlag(models.Model):
    """A project's row wins over the instance's, which has no project. With neither, the feature is on."""

    name = models.CharField(max_length=50, choices=Feature)
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="feature_flags")
    enabled = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["name", "project"], name="project_flag_unique"),
            models.UniqueConstraint(fields=["name"], condition=Q(project=None), name="instance_flag_unique"),
        ]

    def __str__(self) -> str:
        return f"{self.name} in {self.project or 'all projects'}"


class Counter(models.Model):
    """The last number that a project has given to one kind of thing. Unlike max() + 1, it never repeats."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="counters", db_index=False)
    name = models.CharField(max_length=50)
    value = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="counter_unique")]

    def __str__(self) -> str:
        return f"{self.name} of {self.project}"
