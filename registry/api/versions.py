"""MLflow's model-versions/* routes: versions, their stages and their tags."""

from projects.actors import Actor
from projects.models import Feature
from protocol import addresses
from protocol.messages import Pairs, Reply, Required, Search, as_tags, reply
from registry import labels, search
from registry.api.shapes import ModelRequest, VersionRequest, render_versions, version_reply
from registry.services import stages, tags, versions
from web.api import paging
from web.api.routing import Routes

routes = Routes(Feature.REGISTRY)


class CreateVersion(ModelRequest):
    source: str = ""
    run_id: str = ""
    model_id: str = ""
    description: str = ""
    run_link: str = ""
    tags: Pairs = []


class UpdateVersion(VersionRequest):
    description: str = ""


class TransitionStage(VersionRequest):
    stage: Required
    archive_existing_versions: bool = False


class VersionTagRequest(VersionRequest):
    key: Required
    value: str = ""


@routes.post("model-versions/create")
def create_version(actor: Actor, request: CreateVersion) -> Reply:
    version = versions.create_version(
        actor,
        request.model(actor),
        source=request.source,
        run_id=request.run_id,
        model_id=request.model_id,
        description=request.description,
        run_link=request.run_link,
        tags=as_tags(request.tags),
    )
    return version_reply(version)


@routes.get("model-versions/get")
def get_version(actor: Actor, request: VersionRequest) -> Reply:
    return version_reply(request.model_version(actor))


@routes.get("model-versions/get-download-uri")
def get_download_uri(actor: Actor, request: VersionRequest) -> Reply:
    version = request.model_version(actor)
    return {"artifact_uri": version.outside_uri or addresses.version_uri(version.public_id)}


@routes.get("model-versions/search")
def search_versions(actor: Actor, request: Search) -> Reply:
    size = paging.page_size(request.max_results, default=200_000, maximum=200_000)
    found = search.search_versions(actor.project, request.filter, request.order_by)
    page, token = paging.page(actor, found, size, request)
    return reply(model_versions=render_versions(page), next_page_token=token)


@routes.patch("model-versions/update")
def update_version(actor: Actor, request: UpdateVersion) -> Reply:
    return version_reply(versions.update_version(actor, request.model_version(actor), description=request.description))


@routes.post("model-versions/transition-stage")
def transition_stage(actor: Actor, request: TransitionStage) -> Reply:
    stage = labels.parse_stage(request.stage)
    version, archive = request.model_version(actor), request.archive_existing_versions
    return version_reply(stages.transition_stage(actor, version, stage, archive_existing=archive))


@routes.post("model-versions/lock")
def lock_version(actor: Actor, request: VersionRequest) -> Reply:
    return version_reply(versions.lock_version(actor, request.model_version(actor)))


@routes.delete("model-versions/delete")
def delete_version(actor: Actor, request: VersionRequest) -> None:
    versions.delete_version(actor, request.model_version(actor))


@routes.post("model-versions/set-tag")
def set_version_tag(actor: Actor, request: VersionTagRequest) -> None:
    tags.set_tag(actor, request.model_version(actor), request.key, request.value)


@routes.delete("model-versions/delete-tag")
def delete_version_tag(actor: Actor, request: VersionTagRequest) -> None:
    tags.set_tag(actor, request.model_version(actor), request.key, None)
