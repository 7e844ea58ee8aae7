"""Finds running candidates whose process has probably died."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from database.fields import Milliseconds, now_ms
from tracking.models import Candidate, Status
from tracking.nesting import descendants

NO_HEARTBEAT_AFTER = timedelta(minutes=5)
SILENT_AFTER = timedelta(hours=1)
"""For one with neither a heartbeat nor a pace. That is worth a label, but it is no ground for an alarm."""


def lost_heartbeat() -> Q:
    """Match the running candidates whose client sends heartbeats, and has stopped to."""
    since = timezone.now() - NO_HEARTBEAT_AFTER
    return Q(status=Status.RUNNING, heartbeat_at__isnull=False, last_activity_at__lt=since)


def find_dead(candidates: Iterable[Candidate]) -> set[int]:
    """Return the primary keys of the running candidates that have lost their heartbeat or their pace."""
    return _find(candidates, lost_heartbeat() | _lost_pace())


def find_silent(candidates: Iterable[Candidate]) -> set[int]:
    """Like `find_dead`, and also those with neither a heartbeat nor a pace that have long been quiet."""
    long_quiet = Q(pace__patience=None, last_activity_at__lt=timezone.now() - SILENT_AFTER)
    return _find(candidates, lost_heartbeat() | _lost_pace() | long_quiet)


def _lost_pace() -> Q:
    return Q(heartbeat_at=None, pace__patience__lt=(now_ms() - Milliseconds("last_activity_at")) / 1000.0)


def _find(candidates: Iterable[Candidate], condition: Q) -> set[int]:
    """Return the primary keys of the running candidates that meet the condition.

    A sweep's parent logs nothing while its trials run, so three generations below it speak for it.
    """
    now = timezone.now()
    running = (each for each in candidates if each.status == Status.RUNNING)
    # No rule waits less, so a page of live runs takes no query.
    if not (paused := [each.pk for each in running if each.last_activity_at < now - NO_HEARTBEAT_AFTER]):
        return set()
    if not (quiet := set(Candidate.objects.filter(condition, pk__in=paused).values_list("pk", flat=True))):
        return quiet
    # A quiet candidate may be the child of another, and still have spoken within the hour.
    below = [*quiet, *descendants(quiet, generations=3)]
    active = Candidate.objects.filter(pk__in=below, last_activity_at__gte=now - SILENT_AFTER)
    return quiet.difference(*active.values_list("parent", "parent__parent", "parent__parent__parent").distinct())
