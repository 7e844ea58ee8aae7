"""Looks at the running candidates: learns their pace, and notes those that have died or gone NaN."""

import math
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.db.models import Max, QuerySet
from django.utils import timezone

from database.statements import batches
from database.transactions import locked, write_transaction
from notifications.models import Topic
from tracking import silence
from tracking.leaderboard import metric_names
from tracking.models import Candidate, Experiment, Pace, RunEvent, Status
from tracking.sql import leaderboard as sql

WATCHED_FOR = timedelta(days=7)
# A pace is known after so many pauses. A silence then counts at some times the longest, but never before the least.
MIN_PAUSES, PAUSE_FACTOR, MIN_PATIENCE = 5, 3, timedelta(minutes=10)
# Their pauses count too, since a run's first validation comes without warning.
EARLIER_CANDIDATES, MAX_EARLIER_PAUSE = 20, timedelta(hours=1)
MAX_LOSSES, CANDIDATES_AT_ONCE = 20, 100


def running() -> QuerySet[Candidate]:
    """Return the running candidates of all projects, but not those that are long dead."""
    # By experiment, since that is what the index begins with.
    experiments, since = Experiment.objects.filter(deleted_at=None), timezone.now() - WATCHED_FOR
    return Candidate.objects.filter(
        experiment__in=experiments, deleted_at=None, status=Status.RUNNING, last_activity_at__gt=since
    )


def look(awake_since: datetime) -> None:
    """Look at each running candidate once. What came before `awake_since` may be the server's silence, not theirs."""
    for some in batches(sorted(running(), key=lambda each: each.experiment_id), CANDIDATES_AT_ONCE):
        note_nans(_learn_paces(some))
        _note_deaths(some, awake_since)


def note_nans(candidates: Collection[Candidate]) -> None:
    """Note, once for each candidate, that the latest value of a loss or an error is NaN."""
    known = set(RunEvent.objects.filter(candidate__in=candidates, topic=Topic.RUN_NAN).values_list("candidate"))
    found: dict[int, str] = {}
    for experiment_id in {each.experiment_id for each in candidates}:
        ids = [each.pk for each in candidates if each.experiment_id == experiment_id and (each.pk,) not in known]
        keys = metric_names.sort_by_relevance(sql.metric_keys(ids))[: metric_names.MAX_READ_NAMES] if ids else []
        losses = [key for key in keys if metric_names.is_result(key) and metric_names.direction_from_name(key) is False]
        for pk, key, value, step in sorted(sql.summaries(ids, losses[:MAX_LOSSES], "last")) if losses else ():
            if math.isnan(value):
                found.setdefault(pk, f"{key} is NaN at step {step}.")
    _note(Topic.RUN_NAN, found)


def forget_after_restore() -> None:
    """Keep a restored copy from telling of the original's runs, which all fall silent in it."""
    RunEvent.objects.filter(told_ms=None).delete()
    RunEvent.objects.bulk_create(RunEvent(candidate=each, topic=Topic.RUN_DIED, told_ms=0) for each in running())


def _learn_paces(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Update the paces of those that have logged since the last look, and return them."""
    paces, recent = Pace.objects.in_bulk([each.pk for each in candidates]), timezone.now() - silence.NO_HEARTBEAT_AFTER
    active = [each for each in candidates if each.last_activity_at > getattr(paces.get(each.pk), "active_at", recent)]
    usual = {pk: _longest_pause_in(pk) for pk in {each.experiment_id for each in active}}
    for each in active:
        if pace := paces.get(each.pk):
            pace.longest_pause = max(pace.longest_pause, (each.last_activity_at - pace.active_at).total_seconds())
            pace.active_at, pace.pauses = each.last_activity_at, pace.pauses + 1
            if pace.pauses >= MIN_PAUSES:
                longest = max(pace.longest_pause, usual[each.experiment_id])
                pace.patience = max(PAUSE_FACTOR * longest, MIN_PATIENCE.total_seconds())
        else:
            paces[each.pk] = Pace(candidate=each, active_at=each.last_activity_at)
    if active:
        with write_transaction():
            Pace.objects.bulk_create(
                [paces[pk] for pk in _still_there([each.pk for each in active])],
                update_conflicts=True,
                unique_fields=["candidate"],
                update_fields=["active_at", "pauses", "longest_pause", "patience"],
            )
    return active


def _longest_pause_in(experiment_id: int) -> float:
    newest = Candidate.objects.filter(experiment=experiment_id).order_by("-start_time", "eid")[:EARLIER_CANDIDATES]
    # Where there are heartbeats, a pause was an outage or a crash.
    paces = Pace.objects.filter(candidate__in=newest.values("pk"), candidate__heartbeat_at=None)
    found = paces.aggregate(longest=Max("longest_pause", default=0))
    return min(float(found["longest"]), MAX_EARLIER_PAUSE.total_seconds())


def _note_deaths(candidates: Sequence[Candidate], awake_since: datetime) -> None:
    if timezone.now() - awake_since < silence.NO_HEARTBEAT_AFTER or not (dead := silence.find_dead(candidates)):
        return
    events = RunEvent.objects.filter(topic=Topic.RUN_DIED, candidate__in=dead)
    noted = dict(events.values_list("candidate").annotate(Max("created_ms")))
    found = {
        each.pk: f"{'Its heartbeats stopped' if each.heartbeat_at else 'It logged steadily, and then stopped'} "
        f"at {each.last_activity_at:%H:%M} UTC on {each.last_activity_at:%-d %b}."
        for each in candidates
        if each.pk in dead and noted.get(each.pk, 0) < 1000 * each.last_activity_at.timestamp()
    }
    _note(Topic.RUN_DIED, found)


def _note(topic: Topic, details: dict[int, str]) -> None:
    if details:
        with write_transaction():
            RunEvent.objects.bulk_create(
                RunEvent(candidate_id=pk, topic=topic, detail=details[pk]) for pk in _still_there(details)
            )


def _still_there(ids: Collection[int]) -> list[int]:
    """Lock the candidates, and return those that have not been purged meanwhile."""
    return list(locked(Candidate.objects.filter(pk__in=list(ids))).order_by("pk").values_list("pk", flat=True))
