"""Reads many series of one candidate as rows, one for each step."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from protocol import limits
from protocol.errors import InvalidParameter
from tracking.series import rows
from tracking.series.points import Points

# So many steps are held at once while some are chosen.
_MAX_HELD = 4 * limits.SAMPLED_STEPS


class Row(NamedTuple):
    timestamp: int
    values: dict[str, float]


class StepReader:
    """Reads the steps of a range. Use it inside a snapshot."""

    def __init__(self, candidate_id: int, keys: Collection[str], steps: range) -> None:
        self.range = steps
        self._unfolded = rows.unfolded_points([candidate_id], keys)
        self._series = {each.key: each for each in rows.series_of([candidate_id], keys)}
        overlaps = f"last_step >= {steps.start:d} AND first_step <= {steps.stop - 1:d}"
        self._chunks = rows.chunks_of(list(self._series.values()), overlaps)

    def pieces(self, key: str) -> Iterator[Points]:
        """Yield the key's points in the range. A point may come twice."""
        if (series := self._series.get(key)) is None:
            return
        waiting = self._unfolded.get((series.candidate_id, key))
        for source in rows.points_of(series, self._chunks[series.id]), [waiting] if waiting else []:
            for points in source:
                yield points[bisect_left(points.steps, self.range.start) : bisect_left(points.steps, self.range.stop)]

    def steps(self, key: str) -> Iterator[Sequence[int]]:
        return (points.steps for points in self.pieces(key))

    def common_steps(self, more: Mapping[str, Iterable[Sequence[int]]]) -> set[int]:
        """Return steps that all of these keys have: in their series, or among the further steps given with each."""

        def count(key: str) -> int:
            return self._series[key].folded if key in self._series else 0

        rarest, *others = sorted(more, key=count)
        found = gather_steps(chain(self.steps(rarest), more[rarest]))
        for key in others:
            found = {step for piece in chain(self.steps(key), more[key]) for step in found.intersection(piece)}
        return found

    def rows(self, steps: Sequence[int]) -> dict[int, Row]:
        """Return the values at these steps, which are in order. Of several points at a step, the latest counts."""
        found: dict[int, dict[str, float]] = {step: {} for step in steps}
        times, cells = dict.fromkeys(steps, 0), 0
        for key in self._series:
            latest: dict[int, tuple[int, float]] = {}
            for points in filter(None, self.pieces(key)):
                for step in steps[bisect_left(steps, points.steps[0]) : bisect_right(steps, points.steps[-1])]:
                    at = bisect_right(points.steps, step) - 1
                    if points.steps[at] == step and (step not in latest or points.times[at] >= latest[step][0]):
                        latest[step] = points.times[at], points.values[at]
            if (cells := cells + len(latest)) > limits.SAMPLED_VALUES:
                raise InvalidParameter(
                    f"A reply holds at most {limits.SAMPLED_VALUES:,} values. Ask for fewer keys or steps at once."
                )
            for step, (time, value) in latest.items():
                found[step][key] = value
                times[step] = max(times[step], time)
        return {step: Row(times[step], found[step]) for step in steps}


def gather_steps(pieces: Iterable[Sequence[int]]) -> set[int]:
    """Return the steps in these pieces. Of very many, it keeps a scattered share, and always the first and the last."""
    kept: set[int] = set()
    ends: set[int] = set()
    stride, previous = 1, None
    for piece in pieces:
        if not piece or piece == previous:
            continue
        previous, ends = piece, {min(piece[0], *ends or piece[:1]), max(piece[-1], *ends or piece[:1])}
        kept.update(piece if stride == 1 else _share(piece, stride))
        while len(kept) > _MAX_HELD:
            stride *= 2
            kept = set(_share(kept, stride))
    return kept | ends


def _share(steps: Iterable[int], stride: int) -> Iterator[int]:
    """Yield one step in `stride`, by a hash: a metric that is logged every tenth step must lose no more than others."""
    return (step for step in steps if (step * 0x9E3779B97F4A7C15 >> 40) % stride == 0)
