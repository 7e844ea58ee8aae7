"""Checks histograms, and lays those of many steps on one grid."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import msgspec

MAX_BINS = 1000
MAX_MAGNITUDE = 1e150


class Histogram(msgspec.Struct):
    edges: list[float]
    counts: list[float]

    def __post_init__(self) -> None:
        if not 0 < len(self.counts) <= MAX_BINS:
            raise ValueError(f"it needs 1 to {MAX_BINS:,} counts")
        if len(self.edges) != len(self.counts) + 1:
            raise ValueError("it needs one more edge than counts")
        if not all(abs(number) < MAX_MAGNITUDE for number in (*self.edges, *self.counts)):
            raise ValueError("a number in it is too large, or not finite")
        if min(self.counts) < 0 or self.edges != sorted(self.edges):
            raise ValueError("its edges must rise, and no count can be negative")

    @property
    def span(self) -> tuple[float, float]:
        """The edges around the bins that hold anything."""
        filled = [at for at, count in enumerate(self.counts) if count] or [0]
        return self.edges[filled[0]], self.edges[filled[-1] + 1]

    def shares(self, grid: Sequence[float]) -> list[float]:
        """Return the share of the values between each two lines of a grid that spans them. A bin's lie evenly in it."""
        below = [0.0, *accumulate(self.counts)]

        def count_below(line: float) -> float:
            if not 0 < (at := bisect_right(self.edges, line)) < len(self.edges):
                return below[-1] if at else 0
            low, high = self.edges[at - 1 : at + 1]
            return below[at - 1] + self.counts[at - 1] * (line - low) / (high - low)

        totals = [0.0, *map(count_below, grid[1:-1]), below[-1]]
        return [(high - low) / (below[-1] or math.inf) for low, high in pairwise(totals)]


def as_stored(content: bytes) -> dict[str, Any]:
    """Return what `Media.histogram` keeps of a file: its edges and counts, or the problem with it."""
    try:
        return msgspec.structs.asdict(msgspec.json.decode(content, type=Histogram))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        return {"problem": str(error)}
