"""MLflow's metrics/* routes."""

import math
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import msgspec

from projects.actors import Actor
from protocol.messages import SPELLED_NUMBERS, Required
from tracking.api.shapes import RunRequest, WireMetric
from tracking.series.history import history
from tracking.series.points import Points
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
def get_metric_history(actor: Actor, request: GetHistory) -> Iterator[bytes]:
    """Return a metric's points: all of them, without `max_results`. As in MLflow, an unknown run or key has none."""
    room = paging.page_size(request.max_results, default=2**63, maximum=2**31)
    key = request.metric_key
    scope = [actor.project.pk, request.eid, key]
    after = paging.read_token(scope, request.page_token, LastPoint) if request.page_token else None
    last, token = None, b""
    for points in history(actor.project.pk, request.eid, key, after):
        if shown := points[:room]:
            yield (b"," if last else b'{"metrics":[') + _as_json(key, shown)[1:-1]
            last = LastPoint(*shown.last())
        if (room := room - len(points)) < 0:
            token = b',"next_page_token":' + msgspec.json.encode(paging.make_token(scope, last))
            break
    yield b"]%b}" % token if last else b"{}"


def _as_json(key: str, points: Points) -> bytes:
    values: list[float | str] = points.values.tolist()  # type: ignore[assignment]
    if not math.isfinite(sum(points.values)):
        values = [SPELLED_NUMBERS.get(value if value == value else None, value) for value in points.values]
    return msgspec.json.encode(list(map(WireMetric, repeat(key), values, points.times, points.steps)))
