"""A trace's tokens and cost. A client adds up its own spans alone, so the server adds up those of all processes."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from protocol import limits
from traces import records, sql, values
from traces.models import Trace, TraceMetadata
from traces.nesting import span_parents
from tracking.sql.pairs import insert_tags

ATTRIBUTES = (records.USAGE, records.COST, records.COST_SOURCE, records.RESPONSE_ID)
METADATA = (records.TRACE_USAGE, records.TRACE_COST, records.UNPRICED_CALLS, records.ESTIMATED_CALLS)
_TOKENS = ("input_tokens", "output_tokens", "total_tokens")


@dataclass
class _Sum:
    """What a span and those below it add up to."""

    usage: Counter[Any] = field(default_factory=Counter)
    cost: Counter[Any] = field(default_factory=Counter)
    given: int = 0
    """The calls whose cost the client gave."""
    estimated: int = 0
    unpriced: int = 0

    @property
    def tokens(self) -> int:
        return max(self.usage["total_tokens"], self.usage["input_tokens"] + self.usage["output_tokens"])

    def add(self, other: "_Sum") -> None:
        self.usage.update(other.usage)
        self.cost.update(other.cost)
        self.given += other.given
        self.estimated += other.estimated
        self.unpriced += other.unpriced


def follow_spans(trace: Trace, spans: Sequence[records.Span], *, are_all: bool) -> None:
    """Bring the sums up to date after these spans were stored. `are_all` says that the trace has no others."""
    has_calls = any(records.USAGE in span.attributes or records.COST in span.attributes for span in spans)
    if are_all:
        if has_calls:
            _store(trace, _add_up({span.span_id: span for span in spans}))
    # A span without tokens may be the link between two that report the same call.
    elif has_calls or sql.read_metadata(trace.pk, METADATA):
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
    for eid, name, start_ns, end_ns, parent, key, text, is_json in sql.read_tree(trace.pk, ATTRIBUTES):
        span = spans.setdefault(eid, records.Span(eid, name, start_ns, end_ns, parent))
        if key:
            span.attributes[key] = values.from_column(text, is_json) if len(text) <= limits.VALUE else None
    return _store(trace, _add_up(spans))


def _store(trace: Trace, total: _Sum) -> bool:
    stored = sql.read_metadata(trace.pk, METADATA)
    wanted = dict(stored)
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


def _add_up(spans: Mapping[str, records.Span]) -> _Sum:
    below: dict[str, _Sum] = {}
    for eid, parent in reversed(list(_from_the_top(span_parents(spans.values())))):
        own, children = _own_sum(spans[eid].attributes), below.pop(eid, None)
        if found := _count_once(own, children) if own and children else own or children:
            below.setdefault(parent, _Sum()).add(found)
    return below.get("", _Sum())


def _from_the_top(parents: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each span after its parent, with the parent's id, which is empty if that has not arrived."""
    children: defaultdict[str, list[str]] = defaultdict(list)
    for eid, parent in sorted(parents.items()):
        children[parent if parent in parents else ""].append(eid)
    pending = [""]
    while pending:
        for eid in children[parent := pending.pop()]:
            yield eid, parent
            pending.append(eid)


def _own_sum(attributes: Mapping[str, Any]) -> _Sum | None:
    if records.USAGE not in attributes and records.COST not in attributes:
        return None
    own = _Sum(Counter(values.amounts_in(attributes.get(records.USAGE))))
    if "total_tokens" not in own.usage and own.tokens:
        own.usage["total_tokens"] = own.tokens
    cost = attributes.get(records.COST)
    own.cost.update(records.as_cost(values.amounts_in({"total_cost": cost}) or values.amounts_in(cost)))
    if not own.cost:
        own.unpriced = int(own.tokens > 0)
    elif records.COST_SOURCE in attributes:
        own.estimated = 1
    else:
        own.given = 1
    return own if own.usage or own.cost else None


def _count_once(own: _Sum, children: _Sum) -> _Sum:
    """Return the sum of a span whose figures include its children's, as when a framework and its SDK report one call.

    The tokens are the span's. The cost is from the side that knows it better.
    """
    is_covered = children.tokens >= own.tokens
    if own.given:
        chosen = own
    elif own.estimated and not children.given:
        is_one_call = children.estimated + children.unpriced <= 1
        knows_cache = own.usage["cache_read_input_tokens"] >= children.usage["cache_read_input_tokens"]
        chosen = own if not is_covered or (is_one_call and (knows_cache or children.unpriced)) else children
    else:
        chosen = children
        # The tokens that no child accounts for have no price. A child may give a cost and no tokens.
        chosen.unpriced += not is_covered and bool(children.usage)
    chosen.usage = own.usage if own.tokens else children.usage or own.usage
    return chosen
