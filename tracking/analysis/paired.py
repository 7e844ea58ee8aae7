"""The interval of the mean change between two measurements of the same things."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

from tracking.analysis.distributions import t_limit
from tracking.analysis.lead import CONFIDENCE

Interval = tuple[float, float]

_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


def interval_of_change(changes: Sequence[float], *, is_binary: bool) -> Interval | None:
    """Return the interval of the changes' mean, or None if they are too few. `is_binary` values are 0 or 1."""
    count = len(changes)
    if count < 2:
        return None
    if is_binary:
        return _bonett_price(changes.count(1), changes.count(-1), count)
    mean = math.fsum(changes) / count
    deviation = math.sqrt(math.fsum([(each - mean) ** 2 for each in changes]) / (count - 1))
    # Equal changes have no spread to go by. Then enough must agree that their sign is no accident.
    if deviation <= 1e-9 * abs(mean) and 2 ** (1 - count) > 1 - CONFIDENCE:
        return None
    margin = _t(count - 1) * deviation / math.sqrt(count)
    return mean - margin, mean + margin


def _bonett_price(up: int, down: int, count: int) -> Interval:
    """Return Wald's interval with one more pair of each kind (Bonett and Price, 2012), which suits few pairs too."""
    rise, fall = (up + 1) / (count + 2), (down + 1) / (count + 2)
    margin = _Z * math.sqrt((rise + fall - (rise - fall) ** 2) / (count + 2))
    return max(rise - fall - margin, -1.0), min(rise - fall + margin, 1.0)


@cache
def _t(freedom: int) -> float:
    return t_limit(CONFIDENCE, freedom)
