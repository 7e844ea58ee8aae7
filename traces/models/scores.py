"""What a trace's feedback counts for. These rows are worked out from it, by `traces.scores.rule`."""

from django.db import models
from django.db.models import Q

from database.fields import ByteOrderedText
from protocol import limits
from traces.models.assessments import Assessment
from traces.models.traces import Trace
from traces.scores.rule import TEXT_CHARS, Outcome


class Score(models.Model):
    """The value of one name on one trace, in one evaluation or outside of any."""

    trace = models.ForeignKey(Trace, models.CASCADE, related_name="scores", db_index=False)
    name = ByteOrderedText(max_length=limits.KEY)
    run_id = ByteOrderedText(blank=True, help_text="The evaluation that it counts in.")
    outcome = models.CharField(max_length=10, choices=Outcome)
    value = models.FloatField(null=True, blank=True, help_text="A pass is 1, and a failure 0.")
    text = ByteOrderedText(max_length=TEXT_CHARS, blank=True, help_text="The start of a value that is only text.")
    # Both go with their trace, and a constraint would take an index.
    assessment = models.ForeignKey(
        Assessment, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False, help_text="Its source."
    )
    parts = models.IntegerField(default=1, help_text="Of how many spans or documents it is the mean.")
    is_corrected = models.BooleanField(default=False, help_text="It replaces a value that was given before.")
    is_current = models.BooleanField(default=True, help_text="It counts where no one evaluation is asked for.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trace", "name", "run_id"], name="score_unique")]
        indexes = [
            models.Index(
                fields=["name", "outcome", "value", "text", "trace"], condition=Q(is_current=True), name="score_search"
            ),
            models.Index(fields=["run_id", "trace"], name="score_of_evaluation"),
        ]

    def __str__(self) -> str:
        return self.name
