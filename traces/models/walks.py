"""One person's way through the traces of a list."""

from django.db import models
from django.utils import timezone

from database.fields import ByteOrderedText
from projects.models import Project, User
from protocol import limits


class Walk(models.Model):
    """The traces that a list had when its review began. Answers change the list, and must not change this."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    question = ByteOrderedText(max_length=limits.KEY, help_text="The name of the feedback that the keys give.")
    trace_ids = models.JSONField(help_text="Primary keys, in order. A trace may have been deleted since.")
    left_out = models.IntegerField(default=0, help_text="How many more the list had than a walk holds.")
    list_path = models.TextField(help_text="The list's address after /-/ml/, with its query string.")
    run_id = models.CharField(blank=True, help_text="The evaluation whose scores are corrected.")
    started_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.question} of {len(self.trace_ids)} traces"
