"""Turns the client's filters, which are MongoDB's, and its order into a query for candidates."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from operator import and_, or_
from typing import Any

from django.db.models import BigIntegerField, Case, F, FloatField, OrderBy, Q, QuerySet, Value, When
from django.db.models.functions import Cast, Coalesce, NullIf

from database.fields import Milliseconds
from protocol import limits
from protocol.errors import InvalidParameter, shorten
from protocol.filters import Field, Literal, Sort, Term
from tracking.leaderboard.verdicts import UNFINISHED_STATUSES
from tracking.models import Candidate, CandidateTag, Param
from tracking.search.fields import CountingMetrics, Number, Pairs, Related, Searchable, Text, UnsupportedSearch
from tracking.search.schemas import CANDIDATES
from tracking.silence import lost_heartbeat
from tracking.workspace.patterns import compile_exact
from wandb_api import runs
from wandb_api.reading.runs import CRASHED, STATES
from wandb_api.values import Object, as_float
from wandb_api.writing.summary import OVERRIDE_SUFFIX

_OPERATORS = {"$eq": "=", "$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_NOTHING, _EVERYTHING = Q(pk__in=[]), ~Q(pk__in=[])
_PARAMS, _TAGS = Pairs(Param, "params", sort_as_numbers=True), Pairs(CandidateTag, "tags")
_COLUMNS: dict[str, Text | Number] = {
    "name": Text("wandb_id"),
    "displayname": Text("name"),
    "username": Text("author"),
    "state": Text("state"),
    "createdat": Number("start_time"),
    "heartbeatat": Number("last_heard"),
    "updatedat": Number("last_heard"),
    "duration": Number("duration"),
}
_OWN_FIGURES = {"_runtime": Number("duration"), "_step": Number("last_step"), "_timestamp": Number("last_time")}
_TIMES = ("createdat", "heartbeatat", "updatedat")
_TAG_FIELDS = {name.replace("_", ""): key for name, key in runs.TAGS.items()}


def search(rows: QuerySet[Candidate], filters: Object, order: str) -> QuerySet[Candidate]:
    """Return those of the candidates that match, in a total order."""
    is_running = Q(status__in=UNFINISHED_STATUSES) | Q(end_time=None)
    named = rows.alias(
        wandb_id=Coalesce("wandb_run__name", "eid"),
        state=Case(When(lost_heartbeat(), Value(CRASHED)), *(When(status=s, then=Value(w)) for s, w in STATES.items())),
        last_heard=Case(When(is_running, Milliseconds("last_activity_at")), default="end_time"),
        last_step=NullIf("wandb_run__last_step", Value(-1), output_field=BigIntegerField()),
        last_time=NullIf(Cast("wandb_run__last_time", FloatField()), Value(0.0)) / 1000.0,
    ).alias(duration=(Cast("last_heard", FloatField()) - Cast("start_time", FloatField())) / 1000.0)
    compiler = _Compiler(named, _Summaries(CountingMetrics(rows)))
    try:
        searchable, key = compiler.field(order.lstrip("+-") or "created_at")
        sort = Sort(Field("", "start_time"), order.startswith("-"))
        return CANDIDATES.order(named.filter(compiler.all_of(filters)), [(sort, _Bound(searchable, key))])
    except UnsupportedSearch as problem:
        raise InvalidParameter(f"These filters cannot be used: {problem}") from None


@dataclass(frozen=True)
class _Bound:
    """A field with its key, in place of the schema's own."""

    searchable: Searchable
    key: str

    def condition(self, key: str, term: Term) -> Q | Related:
        return self.searchable.condition(self.key, term)

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        return self.searchable.order(self.key, descending, joins, alias)


@dataclass(frozen=True)
class _Summaries:
    """A metric's last value or, where the script has put another into the summary, that one."""

    metrics: CountingMetrics

    def condition(self, key: str, term: Term) -> Q:
        override = key + OVERRIDE_SUFFIX
        is_overridden = _as_q(self.metrics.condition(override, _term("IS NOT NULL")))
        return _as_q(self.metrics.condition(override, term)) | ~is_overridden & _as_q(self.metrics.condition(key, term))

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        own = self.metrics.order(key + OVERRIDE_SUFFIX, descending, joins, f"{alias}_own")
        return [
            OrderBy(Coalesce(first.expression, second.expression), descending=first.descending, nulls_last=True)
            for first, second in zip(own, self.metrics.order(key, descending, joins, alias), strict=True)
        ]


