"""Finds running candidates whose process has probably died."""

from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from tracking.leaderboard.ranking import descendants
from tracking.models import Candidate, Status

SILENT_AFTER = timedelta(hours=1)


def find_silent(candidates: Iterable[Candidate]) -> set[int]:
    """Return the primary keys of the running candidates that have logged nothing for SILENT_AFTER.

    A sweep's parent logs nothing while its trials run, so three generations below it speak for it.
    """
    since = timezone.now() - SILENT_AFTER
    quiet = {each.pk for each in candidates if each.status == Status.RUNNING and each.last_activity_at < since}
    if not quiet:
        return quiet
    active = Candidate.objects.filter(pk__in=descendants(quiet), last_activity_at__gte=since)
    return quiet.difference(*active.values_list("parent", "parent__parent", "parent__parent__parent").distinct())
