"""What went into a candidate, and what came out."""

from django.db import models

from database.fields import ByteOrderedText
from protocol import limits
from tracking.models.candidates import Candidate
from tracking.models.experiments import Experiment


class Dataset(models.Model):
    """A description of data, not the data. Candidates share a row only if they logged the very same description."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="datasets", db_index=False)
    name = ByteOrderedText(max_length=limits.DATASET_FIELDS["name"])
    digest = ByteOrderedText(max_length=limits.DATASET_FIELDS["digest"])
    source_type = models.CharField()
    source = models.TextField()
    schema = models.TextField(blank=True)
    profile = models.TextField(blank=True)
    fingerprint = models.CharField(  # noqa: DJ001
        max_length=64, null=True, blank=True, help_text="The SHA-256 of the description. Rows from 0.1.0 have none."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["experiment", "fingerprint"], name="dataset_unique")]

    def __str__(self) -> str:
        return f"{self.name} ({self.digest})"


class DatasetInput(models.Model):
    CONTEXT_TAG = "mlflow.data.context"
    LOGGED_DIGEST_TAG = "shortlist.logged_digest"
    """The digest that the client gave, where the server knew it to be out of date."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="dataset_inputs", db_index=False)
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="inputs")
    tags = models.JSONField(default=dict, blank=True)
    context = ByteOrderedText(blank=True, help_text="A copy of the context tag, for searches.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["candidate", "dataset"], name="dataset_input_unique")]

    def __str__(self) -> str:
        return f"{self.dataset} in {self.candidate}"


class ModelLink(models.Model):
    """A logged model that a candidate used or made. Like MLflow, Shortlist keeps an id that it does not know."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="model_links", db_index=False)
    is_output = models.BooleanField()
    model_id = models.CharField(max_length=limits.KEY)
    step = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["candidate", "is_output", "model_id"], name="model_link_unique")]

    def __str__(self) -> str:
        return f"{self.model_id} {'from' if self.is_output else 'into'} {self.candidate}"
