"""Percentiles of latencies that can be added up: a histogram whose bins each are 2% wider than the one before."""

import math
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from msgspec import Struct

ERROR = 0.01
"""How far a percentile can be from the true one, as a share of it. Stored rollups depend on this."""

_GROWTH = (1 + ERROR) / (1 - ERROR)
_LOG_GROWTH = math.log(_GROWTH)
_ZERO = -1


class Sketch(Struct, array_like=True, gc=False):
    """Counts whole milliseconds. Bin n holds those above _GROWTH ** (n - 1), up to _GROWTH ** n."""

    bins: dict[int, int] = {}
    low: int | None = None
    high: int = 0

    def add(self, milliseconds: int) -> None:
        number = math.ceil(math.log(milliseconds) / _LOG_GROWTH) if milliseconds else _ZERO
        self.bins[number] = self.bins.get(number, 0) + 1
        self._widen(milliseconds, milliseconds)

    def merge(self, other: "Sketch") -> None:
        bins = self.bins
        for number, count in other.bins.items():
            bins[number] = bins.get(number, 0) + count
        if other.low is not None:
            self._widen(other.low, other.high)

    def percentile(self, percent: float) -> float | None:
        """Return the latency that so many percent of them stay within, or None if there are none."""
        if (low := self.low) is None:
            return None
        numbers = sorted(self.bins)
        reached = list(accumulate(map(self.bins.__getitem__, numbers)))

        def at_rank(rank: int) -> float:
            number = numbers[bisect_right(reached, rank)]
            middle = 0 if number == _ZERO else 2 * _GROWTH**number / (_GROWTH + 1)
            return min(max(middle, low), self.high)

        return interpolate(at_rank, reached[-1], percent)

    def _widen(self, low: int, high: int) -> None:
        if self.low is None or low < self.low:
            self.low = low
        if high > self.high:
            self.high = high


def interpolate(at_rank: Callable[[int], float], count: int, percent: float) -> float:
    """Return a percentile of `count` sorted values, between its two neighbours, as NumPy and MLflow do."""
    place = (count - 1) * percent / 100
    below, above = at_rank(math.floor(place)), at_rank(math.ceil(place))
    return below + (above - below) * (place % 1)
