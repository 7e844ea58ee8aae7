"""Reduces series to what a chart can show: a bucket for each pixel or two, with true figures of all its points.

Buckets are a power of two wide and begin at multiples of that, as chunks and their blocks do. So a wide bucket adds up
stored figures, and only a narrow one needs points.
"""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from database.tables import snapshot
from tracking.series import chunks, rows
from tracking.series.formats import Damaged
from tracking.series.points import Block, Points, combined_figures, finite_figures
from tracking.series.rows import ChunkRow, Series


class Window(NamedTuple):
    """What a zoomed chart shows: steps, or milliseconds since each series began."""

    low: int
    high: int


class Bucket(NamedTuple):
    """Some neighbouring points: their first and last place on the axis, and the figures of a Block."""

    first: int
    last: int
    size: int
    non_finite: int
    mean: float
    minimum: float
    maximum: float


@dataclass(frozen=True, slots=True)
class Sample:
    by_time: bool
    width: int
    """That of a bucket within the window."""
    curves: dict[int, list[Bucket]]
    """By candidate. Outside the window, buckets grow with their distance: smoothing needs what came before."""
    damaged: list[int]
    """The candidates that have no curve, since their points cannot be read."""


@dataclass(slots=True)
class _Source:
    series: Series
    stored: list[ChunkRow]
    unfolded: Points | None
    whole: Block


@dataclass(frozen=True, slots=True)
class _Grid:
    by_time: bool
    shift: int
    low: int
    high: int

    def bucket_at(self, place: int) -> tuple[int, int]:
        """Return the first place of the bucket, and that of the next one."""
        shift = self.shift
        if not self.low <= place <= self.high:
            while self._is_far(place >> shift + 1 << shift + 1, 2 << shift):
                shift += 1
        return place >> shift << shift, (place >> shift) + 1 << shift

    def _is_far(self, first: int, width: int) -> bool:
        """Say whether a bucket lies so far from the window that it may be this wide."""
        return self.low - first > 9 * width or first - self.high > width


def sample(candidate_ids: Collection[int], key: str, *, by_time: bool, window: Window | None, buckets: int) -> Sample:
    """Return each candidate's curve, with at most so many buckets in the window, or in all.

    Series that were logged without steps are given by time.
    """
    with snapshot():
        sources = _sources(candidate_ids, key)
        wholes = [source.whole for source in sources]
        if not window and all(whole.first_step == whole.last_step for whole in wholes):
            by_time |= any(whole.size > 1 for whole in wholes)
        ranges = [_range(whole, by_time, whole.first_time) for whole in wholes] or [(0, 0)]
        low, high = window or (min(first for first, _ in ranges), max(last for _, last in ranges))
        grid = _Grid(by_time, (max(high - low, 0) // buckets).bit_length(), low, high)
        curves, damaged = {}, []
        for source in sources:
            try:
                curves[source.series.candidate_id] = _curve(source, grid)
            except Damaged:
                damaged.append(source.series.candidate_id)
    return Sample(by_time, 1 << grid.shift, curves, damaged)


def _sources(candidate_ids: Collection[int], key: str) -> list[_Source]:
    unfolded = rows.unfolded_points(candidate_ids, [key])
    series = rows.series_of(candidate_ids, [key])
    stored, sources = rows.chunks_of(series), []
    for each in series:
        blocks = [chunk.whole for chunk in stored[each.id]]
        if (points := unfolded.get((each.candidate_id, key))) and points.steps[0] <= each.summary.step:
            points = rows.not_in_chunks(each, points, stored[each.id])
        if blocks := [*blocks, Block.of(points)] if points else blocks:
            sources.append(_Source(each, stored[each.id], points, Block.spanning(blocks)))
    return sources


def _curve(source: _Source, grid: _Grid) -> list[Bucket]:
    began = source.whole.first_time
    parts: defaultdict[int, list[Bucket]] = defaultdict(list)

    def add_whole(blocks: Sequence[Block]) -> bool:
        """Add the blocks, if each belongs into one bucket."""
        placed = []
        for block in blocks:
            first, last = _range(block, grid.by_time, began)
            start, end = grid.bucket_at((first + last) // 2)
            # No block begins at a round time. One of half a bucket's length is off by less than a pixel.
            if not ((start <= first and last < end) or (grid.by_time and 2 * (last - first) <= end - start)):
                return False
            placed.append((start, Bucket(first, last, *block[4:])))
        for start, bucket in placed:
            parts[start].append(bucket)
        return bool(placed)

    rest = [chunk for chunk in source.stored if not add_whole([chunk.whole])]
    blocks = rows.chunk_column("blocks", [chunk.id for chunk in rest])
    rest = [chunk for chunk in rest if not add_whole(chunks.decode_blocks(blocks.get(chunk.id, b"")))]
    for points in rows.points_of(source.series, rest):
        for start, bucket in _split(points, grid, began):
            parts[start].append(bucket)
    for start, bucket in _split(source.unfolded, grid, began) if source.unfolded else ():
        parts[start].append(bucket)
    return [_joined(parts[start]) for start in sorted(parts)]


def _split(points: Points, grid: _Grid, began: int) -> Iterator[tuple[int, Bucket]]:
    """Yield the points' share of each bucket, after the bucket's first place."""
    places: array[int] | list[int] = points.steps
    values, origin = points.values.tolist(), began if grid.by_time else 0
    if grid.by_time and (places := sorted(times := points.times.tolist())) != times:
        values = [values[at] for at in sorted(range(len(times)), key=times.__getitem__)]
    at = 0
    while at < len(values):
        start, end = grid.bucket_at(places[at] - origin)
        stop = bisect_left(places, end + origin, at)
        yield start, Bucket(places[at] - origin, places[stop - 1] - origin, stop - at, *finite_figures(values[at:stop]))
        at = stop


def _joined(parts: list[Bucket]) -> Bucket:
    if len(parts) == 1:
        return parts[0]
    firsts, lasts, sizes, *_ = zip(*parts, strict=True)
    return Bucket(min(firsts), max(lasts), sum(sizes), *combined_figures(part[2:] for part in parts))


def _range(block: Block, by_time: bool, began: int) -> tuple[int, int]:
    return (block.first_time - began, block.last_time - began) if by_time else (block.first_step, block.last_step)
