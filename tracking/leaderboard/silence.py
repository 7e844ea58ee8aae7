"""Finds running candidates whose process has probably died."""

from collections.abc import Collection, Iterable
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from tracking.leaderboard.ranking import descendants
from tracking.models import Candidate, Pace, Status

NO_HEARTBEAT_AFTER = timedelta(minutes=5)
SILENT_AFTER = timedelta(hours=1)
"""For one with neither a heartbeat nor a pace. That is worth a label, but it is no ground for an alarm."""


def lost_heartbeat() -> Q:
    """Match the running candidates whose client sends heartbeats, and has stopped to."""
    since = timezone.now() - NO_HEARTBEAT_AFTER
    return Q(status=Status.RUNNING, heartbeat_at__isnull=False, last_activity_at__lt=since)


def has_lost_heartbeat(candidate: Candidate) -> bool:
    """Say of one candidate what `lost_heartbeat` has the database say."""
    is_quiet = candidate.last_activity_at < timezone.now() - NO_HEARTBEAT_AFTER
    return candidate.status == Status.RUNNING and is_quiet and candidate.heartbeat_at is not None


def find_silent(candidates: Iterable[Candidate]) -> set[int]:
    """Return the primary keys of the running candidates that have logged nothing for longer than they should.

    A sweep's parent logs nothing while its trials run, so three generations below it speak for it.
    """
    now = timezone.now()
    running = (each for each in candidates if each.status == Status.RUNNING)
    if not (paused := [each for each in running if each.last_activity_at < now - NO_HEARTBEAT_AFTER]):
        return set()
    patience = known_patience(paused)
    quiet = {each.pk for each in paused if each.last_activity_at < now - patience.get(each.pk, SILENT_AFTER)}
    if not quiet:
        return quiet
    active = Candidate.objects.filter(pk__in=descendants(quiet), last_activity_at__gte=now - SILENT_AFTER)
    return quiet.difference(*active.values_list("parent", "parent__parent", "parent__parent__parent").distinct())


def known_patience(candidates: Collection[Candidate]) -> dict[int, timedelta]:
    """Return, for those with a heartbeat or a pace, the silence after which they count as dead."""
    paces = Pace.objects.filter(pk__in=[each.pk for each in candidates]).values_list("pk", "patience")
    found = {pk: timedelta(seconds=seconds) for pk, seconds in paces if seconds}
    return found | {each.pk: NO_HEARTBEAT_AFTER for each in candidates if each.heartbeat_at}
