"""The kinds of field that a search can name.

As in MLflow, a row that lacks a key matches no comparison on it, not even `!=`; NaN matches `!=` alone; and in both
directions the order is values, then NaN, then missing.
"""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from django.db.models import F, FilteredRelation, OrderBy, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.lookups import In

from database.fields import Head, parse_id
from database.overrides import overridden
from database.patterns import like
from protocol import limits
from protocol.errors import shorten
from protocol.filters import Term
from tracking.models import DatasetInput, KeyValue, KeyValueNumber, LoggedModelMetric, MetricSeries
from tracking.series.summaries import counting_figures, going_back, unfolded_figures, with_frames

_LOOKUPS = {"=": "exact", "!=": "exact", "<": "lt", "<=": "lte", ">": "gt", ">=": "gte", "IN": "in", "NOT IN": "in"}
_NEGATIONS = ("!=", "NOT IN")
_INEQUALITIES = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
PRESENCE = ("IS NULL", "IS NOT NULL")


class UnsupportedSearch(Exception):
    """A field cannot be compared or ordered as asked. The compiler adds where in the filter or the order."""


@dataclass(frozen=True)
class Related:
    """The condition that one of these rows points at the searched one, by its column `owner`."""

    rows: QuerySet[Any]
    owner: str
    is_part: bool = False
    """As spans are: no index finds them, and comparisons that AND joins must hold for one and the same."""


class Searchable(Protocol):
    def condition(self, key: str, term: Term) -> Q | Related: ...

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        """Return the ordering by this field. It may add what it needs to `joins`, under `alias`."""


@dataclass(frozen=True)
class Text:
    column: str

    def condition(self, key: str, term: Term) -> Q:
        return _compare_text(self.column, term)

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        return [OrderBy(F(self.column), descending=descending)]


@dataclass(frozen=True)
class Number:
    column: str
    is_id: bool = False
    """MLflow's ids are text, so these may be quoted."""

    def condition(self, key: str, term: Term) -> Q:
        if term.operator in PRESENCE:
            return Q((f"{self.column}__isnull", term.operator == "IS NULL"))
        if self.is_id:
            numbers = [parse_id(value) if isinstance(value, str) else value for value in term.values]
            term = Term(term.field, term.operator, tuple(numbers), term.position)
        return _compare_number(self.column, term) & Q((f"{self.column}__isnull", False))

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        return _missing_last(descending, F(self.column))


@dataclass(frozen=True)
class Pairs:
    """Tags or params. A param compares as a number with a number, and as text with text."""

    table: type[KeyValue]
    relation: str
    sort_as_numbers: bool = False
    """For the pages. MLflow sorts params as text, which puts 1e-05 after 0.01."""

    def condition(self, key: str, term: Term) -> Q | Related:
        rows = self.table._default_manager.filter(key=key).order_by()
        if term.operator in PRESENCE:
            return Related(rows, "owner")
        if issubclass(self.table, KeyValueNumber) and not any(isinstance(value, str) for value in term.values):
            return Related(rows.filter(_compare_number("number", term)), "owner")
        comparison = _compare_text("value", term)
        if term.operator in ("=", "IN"):
            # The index holds the start of each value, which is all there is of a short one.
            heads = [str(value)[: Head.LENGTH] for value in term.values]
            by_head = Q(In(Head("value"), heads))
            comparison = by_head if max(map(len, heads)) < Head.LENGTH else by_head & comparison
        return Related(rows.filter(comparison), "owner")

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        joins[alias] = FilteredRelation(self.relation, condition=Q((f"{self.relation}__key", key)))
        columns = ["number", "value"] if self.sort_as_numbers else ["value"]
        return _missing_last(descending, *(F(f"{alias}__{column}") for column in columns))


class CandidateMetrics:
    """A candidate's metrics, each compared by its latest value. For those `among` with frames, that is read here."""

    def __init__(self, among: QuerySet[Any] | None = None) -> None:
        self.among = among
        self._unfolded: dict[str, dict[int, float]] = {}

    def condition(self, key: str, term: Term) -> Related:
        matches = _compare_metric(term)
        if term.operator not in PRESENCE and (latest := self._latest(key)):
            matching = [pk for pk, value in latest.items() if _matches(term, value)]
            matches = matches & ~Q(candidate__in=list(latest)) | Q(candidate__in=matching)
        return Related(MetricSeries.objects.filter(matches, key=key), "candidate")

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        joins[alias] = FilteredRelation("metrics", condition=Q(metrics__key=key))
        latest = self._latest(key)
        is_nan = overridden(f"{alias}__is_nan", {pk: value != value for pk, value in latest.items()})
        number = overridden(f"{alias}__value", {pk: value if value == value else 0.0 for pk, value in latest.items()})
        return [*_missing_last(False, is_nan), *_missing_last(descending, number)]

    def _latest(self, key: str) -> dict[int, float]:
        if key not in self._unfolded:
            self._unfolded[key] = {pk: figure[0] for (pk, _), figure in self._figures(key).items() if figure}
        return self._unfolded[key]

    def _figures(self, key: str) -> Mapping[tuple[int, str], tuple[float, int] | None]:
        return unfolded_figures(self._with_frames, [key], "last")

    @cached_property
    def _with_frames(self) -> list[int]:
        return [] if self.among is None else with_frames(self.among)


