"""Candidates, with their params and tags."""

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from database.fields import ByteOrderedText, Head
from database.indexes import SearchIndex
from packages_app.models import Package, PackageType
from projects.models import Project
from protocol.errors import InvalidParameter, in_trash
from protocol.paths import join
from tracking.models.base import KeyValue, KeyValueNumber
from tracking.models.experiments import Experiment


class Status(models.TextChoices):
    """In the order of MLflow's enum."""

    RUNNING = "RUNNING"
    SCHEDULED = "SCHEDULED"
    FINISHED = "FINISHED"
    FAILED = "FAILED"
    KILLED = "KILLED"


class CandidateQuerySet(models.QuerySet["Candidate"]):
    """Filters by the trash. An experiment's deletion is not copied to its candidates, so a restore changes none."""

    def active(self) -> "CandidateQuerySet":
        return self.filter(deleted_at=None, experiment__deleted_at=None)

    def deleted(self) -> "CandidateQuerySet":
        return self.filter(Q(deleted_at__isnull=False) | Q(experiment__deleted_at__isnull=False))


class Candidate(models.Model):
    """What MLflow calls a run."""

    NAME_TAG = "mlflow.runName"
    PARENT_TAG = "mlflow.parentRunId"
    GROUP_TAG = "wandb.group"

    project = models.ForeignKey(Project, models.PROTECT, related_name="candidates", db_index=False)
    experiment = models.ForeignKey(Experiment, models.PROTECT, related_name="candidates", db_index=False)
    eid = ByteOrderedText("run id", max_length=36)
    iid = models.BigIntegerField(help_text="It counts per project.")
    name = ByteOrderedText()
    status = ByteOrderedText(max_length=10, choices=Status, default=Status.RUNNING)
    start_time = models.BigIntegerField(help_text="Milliseconds since 1970, by the client's clock.")
    end_time = models.BigIntegerField(null=True, blank=True)
    user_id = ByteOrderedText(blank=True, help_text="What the client says its user is called.")
    author = models.CharField(blank=True, help_text="The user or project token that made it.")
    artifact_uri = ByteOrderedText()
    parent = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="children")
    package = models.OneToOneField(Package, models.SET_NULL, null=True, blank=True, related_name="candidate")
    created_at = models.DateTimeField(default=timezone.now)
    last_activity_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField(null=True, blank=True, help_text="The last one, if its client sends any.")
    deleted_at = models.DateTimeField(null=True, blank=True)
    deleted_by = models.CharField(blank=True, default="", db_default="", help_text="Who last put it in the trash.")
    restored_at = models.DateTimeField(null=True, blank=True, help_text="Retention rules count its age from then.")

    objects = CandidateQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "eid"], name="candidate_eid_unique"),
            models.UniqueConstraint(fields=["project", "iid"], name="candidate_iid_unique"),
        ]
        indexes = [
            models.Index(fields=["experiment", "-start_time", "eid"], name="candidate_newest_first"),
            models.Index(fields=["experiment", "deleted_at", "status", "last_activity_at"], name="candidate_counts"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_deleted(self) -> bool:
        return self.deleted_at is not None or self.experiment.deleted_at is not None

    @property
    def ended_at(self) -> int | None:
        """The end time, unless it runs: a resumed run keeps the end time of its earlier attempt, as in MLflow."""
        return None if self.status in (Status.RUNNING, Status.SCHEDULED) else self.end_time

    @property
    def duration_ms(self) -> int | None:
        """The time from its start to its end, or None while it runs."""
        return None if self.ended_at is None else self.ended_at - self.start_time

    def check_active(self) -> None:
        """Refuse a candidate that is in the trash, or whose experiment is."""
        if self.is_deleted:
            raise self.not_active()

    def not_active(self) -> InvalidParameter:
        refusal = InvalidParameter(f"The run {self.eid} must be in the 'active' state. Current state is deleted.")
        if self.experiment.deleted_at:
            return refusal.on_pages(in_trash(f"The experiment {self.experiment.name}", self.experiment.deleted_by))
        return refusal.on_pages(in_trash(f"The candidate {self.name}", self.deleted_by))

    def source_uri(self, path: str) -> str:
        """Return the URI by which a model version names this path among the candidate's files."""
        return join(f"runs:/{self.eid}", path)

    def source_links(self) -> dict[str, object]:
        """Return the fields by which a model version points at the candidate's files."""
        return {"source_candidate": self}

    def package_label(self, type: PackageType) -> tuple[PackageType, str, str]:
        """Name its package as GitLab does."""
        experiment = self.experiment
        if type == PackageType.GENERIC:
            return type, experiment.package_name, str(self.iid)
        model_name = experiment.name.removeprefix(Experiment.MODEL_PREFIX) if experiment.belongs_to_model else ""
        return type, model_name or experiment.package_name, f"candidate_{self.iid}"


class Param(KeyValueNumber):
    owner = models.ForeignKey(Candidate, models.CASCADE, related_name="params", db_index=False)

    class Meta(KeyValueNumber.Meta):
        indexes = [SearchIndex(F("key"), Head("value"), F("owner"), name="param_search")]


class CandidateTag(KeyValue):
    owner = models.ForeignKey(Candidate, models.CASCADE, related_name="tags", db_index=False)

    class Meta(KeyValue.Meta):
        indexes = [SearchIndex(F("key"), Head("value"), F("owner"), name="candidate_tag_search")]
