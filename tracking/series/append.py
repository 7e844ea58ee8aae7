"""Stores the points of a call. The cost depends on the call alone, not on what the candidate has already."""

from collections.abc import Collection, Sequence

from database.statements import execute, insert, placeholders
from tracking.models import MetricSeries
from tracking.records import Metric, points_by_key
from tracking.series import rows, summaries
from tracking.series.frames import Frame
from tracking.series.points import Points, Summary, in_order

_INSERT = f"INSERT INTO tracking_metricframe (candidate_id, {', '.join(Frame._fields)})"
_VALUES = f"%s, {placeholders(Frame._fields)}"
_INSERT_IF_KEYS_ARE_KNOWN = f"""
    {_INSERT} SELECT {_VALUES} WHERE EXISTS (SELECT 1 FROM tracking_metricframe WHERE candidate_id = %s AND layout = %s)
"""
_NEW_SERIES = f"""
    INSERT INTO tracking_metricseries (candidate_id, key, count, {", ".join(Summary._fields)}) VALUES {{rows}}
    ON CONFLICT DO NOTHING RETURNING count
"""


def append(candidate_id: int, metrics: Sequence[Metric], frame: Frame) -> None:
    """Store a frame. `metrics` are its points, or at least each key's first. The caller holds the candidate's lock.

    Every key gets its series at once, so that SQL alone can tell which metrics a candidate has.
    """
    if execute(_INSERT_IF_KEYS_ARE_KNOWN, [candidate_id, *frame, candidate_id, frame.layout], prepare=True):
        return
    firsts = {metric.key: metric for metric in reversed(metrics)}
    created = insert(_NEW_SERIES, [_new_series(candidate_id, metric) for metric in firsts.values()])
    if sum(count for (count,) in created) < frame.size:
        execute(f"{_INSERT} VALUES ({_VALUES})", [candidate_id, *frame], prepare=True)


def has_all(candidate_id: int, metrics: Sequence[Metric]) -> bool:
    """Say whether the candidate has each of these points already. The caller holds its lock."""
    by_key = {key: in_order([Points.from_rows(own)]) for key, own in points_by_key(metrics).items()}
    latest = {key: (step, time) for _, key, _, time, step in summaries.latest([candidate_id])}
    if any(key not in latest or points.last()[:2] > latest[key] for key, points in by_key.items()):
        return False
    unfolded = rows.unfolded_points([candidate_id], by_key)
    series = rows.series_of([candidate_id], by_key)
    stored = rows.chunks_of(series)
    for each in series:
        missing = set(rows.not_in_chunks(each, by_key[each.key], stored[each.id]).rows())
        if (waiting := unfolded.get((candidate_id, each.key))) is not None:
            missing.difference_update(waiting.rows())
        if missing:
            return False
    return True


def drop_lone_points(candidate_id: int, keys: Collection[str]) -> None:
    """Delete those of these series that have just one point. The caller holds the candidate's lock."""
    waiting = rows.unfolded_points([candidate_id], keys)
    lone = [key for key in keys if (candidate_id, key) not in waiting]
    MetricSeries.objects.filter(candidate=candidate_id, key__in=lone, count=1).delete()


def _new_series(candidate_id: int, first: Metric) -> tuple[object, ...]:
    step, value = first.step or 0, first.value + 0.0
    if value != value:
        return candidate_id, first.key, 1, step, first.timestamp, 0.0, True, None, None, None, None
    count = int(rows.fits_in_row(value))
    return candidate_id, first.key, count, step, first.timestamp, value, False, value, step, value, step
