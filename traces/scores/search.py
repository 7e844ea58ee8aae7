"""Finds the scores that count, and filters and orders traces by them."""

from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Exists, F, OrderBy, OuterRef, Q, QuerySet, Subquery

from database.lookups import InFew
from projects.models import Project
from protocol.filters import Term
from traces import records
from traces.models import Assessment, Score, TraceMetadata
from traces.scores.rule import TEXT_CHARS, WITH_VALUE, Outcome, read_value
from tracking.search.fields import PRESENCE, Number, Text

FEW_SCORES = 50_000


def is_evaluation(project: Project | int, run_id: str) -> bool:
    """Say whether a run has scored any trace."""
    return bool(run_id) and Score.objects.filter(run_id=run_id, trace__project=project).exists()


def evaluation_id(project: Project | int, run_id: str) -> str:
    """Return what `counting` takes for a run's traces: its id if it is an evaluation, and else nothing."""
    return run_id if is_evaluation(project, run_id) else ""


def counting(evaluation: str = "") -> QuerySet[Score]:
    """Return the scores that count in the evaluation with this run id, or else each trace's current ones.

    In an evaluation those are its own, and under other names those that were given outside of any.
    """
    if not evaluation:
        return Score.objects.filter(is_current=True)
    own = Score.objects.filter(trace=OuterRef("trace"), name=OuterRef("name"), run_id=evaluation)
    return Score.objects.filter(Q(run_id=evaluation) | ~Exists(own), run_id__in=[evaluation, ""])


def having(matching: QuerySet[Score], evaluation: str) -> Q:
    """Return the condition that a trace has one of these scores.

    A rare score leads to its traces by an index. A common one is tested on each trace, since a page is soon full.
    """
    if evaluation or matching[FEW_SCORES:].exists():
        return Q(Exists(matching.filter(trace=OuterRef("pk"))))
    return Q(InFew(F("pk"), Subquery(matching.values("trace"))))


def in_session_of(assessments: QuerySet[Assessment]) -> Q:
    """Return the condition that one of these assessments is about a trace's whole session."""
    of_session = assessments.filter(
        ~Q(session=""), session=OuterRef("value"), trace__experiment=OuterRef(OuterRef("experiment"))
    )
    return Q(Exists(TraceMetadata.objects.filter(Exists(of_session), owner=OuterRef("pk"), key=records.SESSION)))


@dataclass(frozen=True)
class Scores:
    """The searchable field `feedback.<name>`."""

    evaluation: str = ""
    whole_sessions: bool = True
    """Whether a score about a session finds all its traces, as in MLflow, or only the one that holds it."""

    def condition(self, key: str, term: Term) -> Q:
        rows = counting(self.evaluation).filter(name=key)
        if term.operator not in PRESENCE:
            rows = rows.filter(_compare(term))
        found = having(rows, self.evaluation)
        if self.whole_sessions and Assessment.objects.filter(~Q(session=""), name=key).exists():
            sources = rows.filter(trace=OuterRef("trace"), assessment=OuterRef("pk"))
            found |= in_session_of(Assessment.objects.filter(Exists(sources)))
        return ~found if term.operator == "IS NULL" else found

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        own = counting(self.evaluation).filter(name=key, trace=OuterRef("pk"))
        value, text = Subquery(own.values("value")[:1]), Subquery(own.filter(outcome=Outcome.TEXT).values("text")[:1])
        return [OrderBy(each, descending=descending, nulls_last=True) for each in (value, text)]


def _compare(term: Term) -> Q:
    """Return the condition on a score. MLflow's users quote numbers and booleans too."""
    if term.operator in ("LIKE", "ILIKE"):
        return Text("assessment__text").condition("", term)
    if term.operator in ("<", "<=", ">", ">="):
        number = read_value(term.values[0])[1]
        as_number = term if number is None else replace(term, values=(number,))
        return Number("value").condition("", as_number) & Q(outcome__in=WITH_VALUE)
    is_equal = Q(*map(_equals, term.values), _connector=Q.OR)
    return is_equal if term.operator in ("=", "IN") else ~is_equal


def _equals(given: Any) -> Q:
    outcome, number = read_value(given)
    if outcome == Outcome.NUMBER:
        return Q(outcome__in=WITH_VALUE, value=number)
    if outcome != Outcome.TEXT:
        return Q(outcome=outcome)
    text = str(given)
    is_text = Q(outcome=outcome, text=text) if len(text) < TEXT_CHARS else Q(outcome=outcome, assessment__text=text)
    return is_text | Q(outcome=Outcome.ERROR) if text.lower() == Outcome.ERROR else is_text
