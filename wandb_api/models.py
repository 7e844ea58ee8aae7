"""What the protocol must remember, and only its client asks for. Everything that people see is in the other apps.

JSON is kept as text, since the client's has NaN, and escapes that PostgreSQL refuses.
"""

from django.db import models

from database.fields import ByteOrderedText
from projects.models import Project
from protocol import limits
from tracking.models import Artifact, Candidate


class Run(models.Model):
    """The client's side of a candidate. It is written only under the candidate's lock."""

    candidate = models.OneToOneField(Candidate, models.CASCADE, primary_key=True, related_name="wandb_run")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = ByteOrderedText("run id", max_length=limits.WANDB_RUN_ID)
    entity = models.CharField(blank=True)
    experiment_name = ByteOrderedText(help_text="The one that its client goes on using after a rename or a move.")
    config = models.TextField(default="{}")
    first_params = models.CharField(blank=True, help_text="A hash of those that it was started with.")
    summary = models.TextField(default="{}")
    results = models.TextField(default="{}", help_text="The metrics that came from the summary alone.")
    last_event = models.TextField(default="{}", help_text="The latest of each system figure.")
    history_lines = models.BigIntegerField(default=0)
    event_lines = models.BigIntegerField(default=0)
    console_lines = models.BigIntegerField(default=0)
    last_step = models.BigIntegerField(default=-1)
    last_time = models.BigIntegerField(default=0, help_text="Of its latest line, in milliseconds.")
    origins = models.JSONField(default=list, help_text="From which time on its runtime counts from which other.")
    upload_count = models.BigIntegerField(default=0, help_text="How often it has asked for addresses to upload to.")

    class Meta:
        indexes = [models.Index(fields=["project", "name"], name="wandb_run_by_name")]

    def __str__(self) -> str:
        return self.name


class Writer(models.Model):
    """One of several processes that share a run. Each counts its own lines."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="writers", db_index=False)
    client_id = ByteOrderedText(max_length=limits.KEY)
    history_lines = models.BigIntegerField(default=0)
    console_lines = models.BigIntegerField(default=0)
    console_places = models.JSONField(default=list, help_text="Where its latest lines stand among those of all.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "client_id"], name="wandb_writer_unique")]

    def __str__(self) -> str:
        return self.client_id


class OtherValues(models.Model):
    """Those values of a step that no metric, text or histogram gives back, such as lists and what describes a file."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="other_values", db_index=False)
    step = models.BigIntegerField()
    timestamp = models.BigIntegerField()
    values = models.TextField()

    class Meta:
        verbose_name_plural = "other values"
        constraints = [models.UniqueConstraint(fields=["run", "step", "timestamp"], name="wandb_other_values_unique")]

    def __str__(self) -> str:
        return f"step {self.step}"


class Upload(models.Model):
    """The newest address through which a run's file has arrived. It, and each older one, changes nothing more."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="uploads", db_index=False)
    path = ByteOrderedText(max_length=limits.PATH_BYTES)
    number = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "path"], name="wandb_upload_unique")]

    def __str__(self) -> str:
        return self.path


class ClientId(models.Model):
    """What a client called an artifact before it knew the server's id."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = ByteOrderedText(max_length=limits.KEY)
    artifact = models.ForeignKey(Artifact, models.CASCADE, related_name="client_ids")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="wandb_client_id_unique")]

    def __str__(self) -> str:
        return self.name
