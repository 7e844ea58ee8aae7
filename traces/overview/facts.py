"""Reads what is counted of each trace. It is plain SQL, since a million traces may have to be read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from django.db.models import QuerySet

from database.statements import ROWS_PER_STATEMENT, fetch, placeholders
from protocol import limits
from traces import records, values
from traces.models import Trace, TraceLink
from traces.nesting import span_parents
from traces.sums import add_up

TOKEN_KINDS = (
    *("input_tokens", "output_tokens", "total_tokens"),
    *("cache_read_input_tokens", "cache_creation_input_tokens"),
)
ALL_TOKENS = "all"
"""One more kind: the total that was reported, or else the input and the output together."""


class Usage(NamedTuple):
    """What a trace used, in all or of one model."""

    tokens: Mapping[str, float]
    cost: float | None
    is_unpriced: bool
    """Whether the cost lacks that of some call."""


NO_USAGE = Usage({}, None, False)


class Call(NamedTuple):
    """A span that names a model."""

    eid: str
    model: str
    tokens: Mapping[str, float]
    cost: float | None
    has_failed: bool

    @property
    def lacks_cost(self) -> bool:
        """Say whether it has an unknown cost. One that failed and reports no tokens is taken to have none."""
        return self.cost is None and (bool(self.tokens) or not self.has_failed)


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
        metadata = _metadata(pks)
        for pk, facts in batch.items():
            facts.usage = _whole_usage(metadata[pk], facts.models)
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


def _metadata(pks: Sequence[int]) -> defaultdict[int, dict[str, str]]:
    found: defaultdict[int, dict[str, str]] = defaultdict(dict)
    for pk, key, text in fetch(
        "SELECT owner_id, key, value FROM tracking_tracemetadata "
        f"WHERE owner_id IN ({placeholders(pks)}) AND key IN (%s, %s, %s)",
        [*pks, records.TRACE_USAGE, records.TRACE_COST, records.UNPRICED_CALLS],
    ):
        found[pk][key] = text
    return found


def _whole_usage(metadata: Mapping[str, str], models: Mapping[str, Usage]) -> Usage:
    cost = _cost(metadata.get(records.TRACE_COST))
    # There is no mark on a trace that was stored before the server priced any, nor for a call without tokens.
    was_never_priced = cost is None and (
        records.TRACE_USAGE in metadata or any(each.is_unpriced for each in models.values())
    )
    return Usage(
        _tokens(metadata.get(records.TRACE_USAGE)), cost, records.UNPRICED_CALLS in metadata or was_never_priced
    )


def _cost(text: str | None) -> float | None:
    """Return the total of a cost, which may also be given as a bare number, or as its parts alone."""
    given = values.decode_if_json(text)
    amounts = values.amounts_in(given if isinstance(given, dict) else {"total_cost": given})
    return amounts["total_cost"] if "total_cost" in amounts else records.as_cost(amounts).get("total_cost")


def _tokens(text: str | None) -> dict[str, float]:
    tokens = {kind: count for kind, count in values.amounts_in(text).items() if kind in TOKEN_KINDS}
    if tokens:
        tokens[ALL_TOKENS] = tokens.get("total_tokens", tokens.get("input_tokens", 0) + tokens.get("output_tokens", 0))
    return tokens


def _usage_by_model(pks: Sequence[int]) -> dict[int, dict[str, Usage]]:
    calls: defaultdict[int, list[Call]] = defaultdict(list)
    for pk, eid, status, model, tokens, cost in fetch(_CALLS.format(pks=placeholders(pks)), pks):
        calls[pk].append(Call(eid, model, _tokens(tokens), _cost(cost), status == "ERROR"))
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
    SELECT trace_id, eid, status, {_attribute(records.MODEL, limits.NAME, only_text=True)},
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
        return {call.model: Usage(call.tokens, call.cost, call.lacks_cost)}
    parents = span_parents(spans)
    priced = {call.eid for call in calls if call.cost is not None}
    if priced & _descendants(priced, parents):
        priced = _costs_that_count(calls, spans)
    inside_counted = _descendants({call.eid for call in calls if call.tokens}, parents)
    with_price = _descendants(priced, parents) | _ancestors(priced, parents)
    found: dict[str, Usage] = {}
    for call in sorted(calls):
        before = found.get(call.model, NO_USAGE)
        tokens, cost = dict(before.tokens), before.cost
        if call.eid not in inside_counted:
            tokens |= {kind: tokens.get(kind, 0) + count for kind, count in call.tokens.items()}
        if call.cost is not None and call.eid in priced:
            cost = (cost or 0) + call.cost
        found[call.model] = Usage(tokens, cost, before.is_unpriced or (call.lacks_cost and call.eid not in with_price))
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
