"""How one score, or the time or cost, changed over the examples that two evaluations share."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from protocol.floats import nearly_equal
from traces.evaluations.pairing import Example
from tracking.analysis.paired import Interval, interval_of_change

Values = list[float | None]
"""One for each example."""

BETTER, WORSE, SAME, NOISE = "better", "worse", "the same", "within noise"


class Change(Struct, frozen=True):
    """Release requests store it, so a new field needs a default."""

    name: str
    pairs: int
    """The examples that have a value in both evaluations. The means are of these."""
    before: float | None = None
    after: float | None = None
    interval: Interval | None = None
    rose: int = 0
    fell: int = 0
    lost: int = 0
    """The examples that had a value and now have none, as when the scorer fails."""
    gained: int = 0
    bounds: Interval | None = None
    """The lowest and highest mean change, whichever of the values that occur the missing ones would have had."""
    is_rate: bool = False
    """Every value is 0 or 1."""
    higher_is_better: bool | None = None
    verdict: str = ""
    reason: str = ""
    """Why there is no verdict."""

    @property
    def difference(self) -> float | None:
        if self.before is None or self.after is None:
            return None
        return 0.0 if nearly_equal(self.before, self.after) else self.after - self.before

    @property
    def is_range_unknown(self) -> bool:
        """Whether the numbers that occur cannot stand in for the missing ones: they are all one, or the fewer."""
        missing = self.lost + self.gained
        if self.is_rate or not missing or self.bounds is None:
            return False
        return missing > self.pairs or self.bounds[0] == self.bounds[1]


NO_DIRECTION = "its name does not say which way is better"
MISSING_VALUES = "the examples without a value could change it"


def values_by_example(examples: Sequence[Example], side: int, by_trace: Mapping[int, float]) -> Values:
    """Return each example's value on one side. That of a repeated one is the mean of its traces'."""
    return [
        by_trace.get(own[0])
        if len(own := example[side]) == 1
        else _mean([by_trace[pk] for pk in own if pk in by_trace])
        for example in examples
    ]


def change_of(name: str, before: Values, after: Values, higher_is_better: bool | None) -> Change:
    """Compare the examples' values. A verdict is given only if no missing value could overturn it."""
    both = [(old, new) for old, new in zip(before, after, strict=True) if old is not None and new is not None]
    lost = [old for old, new in zip(before, after, strict=True) if old is not None and new is None]
    gained = [new for old, new in zip(before, after, strict=True) if old is None and new is not None]
    if not both:
        reason = "no example has a value in both"
        return Change(name, 0, _mean(lost), _mean(gained), lost=len(lost), gained=len(gained), reason=reason)
    seen = {*before, *after}
    seen_values = [value for value in seen if value is not None]
    is_rate = seen <= {0.0, 1.0, None}
    least, most = (0.0, 1.0) if is_rate else (min(seen_values), max(seen_values))
    changes = [0.0 if old == new or nearly_equal(old, new) else new - old for old, new in both]
    interval = interval_of_change(changes, is_binary=is_rate)
    lowest = changes + [least - old for old in lost] + [new - most for new in gained]
    highest = changes + [most - old for old in lost] + [new - least for new in gained]
    rose, fell = sum(each > 0 for each in changes), sum(each < 0 for each in changes)
    verdict, reason = _verdict(interval, bool(rose or fell), higher_is_better)
    if verdict and (lost or gained):
        extremes = (interval_of_change(each, is_binary=is_rate) for each in (lowest, highest))
        kinds = {_verdict(each, True, higher_is_better)[0] for each in extremes}
        if kinds != {NOISE if verdict == SAME else verdict}:
            verdict, reason = "", MISSING_VALUES
        elif verdict == SAME:
            verdict = NOISE
    change = Change(
        name,
        len(both),
        _mean([old for old, _ in both]),
        _mean([new for _, new in both]),
        interval,
        rose,
        fell,
        len(lost),
        len(gained),
        (math.fsum(lowest) / len(lowest), math.fsum(highest) / len(highest)),
        is_rate,
        higher_is_better,
        verdict,
        reason,
    )
    return replace(change, verdict="", reason=MISSING_VALUES) if verdict and change.is_range_unknown else change


def _verdict(interval: Interval | None, has_changed: bool, higher_is_better: bool | None) -> tuple[str, str]:
    """Return a verdict, or else why there is none."""
    if not has_changed:
        return SAME, ""
    if higher_is_better is None:
        return "", NO_DIRECTION
    if interval is None:
        return "", "there are too few examples"
    if interval[0] <= 0 <= interval[1]:
        return NOISE, ""
    return BETTER if (interval[0] > 0) == higher_is_better else WORSE, ""


def _mean(numbers: Sequence[float]) -> float | None:
    return math.fsum(numbers) / len(numbers) if numbers else None
