"""A trace's cost in words."""

from collections.abc import Mapping

from traces import records, values
from web.numbers import format_number

COST_KEYS = (records.TRACE_COST, records.UNPRICED_CALLS)


def describe_cost(metadata: Mapping[str, str]) -> str:
    """Return the cost, which is a lower bound or unknown if a call had no price. It is empty if nothing is known."""
    total = values.numbers_in_json(metadata.get(records.TRACE_COST)).get("total_cost")
    is_partial = records.UNPRICED_CALLS in metadata
    if total is None or (is_partial and total <= 0):
        return "unknown" if is_partial else ""
    amount = f"{total:.9f}".rstrip("0") if 1e-9 <= total < 1e-3 else format_number(total)
    return f"at least ${amount}" if is_partial else f"${amount}"
