"""MLflow 3's logged models, with their params, tags and metrics."""

from django.db import models

from database.fields import ByteOrderedText, Head
from packages_app.models import Package, PackageType
from projects.models import Project
from protocol import limits
from protocol.errors import InvalidParameter
from protocol.paths import join
from tracking.models.base import KeyValue, KeyValueNumber, Lifecycle
from tracking.models.candidates import Candidate
from tracking.models.experiments import Experiment
from tracking.models.metrics import Measurement


class LoggedModelStatus(models.TextChoices):
    """As MLflow's filters spell them, in the order of its enum."""

    PENDING = "PENDING"
    READY = "READY"
    FAILED = "FAILED"


class LoggedModel(Lifecycle):
    """What MLflow 3's `log_model` makes. Its files are its own, not the candidate's."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="logged_models", db_index=False)
    experiment = models.ForeignKey(Experiment, models.PROTECT, related_name="logged_models")
    eid = ByteOrderedText("model id", max_length=36)
    name = ByteOrderedText(max_length=limits.NAME)
    model_type = ByteOrderedText(blank=True)
    status = ByteOrderedText(max_length=10, choices=LoggedModelStatus, default=LoggedModelStatus.PENDING)
    source_run_id = ByteOrderedText(blank=True, help_text="As sent, even if the project has no such run.")
    candidate = models.ForeignKey(Candidate, models.SET_NULL, null=True, blank=True, related_name="logged_models")
    artifact_uri = models.CharField()
    package = models.OneToOneField(Package, models.SET_NULL, null=True, blank=True, related_name="logged_model")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "eid"], name="logged_model_eid_unique")]

    def __str__(self) -> str:
        return f"{self.name} ({self.eid})"

    def check_active(self) -> None:
        """Refuse a logged model that is in the trash."""
        if self.deleted_at:
            raise InvalidParameter(f"The logged model {self} is in the trash. Restore it first.")

    def source_uri(self, path: str) -> str:
        """Return the URI by which a model version names this path among the logged model's files."""
        return join(self.artifact_uri, path) if path else f"models:/{self.eid}"

    def source_links(self) -> dict[str, object]:
        """Return the fields by which a model version points at the logged model's files."""
        return {"source_candidate": None, "logged_model": self, "logged_model_eid": self.eid}

    def package_label(self, type: PackageType) -> tuple[PackageType, str, str]:
        return PackageType.ML_MODEL, self.name, self.eid


class LoggedModelParam(KeyValueNumber):
    owner = models.ForeignKey(LoggedModel, models.CASCADE, related_name="params", db_index=False)


class LoggedModelTag(KeyValue):
    owner = models.ForeignKey(LoggedModel, models.CASCADE, related_name="tags", db_index=False)


class LoggedModelMetric(Measurement):
    """A point that a candidate logged about a model. The candidate's own series has it too."""

    logged_model = models.ForeignKey(LoggedModel, models.CASCADE, related_name="metrics", db_index=False)
    # The figure outlives the candidate that measured it, since a version may show it.
    run_id = models.CharField(max_length=36)
    key = ByteOrderedText(max_length=limits.KEY)
    dataset_name = models.CharField(blank=True)
    dataset_digest = models.CharField(blank=True)
    is_copy = models.BooleanField(
        null=True,
        blank=True,
        help_text="Whether the run already had the point, as in log_model. An import cannot tell.",
    )

    class Meta:
        indexes = [models.Index(fields=["run_id", "step"], name="logged_model_metric_of_run")]
        constraints = [
            models.UniqueConstraint(
                *("logged_model", "key", "timestamp", "step", "value", "is_nan", "run_id", "dataset_digest"),
                Head("dataset_name"),
                name="logged_model_metric_unique",
            )
        ]

    def __str__(self) -> str:
        return f"{self.key}={self.number}"