class _Compiler:
    def __init__(self, rows: QuerySet[Candidate], summaries: _Summaries) -> None:
        self.rows, self.summaries = rows, summaries
        self._terms = self._values = 0

    def field(self, name: str) -> tuple[Searchable, str]:
        """Return the field that a name stands for, and its key."""
        family, dot, key = limits.check_text("A field's name", name, 2 * limits.KEY).partition(".")
        family = _folded(family)
        if dot and family == "config":
            first, *inner = key.split(".")
            return _PARAMS, ".".join([first, *(inner[1:] if inner[:1] == ["value"] else inner)])
        if dot and family in ("summary", "summarymetrics"):
            return (_OWN_FIGURES[key], "") if key in _OWN_FIGURES else (self.summaries, key)
        if not dot and family in _COLUMNS:
            return _COLUMNS[family], ""
        if not dot and family in _TAG_FIELDS:
            return _TAGS, _TAG_FIELDS[family]
        raise UnsupportedSearch(
            f"'{shorten(name)}' is not served. Use name, display_name, state, group, job_type, tags, notes, username, "
            "host, commit, created_at, heartbeat_at, duration, config.<key> or summary_metrics.<key>."
        )

    def all_of(self, filters: Any, depth: int = 0) -> Q:
        if not isinstance(filters, dict) or depth > limits.FILTER_DEPTH:
            raise UnsupportedSearch(f"a filter is an object, nested at most {limits.FILTER_DEPTH} deep.")
        return _all(self._part(name, wanted, depth + 1) for name, wanted in filters.items())

    def _part(self, name: str, wanted: Any, depth: int) -> Q:
        if name in ("$and", "$or", "$nor"):
            parts = [self.all_of(each, depth) for each in self._listed(wanted)]
            return _all(parts) if name == "$and" else _any(parts) if name == "$or" else ~_any(parts)
        if name == "$not":
            return ~self.all_of(wanted, depth)
        if depth > limits.FILTER_DEPTH:
            return self.all_of(wanted, depth)
        is_operators = isinstance(wanted, dict) and wanted and all(key.startswith("$") for key in wanted)
        tests = wanted if is_operators else {"$eq": wanted}
        return _all(self._test(name, operator, value, depth) for operator, value in tests.items())

    def _test(self, name: str, operator: str, value: Any, depth: int) -> Q:
        """As in MongoDB, a run that lacks the key is unequal to everything but null."""
        self._terms += 1
        if self._terms > limits.FILTER_TERMS:
            raise UnsupportedSearch(f"a filter holds at most {limits.FILTER_TERMS} comparisons.")
        match operator:
            case "$eq" | "$in":
                return self._equals(name, [value] if operator == "$eq" else self._listed(value))
            case "$ne" | "$nin":
                return ~self._equals(name, [value] if operator == "$ne" else self._listed(value))
            case "$all":
                return _all(self._test(name, "$eq", each, depth) for each in self._listed(value))
            case "$not":
                return ~self._part(name, value, depth + 1)
            case "$exists":
                return self._exists(name) if value else ~self._exists(name)
            case "$regex":
                return self._equals(name, self._matching(name, value))
        if operator not in _OPERATORS:
            served = ", ".join([*_OPERATORS, "$ne", "$in", "$nin", "$all", "$exists", "$regex", "$not"])
            raise UnsupportedSearch(f"'{shorten(operator)}' is not served. Use {served}.")
        return self._compare(name, _OPERATORS[operator], _literals(name, value)[:1])

    def _equals(self, name: str, values: list[Any]) -> Q:
        if name == "tags":
            keys = [runs.LABEL_PREFIX + _text(each) for each in values]
            return Q(pk__in=CandidateTag.objects.filter(key__in=keys).values("owner"))
        if any(isinstance(each, dict) and each for each in values):
            raise UnsupportedSearch(f"an object cannot be compared. Name its keys, as in {shorten(name)}.KEY.")
        literals = [literal for each in values for literal in _literals(name, each)]
        kinds = [[each for each in literals if isinstance(each, str) == is_text] for is_text in (True, False)]
        if self.field(name)[0] is self.summaries:
            kinds[0] = [each for each in values if isinstance(each, str)]
        lacking = [~self._exists(name)] if None in values else []
        return _any([*(self._compare(name, "IN", own) for own in kinds if own), *lacking])

    def _exists(self, name: str) -> Q:
        if name == "tags":
            return Q(pk__in=CandidateTag.objects.filter(key__startswith=runs.LABEL_PREFIX).values("owner"))
        if self.field(name)[0] is _PARAMS:
            key = self.field(name)[1]
            inner = Q(key__gt=f"{key}.", key__lt=f"{key}/")
            return Q(pk__in=Param.objects.filter(Q(key=key) | inner, owner__in=self.rows).values("owner"))
        return _EVERYTHING if isinstance(self.field(name)[0], Text) else self._compare(name, "IS NOT NULL", [])

    def _compare(self, name: str, operator: str, values: list[Literal]) -> Q:
        searchable, key = self.field(name)
        if searchable is self.summaries and any(isinstance(each, str) for each in values):
            raise UnsupportedSearch(
                f"only the numbers of a summary can be compared, and {shorten(name)} is given text."
            )
        return _as_q(searchable.condition(key, _term(operator, *values)))

    def _matching(self, name: str, pattern: Any) -> list[str]:
        """Return the values that a field has and the expression finds. RE2 runs it, so it cannot run away."""
        expression = compile_exact(_text(pattern))
        if name == "tags":
            keys = CandidateTag.objects.filter(owner__in=self.rows, key__startswith=runs.LABEL_PREFIX)
            texts = [
                key.removeprefix(runs.LABEL_PREFIX) for key in keys.order_by().values_list("key", flat=True).distinct()
            ]
        elif isinstance(field := self.field(name)[0], Pairs):
            pairs = field.table._default_manager.filter(Q(owner__in=self.rows), key=self.field(name)[1])
            texts = list(pairs.order_by().values_list("value", flat=True).distinct())
        elif isinstance(field, Text):
            texts = list(self.rows.annotate(text=F(field.column)).order_by().values_list("text", flat=True).distinct())
        else:
            raise UnsupportedSearch(f"{shorten(name)} is no text, so $regex does not apply.")
        return [text for text in texts if expression.search(text.encode())]

    def _listed(self, values: Any) -> list[Any]:
        if not isinstance(values, list):
            raise UnsupportedSearch(f"a list was expected in place of {shorten(values, 60)}.")
        self._values += len(values)
        if self._values > limits.FILTER_VALUES:
            raise UnsupportedSearch(f"a filter holds at most {limits.FILTER_VALUES:,} values.")
        return values


