"""What the list of experiments says of each: how many candidates it has, and which of them leads."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max

from tracking.leaderboard.objectives import Objective
from tracking.leaderboard.ranking import rank_first
from tracking.leaderboard.verdicts import FAILED_STATUSES
from tracking.models import Candidate, Experiment, Status
from tracking.series.rows import candidates_with_frames
from tracking.series.summaries import going_back
from tracking.sql import leaderboard as sql


@dataclass(slots=True)
class Activity:
    total: int = 0
    running: int = 0
    failed: int = 0
    last_at: datetime | None = None


def activity_of(experiment_ids: Collection[int]) -> dict[int, Activity]:
    """Count each experiment's active candidates, in one pass over an index."""
    found = {pk: Activity() for pk in experiment_ids}
    active = Candidate.objects.filter(experiment__in=list(found), deleted_at=None)
    groups = active.values_list("experiment", "deleted_at", "status").annotate(
        count=Count("*"), last=Max("last_activity_at")
    )
    for pk, _, status, count, last_at in groups:
        own = found[pk]
        own.total += count
        own.running += count * (status == Status.RUNNING)
        own.failed += count * (status == Status.FAILED)
        own.last_at = max(own.last_at or last_at, last_at)
    return found


def leaders(objectives: Mapping[Experiment, Objective], totals: Mapping[int, int]) -> dict[int, tuple[int, float]]:
    """Return, by experiment, the first candidate of its leaderboard and its score. One with no winner is left out."""
    directed = {each: objective for each, objective in objectives.items() if objective.maximize is not None}
    unsettled = going_back({objective.metric for objective in directed.values()}).union(candidates_with_frames())
    logging = Candidate.objects.filter(pk__in=unsettled).values_list("experiment", flat=True)
    intricate = {*logging, *sql.with_unlike_data([each.pk for each in directed])}
    plain, found = {}, {}
    for each, objective in directed.items():
        if each.pk not in intricate and totals[each.pk] <= sql.MANY_CANDIDATES:
            plain[each.pk] = (objective.metric, objective.summary, bool(objective.maximize))
            continue
        standings = rank_first(each, each.candidates.filter(deleted_at=None), totals[each.pk], objective, 1).standings
        if standings.contenders and not standings.obstacle:
            found[each.pk] = standings.contenders[0], standings.values[standings.contenders[0]]
    # One statement does for all the others.
    return found | sql.leaders(plain, sorted(FAILED_STATUSES))
