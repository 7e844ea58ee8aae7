"""Finds evaluations, and reads what a comparison needs of one. Traces are known by their primary keys."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Left
from django.db.models.lookups import IsNull

from traces import records, selectors
from traces.models import Assessment, Score, SpanAttribute
from traces.scores.rule import Outcome
from traces.scores.search import counting, evaluation_id
from traces.usage import ALL_TOKENS, usage_by_trace
from tracking.models import Candidate

DURATION, TOKENS, COST = "duration", "tokens", "cost"
EXPECTATION_CHARS = 2000
KEPT_CHARS = 20_000_000

_PASS_OR_FAIL = frozenset([Outcome.PASS.value, Outcome.FAIL.value])
_SCORE_COLUMNS = ("trace", "name", "outcome", "value", "text", "parts")


def evaluations_among(candidates: QuerySet[Candidate]) -> QuerySet[Candidate]:
    """Return those that scored a trace, the newest first."""
    scores = Score.objects.filter(run_id=OuterRef("eid"), trace__project=OuterRef("project"))
    # For EXISTS, PostgreSQL would join all scores to all traces.
    first = Subquery(scores.order_by("trace").values("trace")[:1])
    return candidates.filter(IsNull(first, False)).order_by("-iid")


@dataclass
class ScoreValues:
    """One score of an evaluation, by trace. A scorer's error has no value."""

    numbers: dict[int, float] = field(default_factory=dict)
    texts: dict[int, str] = field(default_factory=dict)
    has_passes: bool = False
    """Whether any value is a pass or a failure, which says which way is better."""
    has_means: bool = False
    """Whether any value is the mean of several on one trace."""

    def add(self, pk: int, outcome: str, value: float | None, text: str, parts: int) -> None:
        if value is not None:
            self.numbers[pk] = value
            self.has_passes = self.has_passes or outcome in _PASS_OR_FAIL
            self.has_means = self.has_means or parts > 1
        elif outcome == Outcome.TEXT:
            self.texts[pk] = text


class Evaluation:
    """A candidate's examples, which are those of its traces that have a score."""

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self.run_id = evaluation_id(candidate.project_id, candidate.eid)
        self.scores: defaultdict[str, ScoreValues] = defaultdict(ScoreValues)
        self._inputs: list[tuple[int, str]] | None = None
        self._linked = selectors.linked_to_run(candidate.eid)
        durations = dict(selectors.traces_of(candidate).values_list("pk", "duration_ms"))
        scored = set()
        rows = counting(self.run_id).filter(trace__in=self._linked)
        for pk, name, outcome, value, text, parts in rows.values_list(*_SCORE_COLUMNS):
            # Another project's trace may name this run too.
            if pk in durations:
                scored.add(pk)
                self.scores[name].add(pk, outcome, value, text, parts)
        self.traces, self.names = sorted(scored), set(self.scores)
        self.durations: dict[int, float] = {pk: duration for pk, duration in durations.items() if duration is not None}

    def inputs(self) -> Iterator[tuple[int, str]]:
        """Yield the stored inputs of each linked trace's root span. Unless they are large, they are read once."""
        if self._inputs is not None:
            yield from self._inputs
            return
        rows = SpanAttribute.objects.filter(owner__trace__in=self._linked, owner__parent_eid="", key=records.INPUTS)
        kept, size = [], 0
        for row in rows.order_by().values_list("owner__trace", "value").iterator(1000):
            if (size := size + len(row[1])) <= KEPT_CHARS:
                kept.append(row)
            yield row
        self._inputs = kept if size <= KEPT_CHARS else None

    def expectations(self) -> dict[int, dict[str, str]]:
        """Return the start of each trace's expectations, by name. Of two with one name, the later counts."""
        rows = Assessment.objects.filter(trace__in=self._linked, kind=Assessment.Kind.EXPECTATION, is_valid=True)
        found: defaultdict[int, dict[str, str]] = defaultdict(dict)
        for *_, pk, name, text in sorted(
            rows.values_list("created_ms", "pk", "trace", "name", Left("text", EXPECTATION_CHARS))
        ):
            found[pk][name] = text
        return dict(found)

    def usage(self) -> dict[str, dict[int, float]]:
        """Return the duration, the tokens and the cost of each trace for which all of it is known."""
        found: dict[str, dict[int, float]] = {DURATION: self.durations, TOKENS: {}, COST: {}}
        for pk, usage in usage_by_trace(self.traces).items():
            if usage.tokens and not usage.lacks_tokens:
                found[TOKENS][pk] = usage.tokens[ALL_TOKENS]
            if usage.cost is not None and not usage.lacks_cost:
                found[COST][pk] = usage.cost
        return found
