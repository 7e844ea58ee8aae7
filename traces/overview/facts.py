"""Reads what is counted of each trace. It is plain SQL, since a million traces may have to be read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from django.db.models import QuerySet

from database.statements import ROWS_PER_STATEMENT, fetch, placeholders
from protocol import limits
from traces import records
from traces.models import Trace, TraceLink
from traces.sums import add_up, span_parents
from traces.usage import ALL_TOKENS, NO_USAGE, Usage, tokens_in, total_cost_in, usage_by_trace


class Call(NamedTuple):
    """A span that names a model."""

    eid: str
    model: str
    tokens: Mapping[str, float]
    cost: float | None
    lacks_tokens: bool

    @property
    def lacks_cost(self) -> bool:
        return self.cost is None and (self.lacks_tokens or bool(self.tokens.get(ALL_TOKENS)))


@dataclass(slots=True)
class Facts:
    start_ms: int
    state: str
    duration_ms: int | None
    usage: Usage = NO_USAGE
    models: dict[str, Usage] = field(default_factory=dict)
    prompts: list[str] = field(default_factory=list)
    scores: list[tuple[str, str, float | None]] = field(default_factory=list)
    """The name, outcome and value of each current one."""


def read(traces: QuerySet[Trace]) -> Iterator[Facts]:
    """Yield the facts of these traces, always in the same order, so that sums come out the same. Use a snapshot."""
    rows = traces.order_by("-start_ms", "eid").values_list("pk", "start_ms", "state", "duration_ms").iterator()
    while batch := {row[0]: Facts(*row[1:]) for row in islice(rows, ROWS_PER_STATEMENT)}:
        pks = list(batch)
        among = f"IN ({placeholders(pks)})"
        for pk, models in _usage_by_model(pks).items():
            batch[pk].models = models
        for pk, usage in usage_by_trace(pks).items():
            batch[pk].usage = usage
        for pk, prompt in fetch(
            f"SELECT trace_id, target FROM tracking_tracelink WHERE trace_id {among} AND kind = %s",
            [*pks, TraceLink.Kind.PROMPT.value],
        ):
            batch[pk].prompts.append(prompt)
        for pk, name, outcome, value in fetch(
            f"SELECT trace_id, name, outcome, value FROM traces_score WHERE trace_id {among} AND is_current", pks
        ):
            batch[pk].scores.append((name, outcome, value))
        yield from batch.values()


def _usage_by_model(pks: Sequence[int]) -> dict[int, dict[str, Usage]]:
    calls: defaultdict[int, list[Call]] = defaultdict(list)
    for pk, eid, type, status, model, usage, cost in fetch(_CALLS.format(pks=placeholders(pks)), pks):
        tokens = tokens_in(usage)
        calls[pk].append(
            Call(eid, model, tokens, total_cost_in(cost), not tokens and records.uses_tokens(type, status))
        )
    spans = _spans([pk for pk, own in calls.items() if len(own) > 1])
    return {pk: _add_calls(own, spans[pk]) for pk, own in calls.items()}


def _spans(pks: Sequence[int]) -> defaultdict[int, list[records.Span]]:
    """Return the spans of these traces, with what `span_parents` needs and where their costs came from."""
    spans: defaultdict[int, list[records.Span]] = defaultdict(list)
    for pk, response, source, *columns in fetch(_TREE.format(pks=placeholders(pks)), pks) if pks else ():
        spans[pk].append(span := records.Span(*columns))
        span.attributes[records.RESPONSE_ID] = response
        if source:
            span.attributes[records.COST_SOURCE] = source
    return spans


def _attribute(key: str, length: int, *, only_text: bool = False) -> str:
    condition = f"owner_id = span.id AND key = '{key}'{' AND NOT is_json' * only_text}"
    return f"(SELECT substr(value, 1, {length}) FROM tracking_spanattribute WHERE {condition})"


# No join: PostgreSQL would start parallel workers for it, which takes longer than the query.
_CALLS = f"""
    SELECT trace_id, eid, type, status, {_attribute(records.MODEL, limits.NAME, only_text=True)},
        {_attribute(records.USAGE, limits.VALUE)}, {_attribute(records.COST, limits.VALUE)}
    FROM tracking_span span WHERE trace_id IN ({{pks}}) AND {_attribute(records.MODEL, 1, only_text=True)} <> ''
"""
_TREE = f"""
    SELECT trace_id, {_attribute(records.RESPONSE_ID, limits.NAME, only_text=True)},
        {_attribute(records.COST_SOURCE, 1)}, eid, name, start_ns, end_ns, parent_eid
    FROM tracking_span span WHERE trace_id IN ({{pks}})
"""


def _add_calls(calls: Sequence[Call], spans: Sequence[records.Span]) -> dict[str, Usage]:
    """Add up one trace's calls by model. As in its totals, a span's amounts include those of the spans inside it."""
    if len(calls) == 1:
        [call] = calls
        return {call.model: Usage(call.tokens, call.cost, call.lacks_tokens, call.lacks_cost)}
    parents = span_parents(spans)
    priced = {call.eid for call in calls if call.cost is not None}
    if priced & _descendants(priced, parents):
        priced = _costs_that_count(calls, spans)
    counted = {call.eid for call in calls if call.tokens}
    inside_counted = _descendants(counted, parents)
    with_tokens = inside_counted | _ancestors(counted, parents)
    with_price = _descendants(priced, parents) | _ancestors(priced, parents)
    found: dict[str, Usage] = {}
    for call in sorted(calls):
        before = found.get(call.model, NO_USAGE)
        tokens, cost = dict(before.tokens), before.cost
        if call.eid not in inside_counted:
            tokens |= {kind: tokens.get(kind, 0) + count for kind, count in call.tokens.items()}
        if call.cost is not None and call.eid in priced:
            cost = (cost or 0) + call.cost
        lacks_tokens = before.lacks_tokens or (call.lacks_tokens and call.eid not in with_tokens)
        lacks_cost = before.lacks_cost or (call.lacks_cost and call.eid not in with_price)
        found[call.model] = Usage(tokens, cost, lacks_tokens, lacks_cost)
    return found


def _costs_that_count(calls: Sequence[Call], spans: Sequence[records.Span]) -> set[str]:
    """Return the ids of the calls whose costs the trace's total takes, where some are inside others."""
    by_id = {span.span_id: span for span in spans}
    for call in calls:
        by_id[call.eid].attributes |= {records.USAGE: dict(call.tokens), records.COST: call.cost}
    return set(add_up(by_id).priced_spans)


def _descendants(eids: set[str], parents: Mapping[str, str]) -> set[str]:
    children: defaultdict[str, list[str]] = defaultdict(list)
    for eid, parent in parents.items():
        children[parent].append(eid)
    found: set[str] = set()
    level = eids
    while level := {child for eid in level for child in children[eid]} - found:
        found |= level
    return found


def _ancestors(eids: set[str], parents: Mapping[str, str]) -> set[str]:
    found: set[str] = set()
    level = eids
    while level := {parents[eid] for eid in level if eid in parents} - found:
        found |= level
    return found
