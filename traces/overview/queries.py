"""Answers a query for one metric, exactly: from the overview's figures if they suffice, or else from the rows."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from database.tables import snapshot
from protocol import limits
from protocol.errors import InvalidParameter, invalid_value, shorten
from traces import records, selectors
from traces.models import Trace, TraceLink, TraceMetadata, TraceTag
from traces.models.rollups import HOUR
from traces.overview import reading, sketch
from traces.overview.figures import Sum
from traces.overview.metrics import TRACES, VIEWS, Metric, View
from traces.usage import TOKEN_KINDS
from tracking.models import Experiment

Group = tuple[int | None, tuple[str, ...]]
"""The start of a step of time, if there are steps, and a value of each dimension."""

_FILTER = re.compile(
    r"""\s*`?(?P<view>\w+)`?\.(?P<entity>\w+)(?:\.(?P<key>`[^`]+`|"[^"]+"|'[^']+'|[^\s=!<>`"']+))?"""
    r"""\s*=\s*(?P<value>'(?:[^']|'')*'|"(?:[^"]|"")*")\s*"""
)


class Aggregation(NamedTuple):
    kind: str
    percent: float | None = None

    @property
    def label(self) -> str:
        return f"P{self.percent}" if self.kind == "PERCENTILE" else self.kind


@dataclass(frozen=True)
class Query:
    view: View
    name: str
    aggregations: Sequence[Aggregation]
    dimensions: list[str]
    filters: Sequence[str]
    start_ms: int
    end_ms: int
    """The first millisecond that is left out."""
    step_ms: int | None

    @property
    def metric(self) -> Metric:
        return self.view.metrics[self.name]


def answer(experiments: Sequence[Experiment], query: Query) -> list[tuple[Group, dict[str, float]]]:
    """Return each group that has a value, in order, with its aggregations by their labels."""
    _check(query)
    with snapshot():
        found = (_from_figures if _is_in_figures(query) else _from_rows)(experiments, query)
    return sorted(found.items())


def _check(query: Query) -> None:
    if query.name not in query.view.metrics:
        raise invalid_value("metric_name", query.name, f"It must be one of {', '.join(query.view.metrics)}.")
    for field, asked, allowed in (
        ("aggregation_type", [each.kind for each in query.aggregations], query.metric.aggregations),
        ("dimensions", query.dimensions, query.metric.dimensions),
    ):
        if wrong := [each for each in asked if each not in allowed]:
            raise invalid_value(field, wrong[0], f"The metric {query.name} takes {', '.join(allowed) or 'none'}.")
    for kind, percent in query.aggregations:
        if kind == "PERCENTILE" and (percent is None or not 0 <= percent <= 100):
            raise invalid_value("percentile_value", percent, "It must be from 0 to 100.")
        if kind != "PERCENTILE" and percent is not None:
            raise invalid_value("percentile_value", percent, f"It goes with PERCENTILE, not with {kind}.")


def _is_in_figures(query: Query) -> bool:
    return (
        query.view is TRACES
        and query.name in ("trace_count", *TOKEN_KINDS)
        and all(each.kind in ("COUNT", "SUM", "AVG") for each in query.aggregations)
        and "trace_name" not in query.dimensions
        and not query.filters
        and (query.step_ms or HOUR) % HOUR == 0
    )


def _from_figures(experiments: Sequence[Experiment], query: Query) -> dict[Group, dict[str, float]]:
    sums: defaultdict[Group, Sum] = defaultdict(Sum)
    for experiment in experiments:
        by_step = reading.over_time(experiment.pk, query.start_ms, query.end_ms, query.step_ms, by_group=False)
        for start, figures in by_step.items():
            step = start if query.step_ms else None
            if query.name == "trace_count":
                for state, count in figures.all.states.items():
                    sums[step, (state,) if query.dimensions else ()].count += count
            elif query.name in figures.all.tokens:
                sums[step, ()].merge(figures.all.tokens[query.name])
    return _with_zero(query, {group: _aggregate(query, each, ()) for group, each in sums.items()})