def _literals(name: str, value: Any) -> list[Literal]:
    """Return how a value may be stored. A param keeps anything but text as JSON, and MLflow spells true with a T."""
    if isinstance(value, str):
        return [_time(value) if _folded(name) in _TIMES else _text(value)]
    if isinstance(value, bool):
        return [json.dumps(value), str(value)] if name.startswith("config.") else [int(value)]
    if (number := as_float(value)) is not None and number == number:
        return [number]
    return [_text(json.dumps(value, ensure_ascii=False))] if value is not None or name.startswith("config.") else []


def _time(text: str) -> int:
    try:
        moment = datetime.fromisoformat(text)
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    except (ValueError, OverflowError):
        raise UnsupportedSearch(f"'{shorten(text, 60)}' is no time. Write it as 2026-05-31T12:00:00.") from None


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise UnsupportedSearch(f"text was expected in place of {shorten(value, 60)}.")
    return limits.check_text("A filter's value", value, limits.VALUE)


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


def _term(operator: str, *values: Literal) -> Term:
    if not values and operator != "IS NOT NULL":
        raise UnsupportedSearch(f"null cannot be compared with {operator}.")
    return Term(Field("", ""), operator, values, 0)


def _as_q(condition: Q | Related) -> Q:
    return condition if isinstance(condition, Q) else Q(pk__in=condition.rows.values(condition.owner))


def _all(parts: Iterable[Q]) -> Q:
    return reduce(and_, parts, _EVERYTHING)


def _any(parts: Iterable[Q]) -> Q:
    return reduce(or_, parts, _NOTHING)
