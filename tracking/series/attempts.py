"""Tells the attempt that went on from those that were abandoned, where a run was resumed from a checkpoint.

A series is *rewound* when, in the order of time, it goes back to a step that it has, and runs on from there over steps
that it had passed. What it held from that step on is abandoned. One late point, such as a correction, is no attempt.

A return to the very first step may also be a counter that restarted while training went on, or the next fold. So what
came before it still counts towards the extremes.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial, reduce
from itertools import compress, islice
from operator import lt
from typing import NamedTuple

from tracking.series import rows
from tracking.series.points import Block, Moment, Points, Summary, in_order, is_sorted
from tracking.series.rows import ChunkRow, Series

MAX_REWINDS = 100
"""With more, the steps mean something else: a batch's number in its epoch, or several processes that share a key."""


class Rewind(NamedTuple):
    time: int
    step: int
    is_restart: bool = False

    def abandons(self, step: int, time: int) -> bool:
        return time < self.time and step >= self.step


@dataclass(slots=True)
class Attempt:
    """Some of a series' points: whole chunks, and pieces that are in memory."""

    stored: list[ChunkRow] = field(default_factory=list)
    loose: list[Points] = field(default_factory=list)


def rewinds_of(series: Series, stored: Sequence[ChunkRow], unfolded: Points | None) -> list[Rewind]:
    """Return where the series was rewound, the earliest first."""
    if not series.may_go_back and not (unfolded and series.goes_back_with(unfolded)):
        return []
    moments = list(_moments(series, stored, unfolded))
    steps = [step for _, step in moments]
    drops = list(islice(compress(range(1, len(steps)), map(lt, steps[1:], steps)), MAX_REWINDS + 1))
    found = []
    for at in drops if len(drops) <= MAX_REWINDS else ():
        following = next((step for step in islice(steps, at, None) if step != steps[at]), steps[at])
        if steps[at] < following <= steps[at - 1] and _had_step(series, stored, unfolded, Rewind(*moments[at])):
            found.append(Rewind(*moments[at], is_restart=steps[at] <= steps[0]))
    return found


def split(
    series: Series, stored: Sequence[ChunkRow], unfolded: Points | None, rewinds: Sequence[Rewind]
) -> list[Attempt]:
    """Return the points that count, and then those that each rewind abandoned."""
    attempts = [Attempt() for _ in range(len(rewinds) + 1)]
    owner, mixed = partial(_owner, rewinds), []
    for chunk in stored:
        whole = chunk.whole
        if (at := owner(whole.last_step, whole.first_time)) == owner(whole.first_step, whole.last_time):
            attempts[at].stored.append(chunk)
        else:
            mixed.append(rows.readable_points(series, chunk))
    for points in filter(None, [*mixed, unfolded]):
        if not rewinds:
            attempts[0].loose.append(points)
            continue
        owners = list(map(owner, points.steps, points.times))
        for at in set(owners):
            attempts[at].loose.append(points.where([each == at for each in owners]))
    return attempts


class Resumed(NamedTuple):
    rewinds: list[Rewind]
    summary: Summary
    """That of the points that count."""

    def counts(self, step: int, time: int) -> bool:
        """Say whether a point counts towards the extremes."""
        return not (at := _owner(self.rewinds, step, time)) or self.rewinds[at - 1].is_restart


def resumed(series: Series, stored: Sequence[ChunkRow], unfolded: Points | None) -> Resumed | None:
    """Return what counts of a series that was rewound, or None if it was not."""
    known = [] if unfolded else _memo(hash((series, *stored)))
    if not known:
        known.append(_work_out(series, stored, unfolded))
    return known[0]


def _work_out(series: Series, stored: Sequence[ChunkRow], unfolded: Points | None) -> Resumed | None:
    if not (rewinds := rewinds_of(series, stored, unfolded)):
        return None
    kept, *earlier = split(series, stored, unfolded, rewinds)
    if (summary := _summary(series, kept)) is None:
        return None
    before = (_summary(series, each) for each, rewind in zip(earlier, rewinds, strict=True) if rewind.is_restart)
    extremes = reduce(Summary.merged, filter(None, before), summary)
    return Resumed(rewinds, Summary(*summary[:4], *extremes[4:]))


