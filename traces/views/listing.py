"""Reads from a list's query string which traces it shows, and in which order."""

from datetime import timedelta
from functools import cached_property
from typing import Any, Self

from django.db.models import F, Q, QuerySet
from django.http import QueryDict

from database.fields import now_ms
from database.patterns import contains, contains_in_json
from protocol.errors import InvalidParameter, shorten
from traces import records, selectors
from traces.models import Trace
from traces.scores.rule import WITH_VALUE, Outcome, read_value
from traces.scores.search import Scores, counting, evaluation_id, having
from traces.search import schema
from traces.views.tags import STATES
from tracking.models import Candidate, Experiment
from tracking.views.search_box import SearchBox, explain
from web.numbers import format_number

PERIODS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(days=7), "month": timedelta(days=30)}
_ORDERS: dict[str, list[Any]] = {
    "newest": ["-start_ms", "eid"],
    "oldest": ["start_ms", "-eid"],
    "slowest": [F("duration_ms").desc(nulls_last=True), "eid"],
}
_CHOICES = {"status": list(STATES), "span.status": records.SPAN_STATUSES}
_KINDS_OF_SCORE = {
    "pass": (Q(outcome=Outcome.PASS), "passes"),
    "fail": (Q(outcome=Outcome.FAIL), "fails"),
    "error": (Q(outcome=Outcome.ERROR), "is an error"),
    "text": (Q(outcome=Outcome.TEXT), "is text"),
    "corrected": (Q(is_corrected=True), "was corrected"),
}


class Listing:
    """The traces that a query string selects from `everything`. `evaluation` is the run whose scores count."""

    def __init__(self, query: QueryDict, everything: QuerySet[Trace], usual_order: str, evaluation: str = "") -> None:
        self.everything, self.evaluation, self.usual_order = everything, evaluation, usual_order
        self.text, self.state, self.period = (query.get(name, "").strip() for name in ("q", "state", "last"))
        self.filtered_score, self.kind_of_score = query.get("score", ""), query.get("is", "")
        asked = query.get("order", "")
        direction, _, name = asked.partition(":")
        self.sorted_score = name if direction in ("lowest", "highest") else ""
        self.order = asked if asked in _ORDERS or self.sorted_score else usual_order
        self.scores = Scores(evaluation, whole_sessions=False)
        self.box = SearchBox(schema(self.scores), _has_words, _CHOICES)
        self.problem = ""
        try:
            self.matching = self.box.matching(self.text, everything.filter(self._chosen()))
        except InvalidParameter as error:
            self.matching, self.problem = everything.none(), explain(self.text, error)

    @classmethod
    def of_experiment(cls, query: QueryDict, experiment: Experiment) -> Self:
        return cls(query, selectors.traces_in([experiment]), "newest")

    @classmethod
    def of_candidate(cls, query: QueryDict, candidate: Candidate) -> Self:
        return cls(query, selectors.traces_of(candidate), "oldest", evaluation_id(candidate.project_id, candidate.eid))

    @cached_property
    def ordered(self) -> QuerySet[Trace]:
        if not self.sorted_score:
            return self.matching.order_by(*_ORDERS[self.order])
        by_score = self.scores.order(self.sorted_score, self.order.startswith("highest"), {}, "")
        return self.matching.order_by(*by_score, *_ORDERS[self.usual_order])

    @cached_property
    def score_filter(self) -> tuple[Q, str] | None:
        """The condition on one score that a heading's link chose, and its words."""
        name, kind = shorten(self.filtered_score, 60), self.kind_of_score
        if not name:
            return None
        if kind in _KINDS_OF_SCORE:
            condition, words = _KINDS_OF_SCORE[kind]
            return condition, f"{name} {words}"
        if kind.startswith("="):
            return Q(outcome=Outcome.TEXT, text=kind[1:]), f"{name} is {shorten(kind[1:], 60)}"
        if kind.startswith("<") and (limit := read_value(kind[1:])[1]) is not None:
            # A mean is rounded, and a value that equals it is not below it.
            is_below = Q(outcome__in=WITH_VALUE, value__lt=limit - abs(limit) * 1e-9)
            return is_below, f"{name} is below {format_number(limit)}"
        return None

    def _chosen(self) -> Q:
        """Return the condition of all controls but the search box."""
        chosen = Q(state=self.state) if self.state in STATES else Q()
        if self.period in PERIODS:
            chosen &= Q(start_ms__gte=now_ms() - PERIODS[self.period] // timedelta(milliseconds=1))
        if self.score_filter:
            rows = counting(self.evaluation).filter(self.score_filter[0], name=self.filtered_score)
            chosen &= having(rows, self.evaluation)
        return chosen


def _has_words(text: str) -> Q:
    said = contains_in_json("request_preview", text) | contains_in_json("response_preview", text)
    return Q(eid=text) | Q(client_request_id=text) | Q(contains("name", text)) | said
