"""Reads the store's three tables.

A fold writes a point's chunk before it deletes its frame. So whoever reads the frames first misses no point, but may
see one twice.
"""

import logging
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from database.lists import among, key_condition
from database.statements import batches, fetch, placeholders
from tracking.records import Point
from tracking.series import chunks, frames
from tracking.series.formats import Damaged
from tracking.series.points import Block, Points, Summary, is_sorted, joined

logger = logging.getLogger("shortlist.series")

# Each candidate costs one look-up, however many frames it has.
_WITH_FRAMES = """
    WITH RECURSIVE found (id) AS (
        SELECT min(candidate_id) FROM tracking_metricframe
        UNION ALL
        SELECT (SELECT min(candidate_id) FROM tracking_metricframe WHERE candidate_id > found.id)
        FROM found WHERE id IS NOT NULL)
    SELECT id FROM found WHERE id IS NOT NULL
"""
# A frame that ends before another of its layout begins holds no key's latest point.
_LATEST_FRAMES = """
    SELECT f.candidate_id, f.id, f.data
    FROM (SELECT DISTINCT candidate_id, layout FROM tracking_metricframe WHERE {among}) l
    CROSS JOIN tracking_metricframe newest CROSS JOIN tracking_metricframe f
    WHERE newest.id = (
        SELECT id FROM tracking_metricframe WHERE candidate_id = l.candidate_id AND layout = l.layout
        ORDER BY last_step DESC, last_time DESC LIMIT 1)
      AND f.candidate_id = l.candidate_id AND f.layout = l.layout
      AND (f.last_step, f.last_time) >= (newest.first_step, newest.first_time)
"""
_SERIES = f"SELECT id, candidate_id, key, count, may_repeat_steps, may_go_back, {', '.join(Summary._fields)}"
_CHUNK = f"SELECT series_id, id, {', '.join(Block._fields)} FROM tracking_metricchunk"


class Series(NamedTuple):
    """A MetricSeries. It tells of the folded points alone."""

    id: int
    candidate_id: int
    key: str
    folded: int
    may_repeat_steps: bool
    may_go_back: bool
    summary: Summary

    @property
    def is_its_own_point(self) -> bool:
        """Whether this row is all that is stored, which spares most of a sweep's metrics a frame and a chunk."""
        return self.folded == 1 and fits_in_row(self.summary.number)

    def goes_back_with(self, points: Points) -> bool:
        """Say whether, with these points, a later one may have a lower step than an earlier one."""
        latest = self.summary
        is_after = not self.folded or (points.steps[0] >= latest.step and points.times[0] >= latest.timestamp)
        return not (is_after and is_sorted(points.times))


class ChunkRow(NamedTuple):
    """A chunk without its points. With None for an id, it stands for the one point that a series' own row holds."""

    id: int | None
    whole: Block


def candidates_with_frames() -> list[int]:
    """Return the ids of all candidates that have unfolded points. They are few: mostly those that are running."""
    return [pk for (pk,) in fetch(_WITH_FRAMES, prepare=True)]


def count_unfolded_points() -> int:
    return int(fetch("SELECT coalesce(sum(size), 0) FROM tracking_metricframe")[0][0])


def has_frames(candidate_id: int) -> bool:
    return bool(
        fetch("SELECT 1 FROM tracking_metricframe WHERE candidate_id = %s LIMIT 1", [candidate_id], prepare=True)
    )


def frames_of(
    candidate_ids: Collection[int], *, latest_only: bool = False
) -> Iterator[tuple[int, Collection[frames.Content]]]:
    """Yield each of these candidates that has frames, with its frames.

    With `latest_only`, those that cannot hold the latest point of a key may be left out.
    """
    if len(candidate_ids) > 1:
        candidate_ids = set(candidates_with_frames()).intersection(candidate_ids)
    every = "SELECT candidate_id, id, data FROM tracking_metricframe WHERE {among}"
    for batch in batches(sorted(candidate_ids), 100 if latest_only else 1):
        sql = (_LATEST_FRAMES if latest_only else every).format(among=f"candidate_id IN ({placeholders(batch)})")
        found = defaultdict(list)
        for candidate_id, pk, data in fetch(sql, batch, prepare=len(batch) == 1):
            found[candidate_id].append((pk, data))
        for candidate_id, own in found.items():
            yield candidate_id, readable_frames(own).values()


def newest_frames(candidate_ids: Collection[int]) -> Iterator[tuple[int, frames.Content]]:
    """Yield, with its candidate, the frame of each layout that came last."""
    of_ids, ids = among("candidate_id", candidate_ids)
    newest = f"SELECT max(id) FROM tracking_metricframe WHERE {of_ids} GROUP BY candidate_id, layout"
    for candidate_id, pk, data in fetch(
        f"SELECT candidate_id, id, data FROM tracking_metricframe WHERE id IN ({newest})", [ids]
    ):
        yield from ((candidate_id, frame) for frame in readable_frames([(pk, data)]).values())


