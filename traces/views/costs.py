"""Costs in words, the same on every page."""

from collections.abc import Mapping
from decimal import Decimal

from traces import records, values
from web.numbers import format_number

COST_KEYS = (records.TRACE_COST, records.UNPRICED_CALLS)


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


def describe_cost(metadata: Mapping[str, str]) -> str:
    """Return the cost in a trace's metadata."""
    total = values.numbers_in_json(metadata.get(records.TRACE_COST)).get("total_cost")
    return format_cost(total, is_partial=records.UNPRICED_CALLS in metadata)