def _from_rows(experiments: Sequence[Experiment], query: Query) -> dict[Group, dict[str, float]]:
    metric = query.metric
    samples: defaultdict[Group, Any] = defaultdict(set if metric.is_distinct else lambda: array("d"))
    for moment, labels, value in query.view.read(_rows(experiments, query), metric, query.dimensions):
        own = samples[reading.floor(moment, query.step_ms) if query.step_ms else None, tuple(labels)]
        (own.add if metric.is_distinct else own.append)(value)
    found = {}
    for group, own in samples.items():
        ordered = [] if metric.is_distinct else sorted(own)
        found[group] = _aggregate(query, Sum(len(own), math.fsum(ordered)), ordered)
    return _with_zero(query, found)


def _aggregate(query: Query, summed: Sum, ordered: Sequence[float]) -> dict[str, float]:
    def value(kind: str, percent: float | None) -> float:
        if kind in ("COUNT", "SUM", "AVG"):
            return {"COUNT": summed.count, "SUM": summed.total, "AVG": summed.total / summed.count}[kind]
        return sketch.interpolate(ordered.__getitem__, len(ordered), {"MIN": 0, "MAX": 100}.get(kind, percent or 0))

    return {each.label: float(value(*each)) for each in query.aggregations}


def _with_zero(query: Query, found: dict[Group, dict[str, float]]) -> dict[Group, dict[str, float]]:
    """A count of everything has an answer even where there is nothing. No other aggregation has."""
    is_one_count = query.aggregations[0].kind == "COUNT" and not (query.dimensions or query.step_ms)
    return {(None, ()): {"COUNT": 0.0}} if is_one_count and not found else found


def _rows(experiments: Sequence[Experiment], query: Query) -> QuerySet[Any]:
    of_traces, of_rows = Q(), Q()
    if query.metric.goes_by_own_time:
        of_rows &= Q(start_ns__gte=query.start_ms * 10**6, start_ns__lt=query.end_ms * 10**6)
    else:
        of_traces &= Q(start_ms__gte=query.start_ms, start_ms__lt=query.end_ms)
    for text in query.filters:
        name, key, value = _parse(text)
        if name in query.view.filters and not key:
            of_rows &= Q((query.view.filters[name], value))
        elif needed := [view.name for view in VIEWS.values() if name in view.filters and not key]:
            raise InvalidParameter(f"Filtering by {name} needs the view type {needed[0]}, not {query.view.name}.")
        else:
            of_traces &= _trace_condition(text, name, key, value)
    traces: QuerySet[Trace] = selectors.traces_in(experiments).filter(of_traces)
    return query.view.rows(traces).filter(of_rows)


def _parse(text: str) -> tuple[str, str, str]:
    """Return the name, the key and the value of a filter such as `trace.tag.env = 'test'`."""
    if not (match := _FILTER.fullmatch(limits.check_text("filter", text, limits.FILTER))):
        raise _invalid_filter(text, "Expected one name, = and a value in quotes, such as trace.status = 'OK'.")
    key, quote = match["key"] or "", match["value"][0]
    value = match["value"][1:-1].replace(2 * quote, quote)
    return f"{match['view']}.{match['entity']}", key[1:-1] if key.startswith(("`", '"', "'")) else key, value


def _trace_condition(text: str, name: str, key: str, value: str) -> Q:
    if (name, key) == ("trace.status", ""):
        return Q(state=value)
    if (name, key) == ("trace.metadata", records.SOURCE_RUN):
        return Q(Exists(TraceLink.objects.filter(trace=OuterRef("pk"), kind=TraceLink.Kind.RUN, target=value)))
    if name in ("trace.tag", "trace.metadata") and key:
        table = TraceTag if name == "trace.tag" else TraceMetadata
        return Q(Exists(table.objects.filter(owner=OuterRef("pk"), key=key, value=value)))
    own = [each for view in VIEWS.values() for each in view.filters]
    raise _invalid_filter(
        text, f"Valid names are trace.status, trace.tag.<key>, trace.metadata.<key>, {', '.join(own)}."
    )


def _invalid_filter(text: str, reason: str) -> InvalidParameter:
    return InvalidParameter(f"Invalid filter '{shorten(text)}'. {reason}")
