"""Reads all points of a series in MLflow's order, by time, then step, then value, holding few of them at once."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from operator import le

from database.connections import release_connection
from database.statements import batches
from database.tables import snapshot
from tracking.records import Point
from tracking.series import rows
from tracking.series.chunks import FULL_POINTS, MAX_POINTS
from tracking.series.points import Block, Moment, Points
from tracking.series.rows import ChunkRow, Series

TimedPoint = tuple[int, int, float, bool]
"""A Point with its time first."""


def history(project_id: int, run_id: str, key: str, after: Point | None = None) -> Iterator[Points]:
    """Yield, in pieces, the points behind `after` that the series has when the first piece is asked for.

    No transaction or pooled connection is held between two pieces.
    """
    start = after and (after[1], after[0], after[2], after[3])
    owner = "(SELECT id FROM tracking_candidate WHERE project_id = %s AND eid = %s)"
    with snapshot():
        if not (found := rows.series_where(f"candidate_id = {owner} AND key = %s", [project_id, run_id, key])):
            return
        [series] = found
        reaches_start = f"(last_time, last_step) >= ({start[0]:d}, {start[1]:d})" if start else "TRUE"
        stored = rows.chunks_of(found, reaches_start)[series.id]
        # A fold may replace these, so they are read now.
        small = [chunk for chunk in stored if chunk.whole.size < FULL_POINTS]
        loose = list(rows.points_of(series, small))
        for points in rows.unfolded_points([series.candidate_id], [key]).values():
            loose += [points[at : at + MAX_POINTS] for at in range(0, len(points), MAX_POINTS)]
    full = [chunk for chunk in stored if chunk.whole.size >= FULL_POINTS]
    yield from _by_time(_sources(series, full, loose), start)


def _sources(series: Series, full: list[ChunkRow], loose: list[Points]) -> Iterator[tuple[Points, Moment | None]]:
    """Yield pieces by their earliest moment, each with the moment before which no later piece has a point."""
    every: list[tuple[Moment, ChunkRow | Points]] = [(_earliest(chunk.whole), chunk) for chunk in full]
    every += [((min(points.times), points.steps[0]), points) for points in loose]
    every.sort(key=lambda source: source[0])
    bounds = iter([*(moment for moment, _ in every[1:]), None])
    for batch in batches([source for _, source in every], 16):
        decoded = iter(list(rows.points_of(series, [source for source in batch if isinstance(source, ChunkRow)])))
        release_connection()
        for source in batch:
            yield next(decoded) if isinstance(source, ChunkRow) else source, next(bounds)


def _by_time(sources: Iterable[tuple[Points, Moment | None]], start: TimedPoint | None) -> Iterator[Points]:
    waiting: list[TimedPoint] = []
    sorted_size = 0
    for points, bound in sources:
        times = points.times.tolist()
        is_apart = not waiting and (bound is None or (times[-1], points.steps[-1]) < bound)
        if is_apart and (start is None or (times[0], points.steps[0]) > start[:2]) and all(map(le, times, times[1:])):
            yield points
            continue
        waiting += [(time, step, value, is_nan) for step, time, value, is_nan in points.rows()]
        # Where many pieces overlap, sorting after each would take quadratic time.
        if bound is None or len(waiting) >= 1.25 * sorted_size:
            waiting = sorted(dict.fromkeys(waiting))
            ready = len(waiting) if bound is None else bisect_left(waiting, bound)
            for batch in batches(waiting[bisect_right(waiting, start) if start else 0 : ready], MAX_POINTS):
                yield Points.from_rows([(step, time, value, is_nan) for time, step, value, is_nan in batch])
            del waiting[:ready]
            sorted_size = len(waiting)


def _earliest(block: Block) -> Moment:
    return block.first_time, block.first_step
