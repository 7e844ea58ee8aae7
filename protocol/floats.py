"""Which text counts as a number, and when two measured numbers count as the same."""

import math
import re

# Adding up the same terms in another order moves a result by far less than this.
_RELATIVE_NOISE = 1e-11
_NUMBER = re.compile(r"\s*[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)\s*", re.I | re.ASCII)


def as_number(value: str) -> float | None:
    """Return the number that a value spells, or None. Unlike float(), it reads no `1_0`, `nan` or other scripts."""
    return float(value) if len(value) < 100 and _NUMBER.fullmatch(value) else None


def nearly_equal(one: float, other: float) -> bool:
    """Return whether two numbers differ by no more than the rounding of floating-point arithmetic."""
    return math.isclose(one, other, rel_tol=_RELATIVE_NOISE)
