"""MLflow's `query_trace_metrics`."""

from typing import Annotated

from msgspec import Meta, Struct

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Role
from protocol import limits
from protocol.errors import InvalidParameter, invalid_value, missing_value
from protocol.messages import Ids, Int64, Reply, Required, enum_name, reply
from protocol.times import from_milliseconds
from traces.overview import queries
from traces.overview.metrics import VIEWS
from traces.records import MILLISECONDS
from tracking import selectors as tracking
from web.api import paging
from web.api.routing import Routes

routes = Routes()

AGGREGATION_TYPES = ("COUNT", "SUM", "AVG", "PERCENTILE", "MIN", "MAX")


class AggregationMessage(Struct):
    aggregation_type: str | int
    percentile_value: float | None = None


class QueryMetrics(Struct):
    experiment_ids: Ids
    view_type: str | int
    metric_name: Required
    aggregations: Annotated[list[AggregationMessage], Meta(max_length=limits.TRACE_METRIC_AGGREGATIONS)]
    dimensions: Annotated[list[str], Meta(max_length=limits.LIST_ITEMS)] = []
    filters: Annotated[list[str], Meta(max_length=limits.FILTER_TERMS)] = []
    time_interval_seconds: Int64 = 0
    start_time_ms: Int64 | None = None
    end_time_ms: Int64 | None = None
    max_results: int | None = None
    page_token: str = ""


@routes.add("traces/metrics", Role.GUEST, "POST")
def query_trace_metrics(actor: Actor, request: QueryMetrics) -> Reply:
    query = _query(request)
    size = paging.page_size(request.max_results, default=1000, maximum=limits.TRACE_METRIC_POINTS)
    if (first := parse_id(request.page_token or 0)) < 0:
        raise invalid_value("page_token", request.page_token, "Pass the token of the page before.")
    experiments = tracking.experiments_numbered(actor.project, request.experiment_ids, tracking.Scope.ACTIVE)
    found = queries.answer(list(experiments), query)
    points = [_wire_point(query, group, figures) for group, figures in found[first : first + size]]
    return reply(data_points=points, next_page_token=str(first + size) if first + size < len(found) else None)


def _query(request: QueryMetrics) -> queries.Query:
    for name in ("experiment_ids", "aggregations"):
        if not getattr(request, name):
            raise missing_value(name)
    start, end, seconds = request.start_time_ms, request.end_time_ms, request.time_interval_seconds
    if seconds < 0:
        raise invalid_value("time_interval_seconds", seconds, "It must be positive.")
    if seconds and (start is None or end is None):
        raise InvalidParameter("start_time_ms and end_time_ms are required if time_interval_seconds is set.")
    return queries.Query(
        view=VIEWS[enum_name("view_type", request.view_type, list(VIEWS))],
        name=request.metric_name,
        aggregations=[
            queries.Aggregation(
                enum_name("aggregation_type", each.aggregation_type, AGGREGATION_TYPES), each.percentile_value
            )
            for each in request.aggregations
        ],
        dimensions=list(dict.fromkeys(request.dimensions)),
        filters=request.filters,
        start_ms=MILLISECONDS.start if start is None else _in_calendar(start),
        end_ms=MILLISECONDS.stop if end is None else _in_calendar(end + 1),
        step_ms=1000 * seconds or None,
    )


def _in_calendar(milliseconds: int) -> int:
    return min(max(milliseconds, MILLISECONDS.start), MILLISECONDS.stop)


def _wire_point(query: queries.Query, group: queries.Group, figures: dict[str, float]) -> Reply:
    start_ms, labels = group
    dimensions = dict(zip(query.dimensions, labels, strict=True))
    if start_ms is not None:
        dimensions["time_bucket"] = from_milliseconds(_in_calendar(start_ms)).isoformat()
    return reply(metric_name=query.name, dimensions=dimensions or None, values=figures)
