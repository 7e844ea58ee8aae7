"""MLflow's metrics of traces, spans and assessments: which there are, and where each finds its values."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Case, F, OuterRef, QuerySet, Subquery, TextField, Value, When
from django.db.models.functions import Concat, Left, NullIf

from protocol import limits
from traces import records, values
from traces.models import Assessment, Span, SpanAttribute, Trace, TraceMetadata
from traces.scores.rule import TEXT_CHARS, read_value
from traces.usage import TOKEN_KINDS

_SPREAD = ("AVG", "MIN", "MAX", "PERCENTILE")
_AMOUNT = ("SUM", *_SPREAD)
_OF_MODEL = ("span_model_name", "span_model_provider")


@dataclass(frozen=True)
class Metric:
    aggregations: tuple[str, ...]
    dimensions: tuple[str, ...]
    column: Any = field(default_factory=lambda: Value(1))
    """What is read of each row. A row where it is NULL does not count."""
    value: Callable[[Any], Any] = float
    """Makes of that the value to aggregate, or None if it holds none."""
    is_distinct: bool = False
    """Whether equal values count once."""
    goes_by_own_time: bool = False
    """Whether a range of time chooses spans by their own start. Otherwise it is their trace's."""


@dataclass(frozen=True)
class View:
    """One kind of row that can be counted."""

    name: str
    rows: Callable[[QuerySet[Trace]], QuerySet[Any]]
    start_ms: Any
    metrics: Mapping[str, Metric]
    dimensions: Mapping[str, Any]
    """The column of each. A row where it is NULL does not count."""
    filters: Mapping[str, str] = field(default_factory=dict)
    """The column of each of its own names in a filter."""
    wordings: Mapping[str, Callable[[str], str]] = field(default_factory=dict)
    """What makes a dimension's label of its column, where the two differ."""

    def read(self, rows: QuerySet[Any], metric: Metric, dimensions: list[str]) -> Iterator[tuple[int, list[str], Any]]:
        """Yield the time, the dimensions and the value of each row that has them all."""
        columns = [self.start_ms, metric.column, *(self.dimensions[name] for name in dimensions)]
        named = {f"column_{at}": column for at, column in enumerate(columns)}
        wordings = [(at, self.wordings[name]) for at, name in enumerate(dimensions) if name in self.wordings]
        for moment, stored, *labels in rows.annotate(**named).values_list(*named).iterator():
            if stored is not None and None not in labels and (value := metric.value(stored)) is not None:
                for at, word in wordings:
                    labels[at] = word(labels[at])
                yield moment, labels, value


def _metadata(key: str) -> Subquery:
    return Subquery(TraceMetadata.objects.filter(owner=OuterRef("pk"), key=key).values("value"))


def _attribute(key: str, length: int, **conditions: bool) -> Subquery:
    rows = SpanAttribute.objects.filter(owner=OuterRef("pk"), key=key, **conditions)
    return Subquery(rows.values_list(Left("value", length)))


def _number_named(name: str) -> Callable[[str], float | None]:
    return lambda text: values.amounts_in(text).get(name)


def _as_mlflow_json(marked: str) -> str:
    """Write an assessment's value as MLflow does, with every number a float. A first letter says if it is JSON."""
    return json.dumps(json.loads(marked[1:], parse_int=float) if marked[0] == "J" else marked[1:])


TRACES = View(
    "TRACES",
    rows=lambda traces: traces,
    start_ms=F("start_ms"),
    metrics={
        "trace_count": Metric(("COUNT",), ("trace_name", "trace_status")),
        "session_count": Metric(("COUNT",), (), _metadata(records.SESSION), str, is_distinct=True),
        "latency": Metric(_SPREAD, ("trace_name",), F("duration_ms")),
        **{
            kind: Metric(_AMOUNT, ("trace_name",), _metadata(records.TRACE_USAGE), _number_named(kind))
            for kind in TOKEN_KINDS
        },
    },
    dimensions={"trace_name": NullIf("name", Value("")), "trace_status": F("state")},
)
SPANS = View(
    "SPANS",
    rows=lambda traces: Span.objects.filter(trace__in=traces),
    start_ms=F("start_ns") / 10**6,
    metrics={
        "span_count": Metric(("COUNT",), ("span_name", "span_type", "span_status", *_OF_MODEL)),
        "latency": Metric(_SPREAD, ("span_name", "span_status"), (F("end_ns") - F("start_ns")) / 10**6),
        **{
            kind: Metric(
                _AMOUNT, _OF_MODEL, _attribute(records.COST, limits.VALUE), _number_named(kind), goes_by_own_time=True
            )
            for kind in ("input_cost", "output_cost", "total_cost")
        },
    },
    dimensions={
        "span_name": F("name"),
        "span_type": F("type"),
        "span_status": F("status"),
        "span_model_name": _attribute(records.MODEL, limits.NAME, is_json=False),
        "span_model_provider": _attribute(records.PROVIDER, limits.NAME, is_json=False),
    },
    filters={"span.name": "name", "span.status": "status", "span.type": "type"},
)
ASSESSMENTS = View(
    "ASSESSMENTS",
    rows=lambda traces: Assessment.objects.filter(trace__in=traces, is_valid=True),
    start_ms=F("trace__start_ms"),
    metrics={
        "assessment_count": Metric(("COUNT",), ("assessment_name", "assessment_value")),
        "assessment_value": Metric(
            _SPREAD, ("assessment_name",), Left("text", TEXT_CHARS), lambda text: read_value(text)[1]
        ),
    },
    dimensions={
        "assessment_name": F("name"),
        "assessment_value": Concat(
            Case(When(is_json=True, then=Value("J")), default=Value("T")), "text", output_field=TextField()
        ),
    },
    wordings={"assessment_value": _as_mlflow_json},
    filters={"assessment.name": "name", "assessment.type": "kind"},
)
VIEWS = {view.name: view for view in (TRACES, SPANS, ASSESSMENTS)}
