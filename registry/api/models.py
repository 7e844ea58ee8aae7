"""MLflow's registered-models/* routes: models, their tags and their aliases."""

from typing import Annotated

from msgspec import Meta

from projects.actors import Actor
from projects.models import Feature
from protocol import limits
from protocol.messages import Pairs, Reply, Required, Search, as_tags, reply
from registry import labels, search, selectors
from registry.api.shapes import ModelRequest, VersionRequest, model_reply, render_models, render_versions, version_reply
from registry.services import aliases, models, tags
from web.api import paging
from web.api.routing import Routes

routes = Routes(Feature.REGISTRY)


class CreateModel(ModelRequest):
    description: str = ""
    tags: Pairs = []


class UpdateModel(ModelRequest):
    description: str = ""


class RenameModel(ModelRequest):
    new_name: Required


class ModelTagRequest(ModelRequest):
    key: Required
    value: str = ""


class GetLatestVersions(ModelRequest):
    stages: Annotated[list[str], Meta(max_length=limits.FILTER_TERMS)] = []


class AliasRequest(ModelRequest):
    alias: Required


class SetAlias(VersionRequest):
    alias: Required


@routes.post("registered-models/create")
def create_model(actor: Actor, request: CreateModel) -> Reply:
    model = models.create_model(actor, request.name, description=request.description, tags=as_tags(request.tags))
    return model_reply(actor, model)


@routes.get("registered-models/get")
def get_model(actor: Actor, request: ModelRequest) -> Reply:
    return model_reply(actor, request.model(actor))


@routes.patch("registered-models/update")
def update_model(actor: Actor, request: UpdateModel) -> Reply:
    return model_reply(actor, models.update_model(actor, request.model(actor), description=request.description))


@routes.post("registered-models/rename")
def rename_model(actor: Actor, request: RenameModel) -> Reply:
    return model_reply(actor, models.rename_model(actor, request.model(actor), request.new_name))


@routes.delete("registered-models/delete")
def delete_model(actor: Actor, request: ModelRequest) -> None:
    models.delete_model(actor, request.model(actor))


@routes.get("registered-models/list")
@routes.get("registered-models/search")
def search_models(actor: Actor, request: Search) -> Reply:
    size = paging.page_size(request.max_results, default=100, maximum=1000)
    found = search.search_models(actor.project, request.filter, request.order_by)
    page, token = paging.page(actor, found, size, request)
    return reply(registered_models=render_models(actor, page), next_page_token=token)


@routes.search("registered-models/get-latest-versions")
def get_latest_versions(actor: Actor, request: GetLatestVersions) -> Reply:
    return reply(model_versions=render_versions(list(selectors.latest_in_stages(request.model(actor), request.stages))))


@routes.post("registered-models/set-tag")
def set_model_tag(actor: Actor, request: ModelTagRequest) -> None:
    tags.set_tag(actor, request.model(actor), request.key, request.value)


@routes.delete("registered-models/delete-tag")
def delete_model_tag(actor: Actor, request: ModelTagRequest) -> None:
    tags.set_tag(actor, request.model(actor), request.key, None)


@routes.get("registered-models/alias")
def get_version_by_alias(actor: Actor, request: AliasRequest) -> Reply:
    return version_reply(selectors.get_version_by_alias(request.model(actor), request.alias))


@routes.post("registered-models/alias")
def set_alias(actor: Actor, request: SetAlias) -> None:
    if not labels.is_semver(request.alias):
        # As in MLflow, a bad name is refused before the version is looked up.
        labels.check_settable_alias(request.alias)
    aliases.set_alias(actor, request.model_version(actor), request.alias)


@routes.delete("registered-models/alias")
def delete_alias(actor: Actor, request: AliasRequest) -> None:
    aliases.delete_alias(actor, request.model(actor), request.alias)
