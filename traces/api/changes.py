"""Tags, links and deletion, which are the same in both generations of the API."""

from typing import Annotated

from msgspec import Meta, Struct

from projects.actors import Actor
from protocol import limits
from protocol.messages import Id, Int64, Reply, Required
from traces.api.base import TraceRequest
from traces.services import deletion, infos
from tracking import selectors
from web.api.routing import Routes

routes = Routes()

TraceIds = Annotated[list[str], Meta(max_length=limits.LIST_ITEMS)]


class TraceTagRequest(TraceRequest):
    key: Required
    value: str = ""


class DeleteTraces(Struct):
    experiment_id: Id
    request_ids: TraceIds = []
    max_timestamp_millis: Int64 | None = None
    max_traces: Int64 | None = None


class LinkToRun(Struct):
    run_id: Required
    trace_ids: Annotated[list[str], Meta(max_length=limits.TRACE_PAGE)] = []


class PromptVersion(Struct):
    name: Required
    version: Id


class LinkPrompts(TraceRequest):
    prompt_versions: Annotated[list[PromptVersion], Meta(max_length=limits.LIST_ITEMS)] = []


@routes.post("traces/delete-traces")
def delete_traces(actor: Actor, request: DeleteTraces) -> Reply:
    count = deletion.delete_traces(
        actor,
        selectors.get_experiment(actor.project, request.experiment_id),
        trace_ids=request.request_ids,
        max_start_ms=request.max_timestamp_millis,
        limit=request.max_traces,
    )
    return {"traces_deleted": count}


@routes.post("traces/link-to-run")
def link_traces_to_run(actor: Actor, request: LinkToRun) -> None:
    infos.link_traces_to_run(actor, request.trace_ids, request.run_id)


@routes.post("traces/link-prompts")
def link_prompts_to_trace(actor: Actor, request: LinkPrompts) -> None:
    infos.link_prompts(actor, request.trace_id, [(each.name, str(each.version)) for each in request.prompt_versions])


@routes.patch("traces/<trace_id>/tags")
def set_trace_tag(actor: Actor, request: TraceTagRequest) -> None:
    infos.set_trace_tags(actor, request.trace_id, {request.key: request.value})


@routes.delete("traces/<trace_id>/tags")
def delete_trace_tag(actor: Actor, request: TraceTagRequest) -> None:
    infos.delete_trace_tag(actor, request.trace_id, request.key)
