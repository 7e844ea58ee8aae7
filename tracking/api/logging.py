"""runs/log-* and runs/outputs: the routes that training scripts keep busy."""

import json
from typing import Annotated, Any

from msgspec import Meta, Struct

from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter, invalid_value
from protocol.messages import Int64, Pair, Required, as_params, as_tags
from tracking.api.shapes import RunRequest, required_run_id
from tracking.records import Metric
from tracking.services import logging
from web.api.routing import Routes

routes = Routes()

MAX_ITEMS = Meta(max_length=limits.BATCH_TOTAL)


class LogMetric(Metric):
    run_id: str = ""
    run_uuid: str = ""


class LogParam(RunRequest):
    key: Required
    value: str = ""


class LogBatch(RunRequest):
    metrics: list[Metric] = []
    params: list[Pair] = []
    tags: list[Pair] = []


class LogModel(RunRequest):
    model_json: Required


class WireModel(Struct):
    model_id: Required
    step: Int64 = 0


class LogOutputs(RunRequest):
    models: Annotated[list[WireModel], MAX_ITEMS] = []


@routes.post("runs/log-metric")
def log_metric(actor: Actor, request: LogMetric) -> None:
    logging.log_batch(actor, required_run_id(request.run_id, request.run_uuid), metrics=[request])


@routes.post("runs/log-batch")
def log_batch(actor: Actor, request: LogBatch) -> None:
    """Store metrics, params and tags together, within MLflow's limits for one batch."""
    for kind, count, limit in (
        ("metrics", len(request.metrics), limits.BATCH_METRICS),
        ("params", len(request.params), limits.BATCH_PARAMS),
        ("tags", len(request.tags), limits.BATCH_TAGS),
        ("metrics, params, and tags", len(request.metrics + request.params + request.tags), limits.BATCH_TOTAL),
    ):
        if count > limit:
            raise InvalidParameter(
                f"A batch logging request can contain at most {limit} {kind}. Got {count} {kind}. "
                f"Please split up {kind} across multiple requests and try again."
            )
    logging.log_batch(
        actor, request.eid, metrics=request.metrics, params=as_params(request.params), tags=as_tags(request.tags)
    )


@routes.post("runs/log-parameter")
def log_param(actor: Actor, request: LogParam) -> None:
    logging.log_batch(actor, request.eid, params={request.key: request.value})


@routes.post("runs/outputs")
def log_outputs(actor: Actor, request: LogOutputs) -> None:
    logging.log_outputs(actor, request.eid, [(model.model_id, model.step) for model in request.models])


@routes.post("runs/log-model")
def log_model(actor: Actor, request: LogModel) -> None:
    """Add a model's description to the run's history of models, as MLflow 1 and 2 ask."""
    text = limits.check_text("model_json", request.model_json, logging.MODEL_HISTORY_LIMIT)
    try:
        description: Any = json.loads(text)
    except (ValueError, RecursionError):
        description = None
    if not isinstance(description, dict):
        raise invalid_value("model_json", text, "Malformed model info. It must be a JSON object.")
    if missing := sorted({"artifact_path", "flavors", "run_id", "utc_time_created"} - description.keys()):
        raise InvalidParameter(f"Model json is missing mandatory fields: {missing}")
    logging.record_model(actor, request.eid, description)
