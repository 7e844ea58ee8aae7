"""Which candidates no other beats on two metrics at once."""

import math
from collections.abc import Mapping


def front(points: Mapping[int, tuple[float, float]], higher_is_better: tuple[bool, bool]) -> list[int]:
    """Return the points of the Pareto front, the best in the first figure first. Equal points are both on it."""
    x_sign, y_sign = (-1 if higher else 1 for higher in higher_is_better)
    found: list[int] = []
    best = (math.inf, math.inf)
    for x, y, pk in sorted((x * x_sign, y * y_sign, pk) for pk, (x, y) in points.items()):
        if y < best[1] or (x, y) == best:
            found.append(pk)
            best = x, y
    return found
