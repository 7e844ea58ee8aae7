"""When two measured numbers count as the same, for verdicts and for what a page prints."""

import math

# Adding up the same terms in another order moves a result by far less than this.
_RELATIVE_NOISE = 1e-11


def nearly_equal(one: float, other: float) -> bool:
    """Return whether two numbers differ by no more than the rounding of floating-point arithmetic."""
    return math.isclose(one, other, rel_tol=_RELATIVE_NOISE)
