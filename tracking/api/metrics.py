"""MLflow's metrics/* routes."""

from typing import NamedTuple

from projects.actors import Actor
from protocol.messages import SPELLED_NUMBERS, Reply, Required, reply
from tracking.api.shapes import RunRequest, WireMetric
from tracking.sql import metrics as sql
from web.api import paging
from web.api.routing import Routes

routes = Routes()


class GetHistory(RunRequest):
    metric_key: Required
    max_results: int | None = None
    page_token: str = ""


class LastPoint(NamedTuple):
    """Where a page of a history ends."""

    step: int
    timestamp: int
    value: float
    is_nan: bool


@routes.get("metrics/get-history")
def get_metric_history(actor: Actor, request: GetHistory) -> Reply:
    """Return a metric's points: all of them, without `max_results`. As in MLflow, an unknown run or key has none."""
    size = paging.page_size(request.max_results, default=2**31, maximum=2**31)
    key = request.metric_key
    scope = [actor.project.pk, request.eid, key]
    after = paging.read_token(scope, request.page_token, LastPoint) if request.page_token else None
    points = sql.history(actor.project.pk, request.eid, key, after, size + 1)
    as_json = SPELLED_NUMBERS.get
    metrics = [WireMetric(key, as_json(value, value), timestamp, step) for step, timestamp, value in points[:size]]
    if len(points) <= size:
        return reply(metrics=metrics)
    step, timestamp, value = points[size - 1]
    last = LastPoint(step, timestamp, value or 0.0, is_nan=value is None)
    return reply(metrics=metrics, next_page_token=paging.make_token(scope, last))
