"""The routes of MLflow 3, which sends spans as they end, and the trace's info after the root."""

import time
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from database.connections import release_connection
from database.fields import now_ms
from projects.actors import Actor
from protocol import limits
from protocol.errors import NotFound
from protocol.messages import Ids, Reply, Search, reply
from traces import records, selectors
from traces.api import base
from traces.models import Span, Trace
from traces.services import infos
from traces.wire import otlp
from traces.wire.infos import InfoMessage, Location, expected_spans, wire_info
from tracking import selectors as tracking
from web.api.routing import Routes

lenient = Routes(view=base.LenientTextView)
routes = Routes()

# Spans that are still missing this long after the last write will not come, and the trace is served without them.
MAX_SPAN_DELAY_MS = 10_000
POLL_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.45)


class TraceMessage(Struct):
    trace_info: InfoMessage


class StartTrace(Struct):
    trace: TraceMessage


class SearchTraces(Search):
    locations: Annotated[list[Location], Meta(max_length=limits.LIST_ITEMS)] = []


class GetTrace(base.TraceRequest):
    allow_partial: bool = False


class GetTraces(Struct):
    trace_ids: Annotated[list[str], Meta(max_length=limits.TRACE_PAGE)] = []
    experiment_ids: Ids = []


@lenient.post("traces")
def start_trace(actor: Actor, request: StartTrace) -> Reply:
    message = request.trace.trace_info
    experiment = tracking.get_experiment(actor.project, message.trace_location.experiment_id)
    trace = infos.log_trace(actor, experiment, message.record())
    [info] = selectors.trace_infos([trace])
    # The client does not tell its user of spans that it failed to send. Told that some are missing, it sends all again.
    expected = expected_spans(info)
    has_spans = expected is not None and trace.span_count >= expected
    return {"trace": {"trace_info": wire_info(info, experiment.number, has_spans=has_spans)}}


@routes.search("traces/search")
def search_traces(actor: Actor, request: SearchTraces) -> Reply:
    return base.search(actor, [location.experiment_id for location in request.locations], request, wire_info)


@routes.get("traces/get")
def get_trace(actor: Actor, request: GetTrace) -> Reply:
    """Return a trace with its spans, waiting for those on their way: clients ask only once, even right away."""
    for pause in (0, *POLL_SECONDS):
        if pause:
            release_connection()
            time.sleep(pause)
        trace = selectors.get_trace(actor.project, request.trace_id)
        if found := _render_with_spans([trace], allow_partial=request.allow_partial):
            return {"trace": found[0]}
    raise NotFound(f"Trace with ID {request.trace_id} is not fully exported yet, please try again later.")


@routes.search("traces/batchGet")
def get_traces(actor: Actor, request: GetTraces) -> Reply:
    return reply(traces=_render_with_spans(_find(actor, request), allow_partial=False))


@routes.search("traces/batchGetInfos")
def get_trace_infos(actor: Actor, request: GetTraces) -> Reply:
    return reply(trace_infos=base.render_infos(_find(actor, request), wire_info))


@routes.get("traces/<trace:trace_id>")
def get_trace_info(actor: Actor, request: base.TraceRequest) -> Reply:
    trace = selectors.get_trace(actor.project, request.trace_id)
    return {"trace": {"trace_info": base.render_infos([trace], wire_info)[0]}}


def _find(actor: Actor, request: GetTraces) -> list[Trace]:
    """Return the traces in the order asked, without the unknown ones."""
    found = selectors.traces(actor.project).filter(eid__in=request.trace_ids).select_related("experiment")
    if request.experiment_ids:
        found = found.filter(experiment__in=tracking.experiments_numbered(actor.project, request.experiment_ids))
    by_id = {trace.eid: trace for trace in found}
    return [by_id[eid] for eid in dict.fromkeys(request.trace_ids) if eid in by_id]


def _render_with_spans(traces: Sequence[Trace], *, allow_partial: bool) -> list[Reply]:
    described = zip(traces, selectors.trace_infos(traces), strict=True)
    whole = [(trace, info) for trace, info in described if allow_partial or not _is_awaiting_spans(trace, info)]
    spans = selectors.read_spans(Span.objects.filter(trace__in=[trace.pk for trace, _ in whole]))
    return [
        reply(
            trace_info=wire_info(info, trace.experiment.number),
            spans=[otlp.wire_span(trace.eid, span) for span in spans[trace.pk]],
        )
        for trace, info in whole
    ]


def _is_awaiting_spans(trace: Trace, info: records.TraceInfo) -> bool:
    return trace.span_count < (expected_spans(info) or 0) and now_ms() - trace.updated_ms < MAX_SPAN_DELAY_MS
