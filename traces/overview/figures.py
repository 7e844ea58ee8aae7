"""The figures of some traces. Those of two sets add up to those of both, which is what rollups rest on.

They are stored as JSON. A change to them needs a migration that deletes the rollups and marks every hour as stale.
"""

from collections.abc import Iterable, Mapping
from typing import Protocol, Self, TypeVar

import msgspec
from msgspec import Struct, field

from traces.overview.facts import Facts
from traces.overview.sketch import Sketch
from traces.scores.summary import Summary
from traces.usage import Usage


class Sum(Struct, array_like=True, gc=False):
    count: int = 0
    total: float = 0.0

    def add(self, amount: float) -> None:
        self.count += 1
        self.total += amount

    def merge(self, other: "Sum") -> None:
        self.count += other.count
        self.total += other.total

    @property
    def known(self) -> float | None:
        """The total, or None if no trace has a part in it."""
        return self.total if self.count else None


class Outcomes(Struct, array_like=True, gc=False):
    """The scores of one name."""

    sums: dict[str, Sum] = {}

    def merge(self, other: "Outcomes") -> None:
        _merge_each(self.sums, other.sums, Sum)


class Figures(Struct, gc=False):
    states: dict[str, int] = {}
    latency: Sketch = field(default_factory=Sketch)
    tokens: dict[str, Sum] = {}
    tokenless: int = 0
    """How many of the traces have a call that reports no tokens."""
    cost: Sum = field(default_factory=Sum)
    unpriced: int = 0
    """How many of the traces have a call whose cost is unknown."""
    scores: dict[str, Outcomes] = {}

    def add(self, trace: Facts, usage: Usage) -> None:
        self.states[trace.state] = self.states.get(trace.state, 0) + 1
        # A trace in progress has only the duration of its spans so far.
        if trace.duration_ms is not None and trace.duration_ms >= 0 and trace.state != "IN_PROGRESS":
            self.latency.add(trace.duration_ms)
        for kind, count in usage.tokens.items():
            _part(self.tokens, kind, Sum).add(count)
        if usage.cost is not None:
            self.cost.add(usage.cost)
        self.tokenless += usage.lacks_tokens
        self.unpriced += usage.lacks_cost
        for name, outcome, value in trace.scores:
            _part(_part(self.scores, name, Outcomes).sums, outcome, Sum).add(value or 0.0)

    def merge(self, other: "Figures") -> None:
        for state, count in other.states.items():
            self.states[state] = self.states.get(state, 0) + count
        self.latency.merge(other.latency)
        _merge_each(self.tokens, other.tokens, Sum)
        self.cost.merge(other.cost)
        self.tokenless += other.tokenless
        self.unpriced += other.unpriced
        _merge_each(self.scores, other.scores, Outcomes)

    @property
    def requests(self) -> int:
        return sum(self.states.values())

    @property
    def errors(self) -> int:
        return self.states.get("ERROR", 0)

    def token_count(self, kind: str) -> float | None:
        return self.tokens.get(kind, Sum()).known

    def score(self, name: str) -> Summary:
        summary = Summary()
        for outcome, each in sorted(self.scores.get(name, Outcomes()).sums.items()):
            summary.add(outcome, each.count, each.total)
        return summary


class Breakdown(Struct, gc=False):
    """The figures of all traces, and of those of each model and prompt version. A trace can be in several."""

    all: Figures = field(default_factory=Figures)
    models: dict[str, Figures] = {}
    prompts: dict[str, Figures] = {}

    @classmethod
    def sum(cls, parts: Iterable["Breakdown"]) -> "Breakdown":
        total = cls()
        for part in parts:
            total.merge(part)
        return total

    @staticmethod
    def from_json(text: str) -> "Breakdown":
        return _DECODER.decode(text)

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    def add(self, trace: Facts) -> None:
        self.all.add(trace, trace.usage)
        for model, usage in trace.models.items():
            _part(self.models, model, Figures).add(trace, usage)
        for prompt in trace.prompts:
            _part(self.prompts, prompt, Figures).add(trace, trace.usage)

    def merge(self, other: "Breakdown") -> None:
        self.all.merge(other.all)
        _merge_each(self.models, other.models, Figures)
        _merge_each(self.prompts, other.prompts, Figures)


_DECODER = msgspec.json.Decoder(Breakdown)


class _Mergeable(Protocol):
    def merge(self, other: Self) -> None: ...


Part = TypeVar("Part", bound=_Mergeable)


def _part(parts: dict[str, Part], name: str, kind: type[Part]) -> Part:
    """Return the part with this name, which starts empty."""
    if name not in parts:
        parts[name] = kind()
    return parts[name]


def _merge_each(parts: dict[str, Part], others: Mapping[str, Part], kind: type[Part]) -> None:
    for name, other in others.items():
        _part(parts, name, kind).merge(other)
