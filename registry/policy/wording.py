"""Writes numbers and lists in the reasons that checks and refusals give."""

from collections.abc import Sequence

from protocol.floats import nearly_equal

DIGITS, PERCENT_DIGITS, EXACT_DIGITS = 4, 3, 17


def first_few(sentences: Sequence[str], limit: int = 5) -> str:
    """Join the first sentences, and count the rest."""
    more = f" And {len(sentences) - limit} more." if len(sentences) > limit else ""
    return " ".join(sentences[:limit]) + more


def format_beside(value: float, others: Sequence[float] = (), digits: int = DIGITS) -> str:
    """Round as the tables do, but keep the digits that tell the value from those that it is compared with."""
    while digits < EXACT_DIGITS and _rounded(value, digits) in [_rounded(each, digits) for each in others]:
        digits += 1
    return f"{_rounded(value, digits):,}".removesuffix(".0")


def format_pair(one: float, other: float, *, as_percent: bool = False) -> tuple[str, str]:
    """Format two values so that they read the same only if they tie. Only a share of all reads as 100%."""

    def spell(value: float, rival: float) -> str:
        others = [each for each in ([rival, 1.0] if as_percent else [rival]) if not nearly_equal(each, value)]
        if as_percent:
            return format_beside(100 * value, [100 * each for each in others], PERCENT_DIGITS) + "%"
        return format_beside(value, others)

    return spell(one, other), spell(other, one)


def _rounded(value: float, digits: int) -> float:
    """Round to so many significant digits, and never past the decimal point."""
    return round(value, 0) if abs(value) >= 10**digits else float(f"{value:.{digits}g}") or 0.0
