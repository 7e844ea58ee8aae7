"""The points of one series in memory, and what summarises them.

They are held as columns, since Python's built-ins pass over an array many times faster than a loop over tuples.
"""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from operator import lt
from typing import NamedTuple, Self

from tracking.records import Point

Moment = tuple[int, int]
"""A time and a step."""


@dataclass(slots=True)
class Points:
    """The columns may be shared with other series, so they are never changed."""

    steps: "array[int]"
    times: "array[int]"
    values: "array[float]"

    @classmethod
    def from_rows(cls, rows: Sequence[Point]) -> Self:
        values = [math.nan if is_nan else value for _, _, value, is_nan in rows]
        return cls(array("q", [row[0] for row in rows]), array("q", [row[1] for row in rows]), array("d", values))

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, part: slice) -> "Points":
        return Points(self.steps[part], self.times[part], self.values[part])

    def where(self, is_kept: Sequence[bool]) -> "Points":
        steps, times = (array("q", compress(column, is_kept)) for column in (self.steps, self.times))
        return Points(steps, times, array("d", compress(self.values, is_kept)))

    def rows(self) -> list[Point]:
        return [
            (step, time, value, False) if value == value else (step, time, 0.0, True)
            for step, time, value in zip(self.steps, self.times, self.values, strict=True)
        ]

    def last(self) -> Point:
        """Return the last point. As in every summary, -0.0 is 0.0: SQLite's columns cannot hold it."""
        value = self.values[-1]
        return self.steps[-1], self.times[-1], value + 0.0 if value == value else 0.0, value != value


def joined(parts: Sequence[Points]) -> Points:
    """Return the points of one part after those of the other."""
    whole = Points(array("q"), array("q"), array("d"))
    for part in parts:
        whole.steps += part.steps
        whole.times += part.times
        whole.values += part.values
    return whole


def in_order(parts: Sequence[Points]) -> Points:
    """Return the points of all parts by step, then time, then value, each of them once."""
    whole = joined(parts) if len(parts) > 1 else parts[0]
    return whole if is_rising(whole.steps) else Points.from_rows(sorted(dict.fromkeys(whole.rows())))


def is_rising(column: "array[int]") -> bool:
    """Say whether each number is higher than the one before."""
    return _is_rising(column.tobytes()) if len(column) <= 4096 else all(map(lt, column, column[1:]))


# The keys of a wide call share their steps.
@lru_cache(8)
def _is_rising(raw: bytes) -> bool:
    numbers = array("q", raw).tolist()
    return all(map(lt, numbers, numbers[1:]))


def is_sorted(column: "array[int]") -> bool:
    return (numbers := column.tolist()) == sorted(numbers)


class Summary(NamedTuple):
    """A series' latest point and its extremes. Taking in a point twice changes nothing."""

    step: int
    timestamp: int
    value: float
    is_nan: bool
    minimum: float | None
    minimum_step: int | None
    maximum: float | None
    maximum_step: int | None

    @classmethod
    def of(cls, points: Points) -> Self:
        """Summarise points that are in order."""
        values: list[float] = points.values.tolist()
        steps: Sequence[int] = points.steps
        if math.isnan(sum(values)):
            is_number = [value == value for value in values]
            steps, values = list(compress(steps, is_number)), list(compress(values, is_number))
        if not values:
            return cls(*points.last(), None, None, None, None)
        lowest, highest = min(values) + 0.0, max(values) + 0.0
        return cls(*points.last(), lowest, steps[values.index(lowest)], highest, steps[values.index(highest)])

    @property
    def number(self) -> float:
        return math.nan if self.is_nan else self.value

    def figure(self, which: str) -> tuple[float, int] | None:
        """Return the `last`, `min` or `max` value with its step. A series of NaNs alone has no extremes."""
        if which == "last":
            return self.number, self.step
        value, step = (self.minimum, self.minimum_step) if which == "min" else (self.maximum, self.maximum_step)
        return None if value is None or step is None else (value, step)

    def merged(self, other: "Summary") -> "Summary":
        """Return the summary of both. Of equal extremes, the one at the earliest step is kept."""
        latest = max(self[:4], other[:4])
        if self.minimum is None or other.minimum is None:
            return Summary(*latest, *(other if self.minimum is None else self)[4:])
        is_higher = (self.maximum, other.maximum_step) > (other.maximum, self.maximum_step)
        return Summary(*latest, *min(self[4:6], other[4:6]), *(self if is_higher else other)[6:])


class Block(NamedTuple):
    """What a chart needs to know of some points. The mean and the extremes are of the finite values, or else 0."""

    first_step: int
    last_step: int
    first_time: int
    last_time: int
    size: int
    non_finite: int
    mean: float
    minimum: float
    maximum: float

    @classmethod
    def of(cls, points: Points) -> Self:
        """Describe points that are in order."""
        times = points.times.tolist()
        figures = finite_figures(points.values.tolist())
        return cls(points.steps[0], points.steps[-1], min(times), max(times), len(times), *figures)

    @classmethod
    def spanning(cls, blocks: Sequence["Block"]) -> Self:
        """Describe the points of all these blocks."""
        if len(blocks) == 1:
            return cls(*blocks[0])
        first_steps, last_steps, first_times, last_times, sizes, *_ = zip(*blocks, strict=True)
        ranges = min(first_steps), max(last_steps), min(first_times), max(last_times)
        return cls(*ranges, sum(sizes), *combined_figures(block[4:] for block in blocks))


Figures = tuple[int, float, float, float]
"""How many values are not finite, and the mean, minimum and maximum of the others."""


def finite_figures(values: list[float]) -> Figures:
    size = len(values)
    try:
        total = math.fsum(values)
    except (OverflowError, ValueError):
        total = math.nan
    if math.isfinite(total):
        return 0, total / size, min(values), max(values)
    finite = list(filter(math.isfinite, values))
    return combined_figures([(size - len(finite), size - len(finite), 0, 0, 0), *((1, 0, v, v, v) for v in finite)])


def combined_figures(parts: Iterable[tuple[int, int, float, float, float]]) -> Figures:
    """Return the figures of several parts together. Each is its size, followed by its own figures."""
    listed = list(parts)
    non_finite = sum([part[1] for part in listed])
    finite = [part for part in listed if part[0] > part[1]]
    if not finite:
        return non_finite, 0.0, 0.0, 0.0
    count = sum([part[0] for part in listed]) - non_finite
    lowest, highest = min([part[3] for part in finite]), max([part[4] for part in finite])
    # Halved, so that values near the largest float do not overflow.
    mean = 2 * math.fsum([part[2] * ((part[0] - part[1]) / count / 2) for part in finite])
    return non_finite, min(max(mean, lowest), highest), lowest, highest
