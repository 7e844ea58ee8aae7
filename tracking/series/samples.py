"""Reduces series to what a chart can show: a bucket for each pixel or two, with true figures of all its points.

Buckets are a power of two wide and begin at multiples of that, as chunks and their blocks do. So a wide bucket adds up
stored figures, and only a narrow one needs points.
"""

import math
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from database.tables import snapshot
from tracking.series import attempts, chunks, rows
from tracking.series.formats import Damaged
from tracking.series.points import Block, Points, combined_figures, finite_figures
from tracking.series.rows import ChunkRow, Series


class Window(NamedTuple):
    """What a zoomed chart shows of an axis. Times are in milliseconds."""

    axis: str
    low: float
    high: float


class Bucket(NamedTuple):
    """Some neighbouring points: their first and last place on the axis, and the figures of a Block."""

    first: float
    last: float
    size: int
    non_finite: int
    mean: float
    minimum: float
    maximum: float


class Curve(NamedTuple):
    buckets: list[Bucket]
    """Outside the window, they grow with their distance: smoothing needs what came before."""
    abandoned: list[list[Bucket]]
    """What each resumption left behind."""


@dataclass(frozen=True, slots=True)
class Sample:
    axis: str
    width: int
    """That of a bucket within the window, or 0 if they differ."""
    curves: dict[tuple[int, str], Curve]
    """By candidate and key."""
    damaged: list[int]
    """The candidates that lack a curve, since its points cannot be read."""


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
    log_bits: int = 0
    """On a log axis, how many of a place's first bits tell its bucket."""

    def bucket_at(self, place: int) -> tuple[int, int]:
        """Return the first place of the bucket, and that of the next one."""
        shift = max(place.bit_length() - self.log_bits, 0) if self.log_bits else self.shift
        if not self.low <= place <= self.high:
            while self._is_far(place >> shift + 1 << shift + 1, 2 << shift):
                shift += 1
        return place >> shift << shift, (place >> shift) + 1 << shift

    def _is_far(self, first: int, width: int) -> bool:
        """Say whether a bucket lies so far from the window that it may be this wide."""
        return self.low - first > 9 * width or first - self.high > width


def sample(
    candidate_ids: Collection[int],
    keys: Collection[str],
    *,
    axis: str,
    buckets: int,
    window: Window | None = None,
    is_log: bool = False,
) -> Sample:
    """Return the curves, with about so many buckets in the window, or in all.

    The axis is `step`, `clock`, or the `time` since a candidate's first point among these. Series that were logged
    without steps are given by time. A window on another axis is passed over.
    """
    with snapshot():
        sources = _sources(candidate_ids, keys)
        wholes = [source.whole for source in sources]
        has_steps = any(whole.first_step < whole.last_step for whole in wholes)
        if axis == "step" and not has_steps and any(whole.size > 1 for whole in wholes):
            axis = "time"
        began: defaultdict[int, int] = defaultdict(int)
        for source in sorted(sources, key=lambda each: -each.whole.first_time) if axis == "time" else ():
            began[source.series.candidate_id] = source.whole.first_time
        ranges = [_range(each.whole, axis != "step", began[each.series.candidate_id]) for each in sources] or [(0, 0)]
        low, high = min(first for first, _ in ranges), max(last for _, last in ranges)
        if window and window.axis == axis:
            low, high = math.floor(window.low), math.ceil(window.high)
        shift = (max(high - low, 0) // buckets).bit_length()
        octaves = math.log2(max(high, 1) / max(low, 1))
        log_bits = max(int(buckets / octaves).bit_length(), 1) if is_log and shift and octaves > 1 else 0
        grid = _Grid(axis != "step", shift, low, high, log_bits)
        curves, damaged = {}, []
        for source in sources:
            series = source.series
            rewinds = attempts.rewinds_of(series, source.stored, source.unfolded)
            parts = attempts.split(series, source.stored, source.unfolded, rewinds)
            try:
                kept, *abandoned = (_curve(series, part, grid, began[series.candidate_id]) for part in parts)
                curves[series.candidate_id, series.key] = Curve(kept, abandoned)
            except Damaged:
                damaged.append(series.candidate_id)
    return Sample(axis, 0 if log_bits else 1 << shift, curves, damaged)


def _sources(candidate_ids: Collection[int], keys: Collection[str]) -> list[_Source]:
    unfolded = rows.unfolded_points(candidate_ids, keys)
    series = rows.series_of(candidate_ids, keys)
    stored, sources = rows.chunks_of(series), []
    for each in series:
        blocks = [chunk.whole for chunk in stored[each.id]]
        if (points := unfolded.get((each.candidate_id, each.key))) and points.steps[0] <= each.summary.step:
            points = rows.not_in_chunks(each, points, stored[each.id])
        if blocks := [*blocks, Block.of(points)] if points else blocks:
            sources.append(_Source(each, stored[each.id], points or None, Block.spanning(blocks)))
    return sources


def _curve(series: Series, attempt: attempts.Attempt, grid: _Grid, began: int) -> list[Bucket]:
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

    rest = [chunk for chunk in attempt.stored if not add_whole([chunk.whole])]
    blocks = rows.chunk_column("blocks", [chunk.id for chunk in rest])
    rest = [chunk for chunk in rest if not add_whole(chunks.decode_blocks(blocks.get(chunk.id, b"")))]
    for points in chain(rows.points_of(series, rest), attempt.loose):
        for start, bucket in _split(points, grid, began):
            parts[start].append(bucket)
    return [merge_buckets(parts[start]) for start in sorted(parts)]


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


def merge_buckets(parts: list[Bucket]) -> Bucket:
    """Return one bucket with the points of all these."""
    if len(parts) == 1:
        return parts[0]
    firsts, lasts, sizes, *_ = zip(*parts, strict=True)
    return Bucket(min(firsts), max(lasts), sum(sizes), *combined_figures(part[2:] for part in parts))


def _range(block: Block, by_time: bool, began: int) -> tuple[int, int]:
    return (block.first_time - began, block.last_time - began) if by_time else (block.first_step, block.last_step)