def _owner(rewinds: Sequence[Rewind], step: int, time: int) -> int:
    """Return the number of the first rewind that leaves the point behind, or 0."""
    return next((at for at, rewind in enumerate(rewinds, 1) if rewind.abandons(step, time)), 0)


@lru_cache(20_000)
def _memo(fingerprint: int) -> list[Resumed | None]:
    """Return the place for one folded series' answer. Any new point changes its fingerprint."""
    return []


def _summary(series: Series, attempt: Attempt) -> Summary | None:
    """Summarise an attempt, from the few chunks that can hold its last point or an extreme."""
    telling = {chunk for chunk in attempt.stored if chunk.whole.non_finite}
    if finite := [chunk for chunk in attempt.stored if chunk.whole.size > chunk.whole.non_finite]:
        telling.add(min(finite, key=lambda chunk: (chunk.whole.minimum, chunk.whole.first_step)))
        telling.add(min(finite, key=lambda chunk: (-chunk.whole.maximum, chunk.whole.first_step)))
        last_step = max(chunk.whole.last_step for chunk in finite)
        telling.update(chunk for chunk in finite if chunk.whole.last_step == last_step)
    pieces = [*attempt.loose, *filter(None, (rows.readable_points(series, chunk) for chunk in telling))]
    return reduce(Summary.merged, map(Summary.of, pieces)) if pieces else None


def _moments(series: Series, stored: Sequence[ChunkRow], unfolded: Points | None) -> Iterator[Moment]:
    """Yield the points by time. Of a chunk that runs forward with no other beside it, three tell enough."""
    pieces: list[tuple[Block, ChunkRow | Points]] = [(chunk.whole, chunk) for chunk in stored]
    pieces += [(Block.of(unfolded), unfolded)] if unfolded else []
    clusters: list[list[ChunkRow | Points]] = []
    reach = None
    for whole, piece in sorted(pieces, key=lambda each: (each[0].first_time, each[0].first_step)):
        if reach is None or (whole.first_time, whole.first_step) >= reach:
            clusters.append([])
        clusters[-1].append(piece)
        reach = max(reach or (whole.last_time, whole.last_step), (whole.last_time, whole.last_step))
    for first, *others in clusters:
        if not others and isinstance(first, ChunkRow) and first.id and (outline := _outline(first)):
            yield from outline
            continue
        read = [rows.readable_points(series, each) if isinstance(each, ChunkRow) else each for each in (first, *others)]
        if readable := list(filter(None, read)):
            points = in_order(readable)
            yield from sorted(zip(points.times, points.steps, strict=True))


@lru_cache(10_000)
def _outline(chunk: ChunkRow) -> tuple[Moment, ...]:
    """Return a chunk's first moment, that of its second step, and its last. If it goes back, return none."""
    points = rows.readable_chunk(chunk.id or 0, rows.chunk_column("data", [chunk.id])[chunk.id])
    if not points or not is_sorted(points.times):
        return ()
    second = min(bisect_right(points.steps, points.steps[0]), len(points) - 1)
    return tuple((points.times[at], points.steps[at]) for at in (0, second, -1))


def _had_step(series: Series, stored: Sequence[ChunkRow], unfolded: Points | None, rewind: Rewind) -> bool:
    holders = (
        rows.readable_points(series, chunk)
        for chunk in stored
        if chunk.whole.first_step <= rewind.step <= chunk.whole.last_step and chunk.whole.first_time < rewind.time
    )
    for points in filter(None, [*holders, unfolded]):
        at = bisect_left(points.steps, rewind.step)
        if at < len(points) and points.steps[at] == rewind.step and points.times[at] < rewind.time:
            return True
    return False
