"""Tokens and costs in words, the same on every page."""

from decimal import Decimal
from typing import NamedTuple

from traces.usage import ALL_TOKENS, Usage
from web.numbers import format_number


class UsageText(NamedTuple):
    """Each is empty if the trace has no call that it could be of."""

    tokens: str
    cost: str


def describe_usage(usage: Usage) -> UsageText:
    tokens = format_tokens(usage.tokens.get(ALL_TOKENS), is_partial=usage.lacks_tokens)
    return UsageText(tokens, format_cost(usage.cost, is_partial=usage.lacks_cost))


def format_tokens(count: float | None, *, is_partial: bool) -> str:
    """Format a count of tokens. One that lacks some call's `is_partial`, and reads as a lower bound or as unknown."""
    if is_partial:
        return f"≥ {format_number(count)}" if count else "unknown"
    return "" if count is None else format_number(count)


def format_cost(dollars: float | None, *, is_partial: bool = False) -> str:
    """Format to the cent, or to three digits below 10 cents. It is empty if there was nothing to price.

    A cost that lacks some call's `is_partial`, and reads as a lower bound or as unknown.
    """
    if is_partial:
        return f"≥ {format_cost(dollars)}" if dollars and dollars > 0 else "unknown"
    if dollars is None:
        return ""
    if abs(dollars) < 1e-9:
        return f"${format_number(dollars, 3)}"
    rounded = Decimal(f"{dollars:.3g}")
    return f"${dollars:,.2f}" if abs(rounded) >= Decimal("0.1") else f"${rounded:f}"