class CountingMetrics(CandidateMetrics):
    """For the pages: of a resumed run, the last value is that of the attempt that went on."""

    def _figures(self, key: str) -> Mapping[tuple[int, str], tuple[float, int] | None]:
        ids = self._with_frames
        if self.among is not None and (resumed := going_back([key])):
            ids = [*ids, *self.among.filter(pk__in=resumed).order_by().values_list("pk", flat=True)]
        return counting_figures(ids, [key], "last") if ids else {}


@dataclass(frozen=True)
class LoggedModelMetrics:
    """A logged model's metrics, each compared by its latest value among the points that `datasets` lets through."""

    datasets: Q

    def condition(self, key: str, term: Term) -> Related:
        latest = LoggedModelMetric.objects.filter(key=key, pk=self._latest(key, "logged_model", "pk"))
        return Related(latest.filter(_compare_metric(term)), "logged_model")

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        is_nan, value = (self._latest(key, "pk", column) for column in ("is_nan", "value"))
        return [is_nan.asc(nulls_last=True), *_missing_last(descending, value)]

    def _latest(self, key: str, model: str, column: str) -> Subquery:
        points = LoggedModelMetric.objects.filter(self.datasets, logged_model=OuterRef(model), key=key)
        return Subquery(points.order_by("-step", "-timestamp", "-value", "pk").values(column)[:1])


class Datasets:
    COLUMNS = {"name": "dataset__name", "digest": "dataset__digest", "context": "context"}

    def condition(self, key: str, term: Term) -> Related:
        if key not in self.COLUMNS:
            raise UnsupportedSearch(
                f"Invalid dataset key '{shorten(key)}' specified. Valid keys are name, digest, context."
            )
        column = self.COLUMNS[key]
        inputs = DatasetInput.objects.filter(_compare_text(column, term), ~Q((column, "")))
        return Related(inputs, "candidate")

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        raise UnsupportedSearch("A run can have many datasets, so they cannot order it.")


def _missing_last(descending: bool, *expressions: Any) -> list[OrderBy]:
    return [OrderBy(expression, descending=descending, nulls_last=True) for expression in expressions]


def _compare_metric(term: Term) -> Q:
    if term.operator in PRESENCE:
        return Q()
    comparison = _compare_number("value", term)
    return comparison | Q(is_nan=True) if term.operator in _NEGATIONS else comparison & Q(is_nan=Value(False))


def _matches(term: Term, value: float) -> bool:
    """Say of one value what `_compare_metric` has the database say."""
    if term.operator in _INEQUALITIES:
        return bool(_INEQUALITIES[term.operator](value, term.values[0]))
    return (value in term.values) != (term.operator in _NEGATIONS)


def _compare_number(column: str, term: Term) -> Q:
    if term.operator not in _LOOKUPS:
        raise UnsupportedSearch(f"Invalid comparator '{term.operator}' for a number. Use =, !=, <, <=, >, >= or IN.")
    for value in term.values:
        if isinstance(value, str):
            raise UnsupportedSearch(
                f"Expected numeric value type. Found '{shorten(value)}'; write a number without quotes."
            )
    # As plain values, Django would round a fraction to suit an integer column.
    return _lookup(column, term, [Value(value) for value in term.values])


def _compare_text(column: str, term: Term) -> Q:
    for value in term.values:
        if not isinstance(value, str):
            raise UnsupportedSearch(f"Expected a quoted string value, such as '{value}'. Got value {value}.")
    if term.operator in ("LIKE", "ILIKE"):
        pattern = str(term.values[0])
        if len(pattern) > limits.FILTER_PATTERN:
            raise UnsupportedSearch(f"A pattern holds at most {limits.FILTER_PATTERN} characters.")
        return Q(like(column, pattern, ignore_case=term.operator == "ILIKE"))
    if term.operator not in ("=", "IN", *_NEGATIONS):
        hint = " To compare a param as a number, leave the quotes out." if term.operator in _LOOKUPS else ""
        raise UnsupportedSearch(f"Invalid comparator '{term.operator}' for text. Use =, !=, LIKE, ILIKE or IN.{hint}")
    return _lookup(column, term, list(term.values))


def _lookup(column: str, term: Term, values: list[Any]) -> Q:
    lookup = _LOOKUPS[term.operator]
    comparison = Q((f"{column}__{lookup}", values if lookup == "in" else values[0]))
    return ~comparison if term.operator in _NEGATIONS else comparison
