"""Adds up the tokens and cost of a trace's spans, so that a call that several of them report counts once."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from traces import records, values
from traces.nesting import span_parents


@dataclass
class SpanSum:
    """What a span and those below it add up to."""

    usage: Counter[Any] = field(default_factory=Counter)
    cost: Counter[Any] = field(default_factory=Counter)
    given: int = 0
    """The calls whose cost the client gave."""
    estimated: int = 0
    unpriced: int = 0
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
        self.priced_spans += other.priced_spans


def add_up(spans: Mapping[str, records.Span]) -> SpanSum:
    """Return the sum of a trace's spans, which are given by their ids."""
    below: dict[str, SpanSum] = {}
    for eid, parent in reversed(list(_from_the_top(span_parents(spans.values())))):
        own, children = _own_sum(eid, spans[eid].attributes), below.pop(eid, None)
        if found := _count_once(own, children) if own and children else own or children:
            below.setdefault(parent, SpanSum()).add(found)
    return below.get("", SpanSum())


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


def _own_sum(eid: str, attributes: Mapping[str, Any]) -> SpanSum | None:
    if records.USAGE not in attributes and records.COST not in attributes:
        return None
    own = SpanSum(Counter(values.amounts_in(attributes.get(records.USAGE))))
    if "total_tokens" not in own.usage and own.tokens:
        own.usage["total_tokens"] = own.tokens
    cost = attributes.get(records.COST)
    own.cost.update(records.as_cost(values.amounts_in({"total_cost": cost}) or values.amounts_in(cost)))
    own.priced_spans = [eid] if own.cost else []
    if not own.cost:
        own.unpriced = int(own.tokens > 0)
    elif records.COST_SOURCE in attributes:
        own.estimated = 1
    else:
        own.given = 1
    return own if own.usage or own.cost else None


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
    chosen.usage = own.usage if own.tokens else children.usage or own.usage
    return chosen
