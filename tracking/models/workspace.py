"""What people keep of the pages: views by name, and reports."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from database.fields import ByteOrderedText
from packages_app.models import Blob
from projects.models import Project, User
from protocol import limits
from tracking.models.experiments import Experiment


class SavedView(models.Model):
    """A view of an experiment, kept as the query string that shows it."""

    class Tab(models.TextChoices):
        LEADERBOARD = "experiment"
        CHARTS = "charts"
        SWEEP = "sweep"

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="saved_views")
    name = ByteOrderedText(max_length=limits.NAME)
    owner = models.ForeignKey(
        User, models.CASCADE, null=True, blank=True, related_name="+", help_text="Without one, it is the project's."
    )
    is_default = models.BooleanField(default=False)
    tab = models.CharField(max_length=10, choices=Tab)
    query = models.TextField(blank=True)
    author = models.CharField(blank=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["experiment", "owner", "name"], name="own_view_unique"),
            models.UniqueConstraint(fields=["experiment", "name"], condition=Q(owner=None), name="shared_view_unique"),
            models.UniqueConstraint(fields=["experiment"], condition=Q(is_default=True), name="one_default_view"),
            models.CheckConstraint(condition=Q(is_default=False) | Q(owner=None), name="default_view_is_shared"),
        ]

    def __str__(self) -> str:
        return self.name


class Report(models.Model):
    """Markdown, in which a fenced block named `panel` holds the query string of a panel."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="reports")
    title = ByteOrderedText(max_length=limits.NAME)
    text = models.TextField(blank=True)
    author = models.CharField(blank=True)
    creator = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    updated_at = models.DateTimeField(default=timezone.now)
    frozen_at = models.DateTimeField(null=True, blank=True)
    frozen_by = models.CharField(blank=True)

    def __str__(self) -> str:
        return self.title


class FrozenPanel(models.Model):
    """What one panel showed when its report was frozen. It goes when an experiment that it shows is purged."""

    report = models.ForeignKey(Report, models.CASCADE, related_name="frozen_panels", db_index=False)
    position = models.IntegerField()
    experiments = models.ManyToManyField(Experiment, related_name="frozen_panels")
    data = models.TextField(help_text="JSON.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["report", "position"], name="frozen_panel_unique")]

    def __str__(self) -> str:
        return f"panel {self.position + 1}"


class FrozenFile(models.Model):
    """Keeps the bytes of a file that a frozen panel shows, whatever becomes of the file."""

    panel = models.ForeignKey(FrozenPanel, models.CASCADE, related_name="files")
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="frozen_files")
    name = models.CharField()

    def __str__(self) -> str:
        return self.name
