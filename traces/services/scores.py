"""Keeps a trace's scores in step with its feedback."""

from traces.models import Assessment, Score, Trace
from traces.scores.rule import Scored, scores_by_trace


def refresh(trace: Trace) -> None:
    """Work out a trace's scores again, and store those that changed. The caller holds its lock."""
    wanted = {score for _, score in scores_by_trace(Assessment.objects.filter(trace=trace))}
    stored = {Scored(*row): pk for pk, *row in Score.objects.filter(trace=trace).values_list("pk", *Scored._fields)}
    if outdated := [pk for score, pk in stored.items() if score not in wanted]:
        Score.objects.filter(pk__in=outdated).delete()
    Score.objects.bulk_create(Score(trace=trace, **score._asdict()) for score in wanted - stored.keys())
