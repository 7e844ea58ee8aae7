"""Whether one group's lead over another is more than the noise between their members."""

import math
from typing import NamedTuple

from tracking.analysis.distributions import t_limit
from tracking.leaderboard.groups import Spread

CONFIDENCE = 0.95


class Lead(NamedTuple):
    gap: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0


def lead_of(first: Spread, second: Spread) -> Lead | None:
    """Return the gap between the means with Welch's interval, or None if a group has no spread to go by."""
    if first.deviation is None or second.deviation is None:
        return None
    gap = abs(first.mean - second.mean)
    errors = [first.deviation / math.sqrt(first.size), second.deviation / math.sqrt(second.size)]
    if not (error := math.hypot(*errors)):
        return Lead(gap, gap, gap)
    if not math.isfinite(gap + error):
        return None
    freedom = 1 / sum((own / error) ** 4 / (each.size - 1) for own, each in zip(errors, (first, second), strict=True))
    margin = t_limit(CONFIDENCE, freedom) * error
    return Lead(gap, gap - margin, gap + margin)
