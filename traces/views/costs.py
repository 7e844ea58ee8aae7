"""Costs in words, the same on every page."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal

from traces import records, values
from traces.models import Trace, TraceMetadata
from traces.views.excerpts import truncated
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


def tokens_and_costs(traces: Sequence[Trace], limit: int) -> dict[int, tuple[float | None, str]]:
    """Return each trace's total tokens and its cost in words, from the first `limit` characters of its metadata."""
    metadata: defaultdict[int, dict[str, str]] = defaultdict(dict)
    rows = TraceMetadata.objects.filter(owner__in=traces, key__in=[records.TRACE_USAGE, *COST_KEYS])
    for pk, key, start in rows.values_list("owner", "key", truncated("value", limit)):
        metadata[pk][key] = start
    found = {}
    for trace in traces:
        own = metadata[trace.pk]
        found[trace.pk] = values.numbers_in_json(own.get(records.TRACE_USAGE)).get("total_tokens"), describe_cost(own)
    return found
