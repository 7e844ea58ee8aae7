"""Finds running candidates whose process has probably died."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from tracking.leaderboard.ranking import descendants
from tracking.models import Candidate, Status

SILENT_AFTER = timedelta(hours=1)
NO_HEARTBEAT_AFTER = timedelta(minutes=5)


def lost_heartbeat() -> Q:
    """Match the running candidates whose client sends heartbeats, and has stopped to."""
    since = timezone.now() - NO_HEARTBEAT_AFTER
    return Q(status=Status.RUNNING, heartbeat_at__isnull=False, last_activity_at__lt=since)


def has_lost_heartbeat(candidate: Candidate) -> bool:
    """Say of one candidate what `lost_heartbeat` has the database say."""
    is_quiet = candidate.last_activity_at < timezone.now() - NO_HEARTBEAT_AFTER
    return candidate.status == Status.RUNNING and is_quiet and candidate.heartbeat_at is not None


def find_silent(candidates: Iterable[Candidate]) -> set[int]:
    """Return the primary keys of the running candidates that have lost their heartbeat, or are long silent.

    A sweep's parent logs nothing while its trials run, so three generations below it speak for it.
    """
    since = timezone.now() - SILENT_AFTER
    quiet = {
        each.pk
        for each in candidates
        if (each.status == Status.RUNNING and each.last_activity_at < since) or has_lost_heartbeat(each)
    }
    if not quiet:
        return quiet
    active = Candidate.objects.filter(pk__in=descendants(quiet), last_activity_at__gte=since)
    return quiet.difference(*active.values_list("parent", "parent__parent", "parent__parent__parent").distinct())
