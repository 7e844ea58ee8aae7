"""Registered models and prompts, with their versions and aliases."""

from typing import NamedTuple

from django.db import models
from django.db.models import Q
from django.urls import reverse

from database.fields import ByteOrderedText
from packages_app.models import Package
from projects.models import Action, Project, Subject
from protocol import limits
from protocol.errors import InvalidParameter, NotFound, shorten
from registry import prompts
from tracking.models import Artifact, Candidate, Experiment, Lifecycle, LoggedModel


class Stage(models.TextChoices):
    NONE = "None"
    STAGING = "Staging"
    PRODUCTION = "Production"
    ARCHIVED = "Archived"


class EditActions(NamedTuple):
    """What the history calls the edits that models and versions have in common."""

    described: Action
    tag_set: Action
    tag_deleted: Action


class Model(Lifecycle):
    """What MLflow calls a registered model. Its prompts are registered models too."""

    PROMPT_TAG = prompts.PROMPT_TAG
    ACTIONS = EditActions(Action.MODEL_DESCRIBED, Action.MODEL_TAG_SET, Action.MODEL_TAG_DELETED)

    project = models.ForeignKey(Project, models.PROTECT, related_name="models")
    name = ByteOrderedText(max_length=limits.MODEL_NAME)
    description = models.TextField(blank=True)
    is_prompt = models.BooleanField(default=False)
    default_experiment = models.OneToOneField(Experiment, models.PROTECT, null=True, blank=True, related_name="model")
    last_number = models.BigIntegerField(default=0, help_text="Version numbers are never used twice.")
    purged_semvers = models.JSONField(default=list, blank=True, help_text="Nor are the semvers of purged versions.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], condition=Q(deleted_at=None), name="model_name_unique")
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse(f"registry:{self.subject_type}", args=[self.project.path, self.pk])

    def route_name(self, page: str) -> str:
        """Return the route of a page that models and prompts both have."""
        return f"registry:prompt_{page}" if self.is_prompt else f"registry:{page}"

    @property
    def subject_type(self) -> Subject:
        return Subject.PROMPT if self.is_prompt else Subject.MODEL

    @property
    def model_and_version(self) -> tuple["Model", "Version | None"]:
        """What a history entry about it names."""
        return self, None

    def reload(self, locked_model: "Model") -> "Model":
        """Return the row as it is under the model's lock."""
        return locked_model

    def check_tag_change(self, key: str, value: str | None) -> None:
        """Refuse a change to the tag that says whether this is a prompt."""
        if key == self.PROMPT_TAG and (self.is_prompt or prompts.has_prompt_tag({key: value or ""})):
            raise InvalidParameter(f"The tag {key} cannot turn a model into a prompt, or a prompt into a model.")


class Version(Lifecycle):
    """A version is locked, with a read-only package of its own; or open, showing its source's files; or outside."""

    # Far above any version number, so that a number given in place of an id finds nothing.
    FIRST_ID = 100_001
    SEMVER_TAG = "gitlab.version"
    ACTIONS = EditActions(Action.VERSION_DESCRIBED, Action.VERSION_TAG_SET, Action.VERSION_TAG_DELETED)

    project = models.ForeignKey(Project, models.PROTECT, related_name="versions", db_index=False)
    model = models.ForeignKey(Model, models.PROTECT, related_name="versions", db_index=False)
    number = models.BigIntegerField(help_text="MLflow's version. It counts per model.")
    public_id = models.BigIntegerField("version id", help_text="The id in URLs. It counts per project.")
    semver = ByteOrderedText(max_length=limits.SEMVER, blank=True)
    description = models.TextField(blank=True)
    stage = ByteOrderedText(max_length=10, choices=Stage, default=Stage.NONE)
    run_link = models.CharField(blank=True)

    # As the client sent them.
    source = ByteOrderedText()
    run_id = ByteOrderedText(blank=True)
    logged_model_eid = ByteOrderedText("logged model id", blank=True)

    # What they name in this project. A version keeps these from being purged.
    candidate = models.ForeignKey(Candidate, models.PROTECT, null=True, blank=True, related_name="versions")
    logged_model = models.ForeignKey(LoggedModel, models.PROTECT, null=True, blank=True, related_name="versions")
    source_candidate = models.ForeignKey(
        Candidate,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="versions_of_files",
        help_text="The candidate among whose files `source_path` is. Without one, it is among the logged model's.",
    )
    artifact = models.ForeignKey(Artifact, models.PROTECT, null=True, blank=True, related_name="versions")
    source_path = models.CharField(blank=True)
    outside_uri = models.CharField(blank=True, help_text="Where the files are, if this server does not keep them.")

    package = models.OneToOneField(Package, models.PROTECT, null=True, blank=True, related_name="model_version")
    locked_at = models.DateTimeField(null=True, blank=True)
    digest = models.CharField(max_length=64, blank=True, help_text="The SHA-256 of a locked version's manifest.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["model", "number"], name="version_number_unique"),
            models.UniqueConstraint(fields=["project", "public_id"], name="version_id_unique"),
            models.UniqueConstraint(fields=["model", "semver"], condition=~Q(semver=""), name="version_semver_unique"),
            models.CheckConstraint(
                condition=Q(package=None, locked_at=None, digest="")
                | Q(package__isnull=False, locked_at__isnull=False) & ~Q(digest=""),
                name="locked_version_has_a_package",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.model.name} version {self.number}"

    def get_absolute_url(self) -> str:
        key = self.number if self.model.is_prompt else self.public_id
        return reverse(self.model.route_name("version"), args=[self.project.path, self.model_id, key])

    @property
    def is_locked(self) -> bool:
        return self.locked_at is not None

    @property
    def is_immutable(self) -> bool:
        """Whether what it loads can never change. A prompt has no files to lock: its template is fixed at once."""
        return self.is_locked or self.model.is_prompt

    @property
    def is_served(self) -> bool:
        """Whether an alias or a stage loads it."""
        return self.stage != Stage.NONE or self.aliases.exists()

    @property
    def model_and_version(self) -> tuple[Model, "Version | None"]:
        """What a history entry about it names."""
        return self.model, self

    @staticmethod
    def not_found(name: str, version: int | str) -> NotFound:
        refusal = NotFound(f"Model Version (name={shorten(name)}, version={shorten(version)}) not found")
        return refusal.on_pages(f"{shorten(name)} has no version {shorten(version)}. It may be in the trash.")

    def reload(self, locked_model: Model, *, deleted: bool = False) -> "Version":
        """Return the row as it is under the model's lock. With `deleted`, it must be in the trash."""
        if found := locked_model.versions.filter(pk=self.pk, deleted_at__isnull=not deleted).first():
            return found
        raise self.not_found(locked_model.name, self.number)

    def check_tag_change(self, key: str, value: str | None) -> None:
        """Refuse a change to a tag that holds a prompt's template."""
        if self.model.is_prompt and key in prompts.FIXED_TAGS:
            raise InvalidParameter(f"The tag {key} of {self} never changes. Register a new version of the prompt.")

    def point_at(self, owner: Candidate | LoggedModel | None, path: str) -> None:
        """Say whose files the source is among, if anyone's, and where. It does not save."""
        self.source_path = path
        for field, value in owner.source_links().items() if owner else ():
            setattr(self, field, value)


class Alias(models.Model):
    model = models.ForeignKey(Model, models.CASCADE, related_name="aliases", db_index=False)
    name = ByteOrderedText(max_length=limits.ALIAS)
    version = models.ForeignKey(Version, models.CASCADE, related_name="aliases")

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "aliases"
        constraints = [models.UniqueConstraint(fields=["model", "name"], name="alias_unique")]

    def __str__(self) -> str:
        return f"@{self.name}"
