"""Artifacts: named sets of files with versions, which candidates make and use."""

from django.db import models
from django.db.models import Q
from django.urls import reverse

from database.fields import ByteOrderedText
from packages_app.models import Package, PackageType
from projects.models import Project
from protocol import limits
from tracking.models.base import Lifecycle
from tracking.models.candidates import Candidate
from tracking.models.experiments import Experiment


class Collection(models.Model):
    """All versions of one artifact."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="collections", db_index=False)
    name = ByteOrderedText(max_length=limits.MODEL_NAME)
    type = ByteOrderedText(max_length=limits.KEY, help_text="Such as dataset or model.")
    is_internal = models.BooleanField(default=False, help_text="It holds a candidate's table, and is purged with it.")
    next_number = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["experiment", "name"], name="collection_unique")]

    def __str__(self) -> str:
        return self.name


class Artifact(Lifecycle):
    """One version. It is a draft while its files arrive, and then gets its number and a read-only package."""

    LATEST = "latest"

    project = models.ForeignKey(Project, models.PROTECT, related_name="artifacts")
    collection = models.ForeignKey(Collection, models.PROTECT, related_name="artifacts", db_index=False)
    number = models.BigIntegerField(null=True, blank=True, help_text="It counts from 0. A draft has none.")
    digest = models.CharField(max_length=64, blank=True, help_text="The MD5 of its list of files.")
    draft_key = models.CharField(blank=True, help_text="By it, a retry or another process finds the same draft.")
    draft_aliases = models.JSONField(default=list, blank=True, help_text="It gets them with its number.")
    draft_refusal = models.TextField(
        blank=True, default="", db_default="", help_text="Why a file of it was not stored."
    )
    description = models.TextField(blank=True)
    metadata = models.TextField(blank=True, help_text="A JSON object.")
    tags = models.JSONField(default=list, blank=True)
    creator = models.ForeignKey(Candidate, models.SET_NULL, null=True, blank=True, related_name="created_artifacts")
    step = models.BigIntegerField(null=True, blank=True, help_text="Where its creator was.")
    size = models.BigIntegerField(default=0, help_text="In bytes, with what it refers to.")
    file_count = models.BigIntegerField(default=0)
    package = models.OneToOneField(Package, models.SET_NULL, null=True, blank=True, related_name="artifact")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["collection", "number"], name="artifact_number_unique"),
            models.CheckConstraint(condition=Q(number=None) | ~Q(digest=""), name="numbered_artifact_has_a_digest"),
        ]

    def __str__(self) -> str:
        return f"{self.collection.name}:{self.label}"

    def get_absolute_url(self) -> str:
        return reverse("artifacts:artifact_files", args=[self.project.path, self.pk])

    @property
    def label(self) -> str:
        return "draft" if self.number is None else f"v{self.number}"

    @property
    def experiment(self) -> Experiment:
        return self.collection.experiment

    @property
    def is_deleted(self) -> bool:
        return self.deleted_at is not None or self.experiment.deleted_at is not None

    def package_label(self, type: PackageType) -> tuple[PackageType, str, str]:
        return PackageType.ML_MODEL, self.collection.name, self.label


class Manifest(models.Model):
    """What an artifact holds. It has a table of its own, since it may be large."""

    artifact = models.OneToOneField(Artifact, models.CASCADE, primary_key=True, related_name="manifest")
    entries = models.JSONField(default=dict, help_text="By path, each as a tracking.records.ArtifactEntry.")

    def __str__(self) -> str:
        return f"the files of {self.artifact}"


class ArtifactAlias(models.Model):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="aliases", db_index=False)
    name = ByteOrderedText(max_length=limits.ALIAS)
    artifact = models.ForeignKey(Artifact, models.CASCADE, related_name="aliases")

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "artifact aliases"
        constraints = [models.UniqueConstraint(fields=["collection", "name"], name="artifact_alias_unique")]

    def __str__(self) -> str:
        return self.name


class ArtifactUse(models.Model):
    """An artifact that a candidate logged or used."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="artifact_uses", db_index=False)
    artifact = models.ForeignKey(Artifact, models.CASCADE, related_name="uses")
    is_output = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["candidate", "is_output", "artifact"], name="artifact_use_unique")
        ]

    def __str__(self) -> str:
        return f"{self.artifact} {'from' if self.is_output else 'into'} {self.candidate}"
