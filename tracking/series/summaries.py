"""The latest value, the extremes and the count of series, exact from the moment that a call is answered.

A series' row tells of its folded points. These functions add the frames to that in memory, so a read never writes.
"""

from collections.abc import Collection, Sequence

from django.db.models import QuerySet

from database.statements import batches, fetch, placeholders
from database.tables import snapshot
from tracking.models import Candidate, MetricSeries
from tracking.series import frames, rows
from tracking.series.points import Summary

VALUE_OR_NULL = "CASE WHEN NOT is_nan THEN value END AS number"


def latest(candidate_ids: Sequence[int]) -> list[tuple[int, str, float | None, int, int]]:
    """Return candidate, key, value (None for NaN), timestamp and step. SQLite's JSON would round to 15 digits."""
    unfolded = {pk: frames.latest(own) for pk, own in rows.frames_of(candidate_ids, latest_only=True)}
    sql = f"SELECT candidate_id, key, {VALUE_OR_NULL}, timestamp, step FROM tracking_metricseries"
    found = []
    for batch in batches(candidate_ids):
        among = f"WHERE candidate_id IN ({placeholders(batch)}) ORDER BY candidate_id, key"
        found += fetch(f"{sql} {among}", batch, prepare=len(batch) == 1)
    for at, (pk, key, value, time, step) in enumerate(found if unfolded else ()):
        if pk in unfolded and (point := unfolded[pk].get(key)) and point > (step, time, value or 0.0, value is None):
            found[at] = pk, key, None if point[3] else point[2], point[1], point[0]
    return found


def with_frames(candidates: QuerySet[Candidate]) -> list[int]:
    """Return the ids of those of the candidates whose series' rows may be behind."""
    waiting = rows.candidates_with_frames()
    return list(candidates.filter(pk__in=waiting).order_by().values_list("pk", flat=True)) if waiting else []


def unfolded_figures(
    candidate_ids: Collection[int], keys: Collection[str], which: str
) -> dict[tuple[int, str], tuple[float, int]]:
    """Return the `last`, `min` or `max` and its step, by candidate and key, for the series whose row may be behind.

    Call it before reading the rows, and let it override them.
    """
    unfolded = {
        (pk, key): Summary.of(points)
        for pk, own in rows.frames_of(candidate_ids, latest_only=which == "last")
        for key, points in frames.by_key(own, keys).items()
    }
    series = rows.series_of({pk for pk, _ in unfolded}, keys) if unfolded else []
    return {
        name: figure
        for each in series
        if (name := (each.candidate_id, each.key)) in unfolded
        and (figure := each.summary.merged(unfolded[name]).figure(which))
    }


def exact_series(candidate_ids: Collection[int]) -> list[MetricSeries]:
    """Return all series of these candidates as they will be once they are folded. They are not for saving."""
    with snapshot():
        unfolded = rows.unfolded_points(candidate_ids, None)
        series = rows.series_of(candidate_ids)
        behind = [(each, unfolded[name]) for each in series if (name := (each.candidate_id, each.key)) in unfolded]
        stored = rows.chunks_of([each for each, points in behind if points.steps[0] <= each.summary.step])
        exact = {
            each.id: each._replace(
                folded=each.folded + len(rows.not_in_chunks(each, points, stored.get(each.id, ()))),
                summary=each.summary.merged(Summary.of(points)),
            )
            for each, points in behind
        }
    return [
        MetricSeries(id=pk, candidate_id=candidate_id, key=key, count=count, **summary._asdict())
        for pk, candidate_id, key, count, _, summary in (exact.get(each.id, each) for each in series)
    ]
