"""Adds up the tokens and cost of a trace's spans, so that a call that several of them report counts once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from traces import records, values
from traces.usage import amounts_of_cost


@dataclass
class SpanSum:
    """What a span and those below it add up to."""

    usage: Counter[Any] = field(default_factory=Counter)
    cost: Counter[Any] = field(default_factory=Counter)
    given: int = 0
    """The calls whose cost the client gave."""
    estimated: int = 0
    unpriced: int = 0
    tokenless: int = 0
    """The calls that report no tokens."""
    priced_spans: list[str] = field(default_factory=list)
    """The ids of the spans whose costs make up the cost."""

    @property
    def tokens(self) -> int:
        return max(self.usage["total_tokens"], self.usage["input_tokens"] + self.usage["output_tokens"])

    def add(self, other: "SpanSum") -> None:
        self.usage.update(other.usage)
        self.cost.update(other.cost)
        self.given += other.given
        self.estimated += other.estimated
        self.unpriced += other.unpriced
        self.tokenless += other.tokenless
        self.priced_spans += other.priced_spans


def add_up(spans: Mapping[str, records.Span]) -> SpanSum:
    """Return the sum of a trace's spans, which are given by their ids."""
    below: dict[str, SpanSum] = {}
    for eid, parent in reversed(list(_from_the_top(span_parents(spans.values())))):
        own, children = _own_sum(spans[eid]), below.pop(eid, None)
        if found := _count_once(own, children) if own and children else own or children:
            below.setdefault(parent, SpanSum()).add(found)
    return below.get("", SpanSum())


def span_parents(spans: Iterable[records.Span]) -> dict[str, str]:
    """Return each span's parent. One that another library's span of the same call encloses counts as its child.

    OpenLLMetry and Anthropic's package both trace a call, side by side.
    """
    parents, last = {}, dict[tuple[str, str], records.Span]()
    for span in sorted(spans, key=lambda each: (each.start_ns, -(each.end_ns or 0), each.span_id)):
        parents[span.span_id] = span.parent_id
        if span.parent_id and isinstance(response := span.attributes.get(records.RESPONSE_ID), str):
            outer = last.get((span.parent_id, response))
            if outer and outer.name != span.name and (outer.end_ns or 0) > span.start_ns:
                parents[span.span_id] = outer.span_id
            last[span.parent_id, response] = span
    return parents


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


def is_call(span: records.Span) -> bool:
    """Say whether the span has a part of its own in the sums."""
    return records.USAGE in span.attributes or records.COST in span.attributes or span.uses_tokens


def _own_sum(span: records.Span) -> SpanSum | None:
    if not is_call(span):
        return None
    attributes = span.attributes
    own = SpanSum(Counter(values.amounts_in(attributes.get(records.USAGE))))
    if "total_tokens" not in own.usage and own.tokens:
        own.usage["total_tokens"] = own.tokens
    own.tokenless = int(span.uses_tokens and not own.usage)
    own.cost.update(records.as_cost(amounts_of_cost(attributes.get(records.COST))))
    own.priced_spans = [span.span_id] if own.cost else []
    if not own.cost:
        own.unpriced = int(own.tokens > 0 or own.tokenless)
    elif records.COST_SOURCE in attributes:
        own.estimated = 1
    else:
        own.given = 1
    return own if own.usage or own.cost or own.tokenless else None


def _count_once(own: SpanSum, children: SpanSum) -> SpanSum:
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
    # Tokens beyond those of the children are taken for those of the calls that report none.
    chosen.tokenless = children.tokenless if is_covered else 0
    chosen.usage = own.usage if own.tokens else children.usage or own.usage
    return chosen
