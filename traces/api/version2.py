"""The routes of MLflow 2, which logs a trace when it starts and again when it ends."""

from uuid import uuid4

from msgspec import Struct

from projects.actors import Actor
from protocol.messages import Id, Ids, Int64, Pairs, Reply, Search, as_tags
from traces import records, selectors
from traces.api import base
from traces.models import Trace
from traces.services import infos
from traces.wire.infos import old_state, wire_old_info
from tracking import selectors as tracking
from web.api.routing import Routes

routes = Routes(view=base.LenientTextView)


class StartTrace(Struct):
    experiment_id: Id
    timestamp_ms: Int64
    request_metadata: Pairs = []
    tags: Pairs = []


class EndTrace(base.TraceRequest):
    timestamp_ms: Int64
    status: str | int = 0
    request_metadata: Pairs = []
    tags: Pairs = []


class SearchTraces(Search):
    experiment_ids: Ids = []


@routes.post("traces")
def start_trace(actor: Actor, request: StartTrace) -> Reply:
    info = records.TraceInfo(
        f"tr-{uuid4().hex}",
        request.timestamp_ms,
        tags=as_tags(request.tags),
        metadata=as_tags(request.request_metadata),
    )
    return _reply(infos.log_trace(actor, tracking.get_experiment(actor.project, request.experiment_id), info))


@routes.get("traces")
def search_traces(actor: Actor, request: SearchTraces) -> Reply:
    return base.search(actor, request.experiment_ids, request, wire_old_info)


@routes.patch("traces/<trace:trace_id>")
def end_trace(actor: Actor, request: EndTrace) -> Reply:
    tags, metadata, state = as_tags(request.tags), as_tags(request.request_metadata), old_state(request.status)
    return _reply(infos.end_trace(actor, request.trace_id, request.timestamp_ms, state, tags=tags, metadata=metadata))


@routes.get("traces/<trace_id>/info")
def get_trace_info(actor: Actor, request: base.TraceRequest) -> Reply:
    return _reply(selectors.get_trace(actor.project, request.trace_id))


def _reply(trace: Trace) -> Reply:
    return {"trace_info": base.render_infos([trace], wire_old_info)[0]}
