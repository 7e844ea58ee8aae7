"""The latest value, the extremes and the count of series, exact from the moment that a call is answered.

A series' row tells of its folded points. These functions add the frames to that in memory, so a read never writes.
The API tells of all points, as MLflow's does. What the pages show *counts* only the attempt that went on.
"""

from collections.abc import Collection, Mapping, Sequence

from django.db.models import QuerySet

from database.statements import batches, fetch, placeholders
from database.tables import snapshot
from tracking.models import Candidate, MetricSeries
from tracking.series import frames, rows
from tracking.series.attempts import Resumed, resumed
from tracking.series.points import Points, Summary
from tracking.series.rows import Series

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


def going_back(keys: Collection[str]) -> set[int]:
    """Return the candidates, of any project, whose folded points of these metrics may hold an abandoned attempt."""
    sql = "SELECT candidate_id FROM tracking_metricseries WHERE may_go_back AND key IN ({})"
    return {pk for batch in batches(list(keys)) for (pk,) in fetch(sql.format(placeholders(batch)), batch)}


def counting_figures(
    candidate_ids: Collection[int], keys: Collection[str], which: str
) -> dict[tuple[int, str], tuple[float, int] | None]:
    """Return `unfolded_figures`, with those of the attempt that went on. None stands for extremes that it lacks."""
    found: dict[tuple[int, str], tuple[float, int] | None] = {**unfolded_figures(candidate_ids, keys, which)}
    suspects = {pk for pk, _ in found}
    if which == "last" and suspects:
        # The last value is another only while the points that come are behind the highest step.
        suspects = {
            pk
            for pk, frame in rows.newest_frames(suspects)
            for key, points in frames.by_key([frame], keys).items()
            if (figure := found.get((pk, key))) and points.steps[0] < figure[1]
        }
    if suspects := suspects | going_back(keys).intersection(candidate_ids):
        with snapshot():
            unfolded = rows.unfolded_points(suspects, keys)
            for each, own in resumed_among(rows.series_of(suspects, keys), unfolded).items():
                found[each.candidate_id, each.key] = own.summary.figure(which)
    return found


def resumed_among(series: Sequence[Series], unfolded: Mapping[tuple[int, str], Points]) -> dict[Series, Resumed]:
    """Return those of the series that were rewound. Call it in the snapshot in which they were read."""
    suspects = [
        (each, points)
        for each in series
        if ((points := unfolded.get((each.candidate_id, each.key))) and each.goes_back_with(points)) or each.may_go_back
    ]
    stored = rows.chunks_of([each for each, _ in suspects])
    return {each: own for each, points in suspects if (own := resumed(each, stored[each.id], points))}


def exact_series(candidate_ids: Collection[int], keys: Collection[str] | None = None) -> list[MetricSeries]:
    """Return the series of these candidates with the figures that count. They are not for saving."""
    with snapshot():
        unfolded = rows.unfolded_points(candidate_ids, keys)
        series = rows.series_of(candidate_ids, keys)
        behind = [(each, unfolded[name]) for each in series if (name := (each.candidate_id, each.key)) in unfolded]
        stored = rows.chunks_of([each for each, points in behind if points.steps[0] <= each.summary.step])
        exact = {
            each.id: each._replace(
                folded=each.folded + len(rows.not_in_chunks(each, points, stored.get(each.id, ()))),
                summary=each.summary.merged(Summary.of(points)),
            )
            for each, points in behind
        }
        for each, own in resumed_among(series, unfolded).items():
            exact[each.id] = exact.get(each.id, each)._replace(summary=own.summary)
    return [
        MetricSeries(id=own.id, candidate_id=own.candidate_id, key=own.key, count=own.folded, **own.summary._asdict())
        for own in (exact.get(each.id, each) for each in series)
    ]
