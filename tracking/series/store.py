"""Puts points into chunks: a fold's, an import's, or those of release 0.1.0.

The work is planned without a lock. A plan holds while its series' count is the same, since every change raises that.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from database.lists import among
from database.statements import batches, execute, fetch, insert
from database.tables import snapshot
from tracking.records import Point
from tracking.series import chunks, rows
from tracking.series.chunks import BLOCK_POINTS, FULL_POINTS, Chunk
from tracking.series.points import Block, Points, Summary, in_order, is_rising
from tracking.series.rows import ChunkRow, Series

SERIES_PER_PLAN = 100

_COLUMNS = ["count", "may_repeat_steps", "may_go_back", *Summary._fields]
_UPSERT_SERIES = f"""
    INSERT INTO tracking_metricseries (candidate_id, key, {", ".join(_COLUMNS)}) VALUES {{rows}}
    ON CONFLICT (candidate_id, key) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)}
"""
_INSERT_CHUNKS = (
    f"INSERT INTO tracking_metricchunk (series_id, {', '.join(Block._fields)}, blocks, data) VALUES {{rows}}"
)


class Change(NamedTuple):
    """What some new points do to one series."""

    before: Series
    added: int
    may_repeat_steps: bool
    may_go_back: bool
    summary: Summary
    replaced: list[int]
    written: list[Chunk]

    @property
    def size(self) -> int:
        """The bytes that it writes, roughly."""
        return sum([len(chunk.data) for chunk in self.written])


def store_points(candidate_id: int, by_key: Mapping[str, list[Point]]) -> int:
    """Store points as chunks at once, and return how many were new. The caller holds the candidate's lock."""
    return store_columns(candidate_id, {key: Points.from_rows(points) for key, points in by_key.items()})


def store_columns(candidate_id: int, by_key: Mapping[str, Points]) -> int:
    """Like `store_points`, for points that are columns already. They may be in any order."""
    ordered = {key: in_order([points]) for key, points in by_key.items()}
    known = {each.key for each in rows.series_of([candidate_id], ordered)}
    insert(
        _UPSERT_SERIES,
        [(candidate_id, k, 0, False, False, *Summary.of(ordered[k][:1])) for k in ordered if k not in known],
    )
    changes = list(plan([(each, ordered[each.key]) for each in rows.series_of([candidate_id], ordered)]))
    apply(changes)
    return sum(change.added for change in changes)


def plan(additions: Sequence[tuple[Series, Points]]) -> Iterator[Change]:
    """Yield a change for each series that lacks some of its points, which are in order."""
    for batch in batches(additions, SERIES_PER_PLAN):
        with snapshot():
            late = rows.chunks_of([series for series, points in batch if points.steps[0] <= series.summary.step])
            small = rows.chunks_of([series for series, _ in batch], f"size < {FULL_POINTS}")
            new = [
                (series, fresh, _to_merge(small[series.id], len(fresh)))
                for series, points in batch
                if (fresh := rows.not_in_chunks(series, points, late.get(series.id, ())))
            ]
            data = rows.chunk_column("data", [chunk.id for _, _, merged in new for chunk in merged])
        for series, fresh, merged in new:
            yield _change(series, fresh, merged, data)


def still_hold(changes: Sequence[Change]) -> bool:
    """Say whether the series are as they were planned with. The caller holds their candidates' locks."""
    condition, ids = among("id", [change.before.id for change in changes])
    counts: dict[int, int] = dict(fetch(f"SELECT id, count FROM tracking_metricseries WHERE {condition}", [ids]))
    return all(counts.get(change.before.id) == change.before.folded for change in changes)


def apply(changes: Sequence[Change]) -> None:
    """Write changes that still hold. The caller holds their candidates' locks."""
    if replaced := [pk for change in changes for pk in change.replaced]:
        condition, ids = among("id", replaced)
        execute(f"DELETE FROM tracking_metricchunk WHERE {condition}", [ids])
    insert(
        _INSERT_CHUNKS,
        [(each.before.id, *chunk.whole, chunk.blocks, chunk.data) for each in changes for chunk in each.written],
    )
    insert(
        _UPSERT_SERIES,
        [
            (series.candidate_id, series.key, series.folded + added, may_repeat_steps, may_go_back, *summary)
            for series, added, may_repeat_steps, may_go_back, summary, _, _ in changes
        ],
    )


def _to_merge(small: list[ChunkRow], new_points: int) -> list[ChunkRow]:
    """Choose the chunks that are not much larger than what joins them, so that a point is seldom rewritten."""
    merged = []
    for chunk in sorted(small, key=lambda chunk: chunk.whole.size):
        if chunk.whole.size > max(2 * new_points, BLOCK_POINTS):
            break
        merged.append(chunk)
        new_points += chunk.whole.size
    return sorted(merged, key=lambda chunk: chunk.whole)


def _change(series: Series, fresh: Points, merged: list[ChunkRow], data: Mapping[int | None, bytes]) -> Change:
    summary, may_repeat_steps = Summary.of(fresh), not is_rising(fresh.steps)
    if series.folded:
        summary = series.summary.merged(summary)
        may_repeat_steps |= series.may_repeat_steps or fresh.steps[0] <= series.summary.step
    elif len(fresh) == 1 and rows.fits_in_row(summary.number):
        return Change(series, 1, False, False, summary, [], [])
    parts, replaced = [], []
    for chunk in merged:
        if chunk.id is None:
            parts.append(rows.own_point(series))
        elif points := rows.readable_chunk(chunk.id, data[chunk.id]):
            parts.append(points)
            replaced.append(chunk.id)
    written = list(chunks.encode_all(in_order([*parts, fresh])))
    may_go_back = bool(series.may_go_back) or series.goes_back_with(fresh)
    return Change(series, len(fresh), may_repeat_steps, may_go_back, summary, replaced, written)
