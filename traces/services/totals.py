"""A trace's tokens and cost. A client adds up its own spans alone, so the server adds up those of all processes."""

import json
from collections.abc import Mapping, Sequence

from protocol import limits
from traces import records, sql, values
from traces.models import Trace, TraceMetadata
from traces.sums import SpanSum, add_up, is_call
from tracking.sql.pairs import insert_tags

ATTRIBUTES = (records.USAGE, records.COST, records.COST_SOURCE, records.RESPONSE_ID)
METADATA = (
    *(records.TRACE_USAGE, records.TOKENLESS_CALLS),
    *(records.TRACE_COST, records.UNPRICED_CALLS, records.ESTIMATED_CALLS),
)
_TOKENS = ("input_tokens", "output_tokens", "total_tokens")


def follow_spans(trace: Trace, spans: Sequence[records.Span], *, are_all: bool) -> None:
    """Bring the sums up to date after these spans were stored. `are_all` says that the trace has no others."""
    has_calls = any(map(is_call, spans))
    if are_all:
        if has_calls:
            _store(trace, add_up({span.span_id: span for span in spans}))
    # A span without tokens may be the link between two that report the same call.
    elif has_calls or _stored_totals(trace):
        update_totals(trace)


def follow_info(trace: Trace, metadata: Mapping[str, str]) -> None:
    """Bring the sums up to date after a client's metadata was stored."""
    if records.TRACE_COST in metadata and records.ESTIMATED_CALLS not in metadata:
        trace.metadata.filter(key=records.ESTIMATED_CALLS).delete()
    if trace.span_count and not metadata.keys().isdisjoint(METADATA):
        update_totals(trace)


def update_totals(trace: Trace) -> bool:
    """Add up the trace's spans into its metadata, and return whether that changed. The caller holds its lock."""
    spans: dict[str, records.Span] = {}
    for eid, name, start_ns, end_ns, parent, status, type, key, text, is_json in sql.read_tree(trace.pk, ATTRIBUTES):
        span = spans.setdefault(eid, records.Span(eid, name, start_ns, end_ns, parent, status=status))
        span.attributes[records.TYPE] = type
        if key:
            span.attributes[key] = values.from_column(text, is_json) if len(text) <= limits.VALUE else None
    return _store(trace, add_up(spans))


def _stored_totals(trace: Trace) -> dict[str, str]:
    return {key: text for _, key, text in sql.read_metadata([trace.pk], METADATA)}


def _store(trace: Trace, total: SpanSum) -> bool:
    stored = _stored_totals(trace)
    wanted = dict(stored)
    has_clients_tokens = records.TRACE_USAGE in stored and not total.usage
    wanted[records.TOKENLESS_CALLS] = "" if has_clients_tokens else str(total.tokenless or "")
    if total.usage:
        # MLflow's clients expect all three, but a bare total says nothing of its parts.
        zeros = dict.fromkeys(_TOKENS, 0) if total.usage.keys() & set(_TOKENS[:2]) else {}
        wanted[records.TRACE_USAGE] = json.dumps(zeros | dict(sorted(total.usage.items())))
    if records.TRACE_COST in stored and records.ESTIMATED_CALLS not in stored and not total.given:
        # The client gave the cost of the whole trace.
        wanted.pop(records.UNPRICED_CALLS, None)
    else:
        wanted[records.TRACE_COST] = json.dumps(records.as_cost(total.cost)) if total.cost else ""
        wanted[records.ESTIMATED_CALLS] = str(total.estimated or "")
        wanted[records.UNPRICED_CALLS] = str(total.unpriced or "")
    changed = {key: text for key, text in wanted.items() if stored.get(key) != text and 0 < len(text) <= limits.VALUE}
    insert_tags(TraceMetadata, trace.pk, changed, replace=True)
    if gone := [key for key, text in stored.items() if text and not wanted.get(key)]:
        trace.metadata.filter(key__in=gone).delete()
    return bool(changed or gone)
