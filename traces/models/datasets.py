"""Evaluation datasets. Each change to the records makes a version, so an evaluation keeps those that it ran on."""

from django.db import models
from django.db.models import F, Q
from django.urls import reverse

from database.fields import ByteOrderedText, now_ms
from projects.models import Project
from protocol import limits
from tracking.models import Candidate, Experiment
from tracking.models.base import KeyValue, Lifecycle


class EvaluationDataset(Lifecycle):
    """Examples to evaluate a program on. As in MLflow, two may have one name."""

    SOURCE_TYPE = "mlflow_evaluation_dataset"
    """What a client calls this kind of data when it logs it as a run's input."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="evaluation_datasets", db_index=False)
    eid = ByteOrderedText("dataset id", max_length=limits.TRACE_ID)
    name = ByteOrderedText(max_length=limits.NAME)
    last_number = models.IntegerField("version", default=0, help_text="The number of its latest version.")
    digest = models.CharField(help_text="A copy of that version's.")
    record_count = models.IntegerField(default=0, help_text="A copy of that version's.")
    schema = models.TextField(blank=True, help_text="JSON: the type of each field that a record has had.")
    created_by = ByteOrderedText(blank=True, help_text="The client's login, or else the author.")
    updated_by = ByteOrderedText(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "eid"], name="evaluation_dataset_unique")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("traces:dataset", args=[self.project.path, self.eid])


class DatasetTag(KeyValue):
    owner = models.ForeignKey(EvaluationDataset, models.CASCADE, related_name="tags", db_index=False)


class DatasetExperiment(models.Model):
    """An experiment that a dataset is meant for. The dataset outlives it."""

    dataset = models.ForeignKey(EvaluationDataset, models.CASCADE, related_name="experiment_links", db_index=False)
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="dataset_links")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "experiment"], name="dataset_experiment_unique")]

    def __str__(self) -> str:
        return f"dataset {self.dataset_id} in experiment {self.experiment_id}"


class DatasetVersion(models.Model):
    """A dataset's records after one change. Version 0 is the empty dataset."""

    dataset = models.ForeignKey(EvaluationDataset, models.CASCADE, related_name="versions", db_index=False)
    number = models.IntegerField()
    digest = models.CharField(help_text="The same for the same records, in whatever order.")
    record_count = models.IntegerField(default=0)
    added = models.IntegerField(default=0)
    changed = models.IntegerField(default=0)
    removed = models.IntegerField(default=0)
    author = models.CharField(blank=True)
    created_ms = models.BigIntegerField(default=now_ms)
    is_pruned = models.BooleanField(default=False, help_text="Then gc has removed the records that only it had.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "number"], name="dataset_version_unique")]

    def __str__(self) -> str:
        return f"version {self.number} ({self.digest})"


class DatasetRecord(models.Model):
    """A record as it was in a range of versions. An edit ends this row's range, and starts another row's."""

    dataset = models.ForeignKey(EvaluationDataset, models.CASCADE, related_name="records", db_index=False)
    eid = models.CharField("record id", max_length=limits.TRACE_ID)
    position = models.BigIntegerField(help_text="Its place in the dataset, which edits keep.")
    added_in = models.IntegerField(help_text="The first version that has it.")
    removed_in = models.IntegerField(null=True, blank=True, help_text="The first version that lacks it.")
    inputs_hash = models.CharField(max_length=64)
    content_hash = models.CharField(max_length=64)
    created_by = models.CharField(blank=True)
    updated_by = models.CharField(blank=True)
    created_ms = models.BigIntegerField()
    updated_ms = models.BigIntegerField()
    # As text, since PostgreSQL's JSON holds neither NUL nor NaN, and reorders keys. Last, since they may be long.
    source = models.TextField()
    tags = ByteOrderedText()
    expectations = ByteOrderedText()
    inputs = ByteOrderedText()
    outputs = ByteOrderedText()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["dataset", "eid", "added_in"], name="dataset_record_unique"),
            models.UniqueConstraint(
                fields=["dataset", "inputs_hash"], condition=Q(removed_in=None), name="dataset_record_inputs_unique"
            ),
            models.CheckConstraint(
                condition=Q(removed_in=None) | Q(removed_in__gt=F("added_in")), name="dataset_record_range"
            ),
        ]
        indexes = [models.Index(fields=["dataset", "position", "added_in", "removed_in"], name="dataset_record_order")]

    def __str__(self) -> str:
        return self.eid


class DatasetRead(models.Model):
    """Someone's client has loaded this version's records. It tells which ones their evaluations can have run on."""

    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="reads", db_index=False)
    reader = models.CharField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "reader"], name="dataset_read_unique")]

    def __str__(self) -> str:
        return self.reader


class DatasetEvaluation(models.Model):
    """A candidate ran on this version, whose records therefore stay for as long as the candidate does."""

    version = models.ForeignKey(DatasetVersion, models.PROTECT, related_name="evaluations")
    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="dataset_evaluations", db_index=False)
    is_certain = models.BooleanField(help_text="Otherwise it is one of the versions that the client may have held.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["candidate", "version"], name="dataset_evaluation_unique")]

    def __str__(self) -> str:
        return f"candidate {self.candidate_id} on dataset version {self.version_id}"