def unfolded_points(candidate_ids: Collection[int], keys: Collection[str] | None) -> dict[tuple[int, str], Points]:
    """Return the points in frames, by candidate and key. Some of them may be in chunks too."""
    return {
        (pk, key): points for pk, own in frames_of(candidate_ids) for key, points in frames.by_key(own, keys).items()
    }


def readable_frames(stored: Iterable[tuple[int, bytes]]) -> dict[int, frames.Content]:
    """Decode frames, by id. Nobody knows which keys a damaged one held, so it is logged and passed over."""
    decoded = {}
    for pk, data in sorted(stored):
        try:
            decoded[pk] = frames.decode(data)
        except Damaged:
            _log_damage("frame", pk)
    return decoded


def series_of(candidate_ids: Collection[int], keys: Collection[str] | None = None) -> list[Series]:
    condition, ids = among("candidate_id", candidate_ids)
    if keys is None:
        return series_where(condition, [ids])
    of_keys, key_list = key_condition("key", keys)
    return series_where(f"{condition} AND {of_keys}", [ids, *key_list])


def series_where(condition: str, params: Sequence[Any]) -> list[Series]:
    rows = fetch(f"{_SERIES} FROM tracking_metricseries WHERE {condition}", params)
    return [Series._make((*row[:6], Summary._make(row[6:]))) for row in rows]


def chunks_of(series: Sequence[Series], condition: str = "TRUE") -> dict[int, list[ChunkRow]]:
    """Return, by series, the chunks that meet a condition. The point in a series' own row is always among them."""
    found: dict[int, list[ChunkRow]] = {each.id: [] for each in series}
    if stored := [each.id for each in series if each.folded and not each.is_its_own_point]:
        of_series, ids = among("series_id", stored)
        for row in fetch(f"{_CHUNK} WHERE {of_series} AND {condition}", [ids]):
            found[row[0]].append(ChunkRow(row[1], Block._make(row[2:])))
    for each in series:
        if each.is_its_own_point:
            found[each.id].append(ChunkRow(None, Block.of(own_point(each))))
    return found


def fits_in_row(value: float) -> bool:
    """Say whether a series' row keeps the value bit for bit. It loses the sign of a zero."""
    return value != 0


def own_point(series: Series) -> Points:
    step, timestamp, value, is_nan = series.summary[:4]
    return Points.from_rows([(step, timestamp, value, is_nan)])


def chunk_column(column: str, chunk_ids: Iterable[int | None]) -> dict[int | None, bytes]:
    """Return the `data` or the `blocks` of chunks, by id."""
    if not (wanted := [pk for pk in chunk_ids if pk]):
        return {}
    condition, ids = among("id", wanted)
    return dict(fetch(f"SELECT id, {column} FROM tracking_metricchunk WHERE {condition}", [ids], prepare=True))


def points_of(series: Series, some: Sequence[ChunkRow]) -> Iterator[Points]:
    """Yield each chunk's points. Outside a snapshot, only a full chunk is sure to be still there."""
    for batch in batches(some, 16):
        data = chunk_column("data", [chunk.id for chunk in batch])
        for chunk in batch:
            yield chunks.decode(data.get(chunk.id, b"")) if chunk.id else own_point(series)


def not_in_chunks(series: Series, points: Points, stored: Sequence[ChunkRow]) -> Points:
    """Return those of the points, which are in order, that none of the chunks holds. A damaged chunk holds none."""
    repeated: set[Point] = set()
    for chunk in stored:
        whole = chunk.whole
        near = points[bisect_left(points.steps, whole.first_step) : bisect_right(points.steps, whole.last_step)]
        may_hold_some = any(whole.first_time <= time <= whole.last_time for time in near.times)
        if may_hold_some and (held := readable_points(series, chunk)):
            repeated |= set(near.rows()).intersection(held.rows())
    if not repeated:
        return points
    # Mostly it is the series' first point alone, so the rest is not taken apart.
    end = bisect_right(points.steps, max(repeated)[0])
    return joined([Points.from_rows([row for row in points[:end].rows() if row not in repeated]), points[end:]])


def readable_points(series: Series, chunk: ChunkRow) -> Points | None:
    """Return a chunk's points, or None if it is damaged."""
    return readable_chunk(chunk.id, chunk_column("data", [chunk.id])[chunk.id]) if chunk.id else own_point(series)


def readable_chunk(pk: int, data: bytes) -> Points | None:
    try:
        return chunks.decode(data)
    except Damaged:
        _log_damage("chunk", pk)
        return None


@lru_cache(1000)
def _log_damage(kind: str, pk: int) -> None:
    logger.error("The metric %s %s is damaged. `shortlist verify` says whose it is.", kind, pk)
