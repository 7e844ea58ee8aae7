"""Moves points from frames into chunks, in transactions so short that logging hardly waits.

A frame is deleted only after all its points are in chunks. A fold that was cut short is simply done again.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from django.utils import timezone

from database.fields import sql_timestamp
from database.lists import among
from database.statements import batches, execute, fetch
from database.transactions import locked, write_transaction
from tracking.models import Candidate, Status
from tracking.series import frames, rows, store

# A running candidate is folded when it has so much. Each fold costs a few rows per key, and each read passes over the
# frames.
MAX_FRAMES, MAX_POINTS = 1000, 250_000
IDLE_AFTER = timedelta(minutes=5)
# What one transaction writes at most, unless a single series brings more.
MAX_SERIES_WRITTEN, MAX_BYTES_WRITTEN, MAX_FRAMES_DELETED = 100, 250_000, 100
_FOLDED_TOGETHER = 100

_DUE = """
    SELECT f.candidate_id
    FROM (SELECT candidate_id, count(*) AS frames, sum(size) AS points FROM tracking_metricframe GROUP BY 1) f
    CROSS JOIN tracking_candidate c
    WHERE c.id = f.candidate_id
      AND (frames >= %s OR points >= %s OR c.status <> %s OR c.deleted_at IS NOT NULL OR c.last_activity_at < %s)
    ORDER BY points DESC
"""


def due_candidates() -> list[int]:
    """Return the candidates that have gathered enough, or that have ended or fallen idle."""
    idle_since = sql_timestamp(timezone.now() - IDLE_AFTER)
    return [pk for (pk,) in fetch(_DUE, [MAX_FRAMES, MAX_POINTS, Status.RUNNING.value, idle_since])]


def fold_all() -> None:
    """Fold every frame, due or not."""
    while sum(fold(rows.candidates_with_frames())):
        pass


def fold(candidate_ids: Sequence[int]) -> Iterator[int]:
    """Fold the oldest frames of each candidate, a bounded share at a time, and yield how many frames each share had."""
    for some in batches(candidate_ids, _FOLDED_TOGETHER):
        condition, ids = among("candidate_id", some)
        found = fetch(f"SELECT candidate_id, id, size FROM tracking_metricframe WHERE {condition} ORDER BY 1, 2", [ids])
        share: dict[int, list[int]] = {}
        points = 0
        for candidate_id, pk, size in found:
            share.setdefault(candidate_id, []).append(pk)
            # Above the amount that is due, so that what came meanwhile does not make a small share of its own.
            if (points := points + max(size, MAX_POINTS // MAX_FRAMES // 4)) >= 2 * MAX_POINTS:
                yield _fold_frames(share)
                share, points = {}, 0
        if share:
            yield _fold_frames(share)


def _fold_frames(by_candidate: dict[int, list[int]]) -> int:
    points, readable = {}, {}
    for candidate_id, frame_ids in by_candidate.items():
        condition, ids = among("id", frame_ids)
        own = rows.readable_frames(fetch(f"SELECT id, data FROM tracking_metricframe WHERE {condition}", [ids]))
        points[candidate_id], readable[candidate_id] = frames.by_key(own.values()), list(own)
    series = rows.series_of(points, {key for own in points.values() for key in own})
    additions = [(each, new) for each in series if (new := points[each.candidate_id].pop(each.key, None))]
    # Points without a series are left over if their candidate has just been purged.
    done = [pk for candidate_id, left in points.items() if not left for pk in readable[candidate_id]]
    for changes in _transactions(store.plan(additions)):
        with write_transaction():
            owners = Candidate.objects.filter(pk__in={change.before.candidate_id for change in changes})
            list(locked(owners).order_by("pk").values_list("pk"))
            if not store.still_hold(changes):
                return 0
            store.apply(changes)
    for batch in batches(done, MAX_FRAMES_DELETED):
        condition, ids = among("id", batch)
        with write_transaction():
            execute(f"DELETE FROM tracking_metricframe WHERE {condition}", [ids])
    return len(done)


def _transactions(changes: Iterator[store.Change]) -> Iterator[list[store.Change]]:
    batch, size = [], 0
    for change in changes:
        batch.append(change)
        if (size := size + change.size) >= MAX_BYTES_WRITTEN or len(batch) >= MAX_SERIES_WRITTEN:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
