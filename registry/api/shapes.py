"""How requests name models and versions, and how replies show them."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Prefetch, prefetch_related_objects
from msgspec import Struct

from projects.actors import Actor
from protocol.messages import Id, Reply, Required, reply, wire_pairs
from registry import selectors
from registry.models import Alias, Model, Version


class ModelRequest(Struct):
    name: Required

    def model(self, actor: Actor) -> Model:
        return selectors.get_model(actor.project, self.name)


class VersionRequest(ModelRequest):
    version: Id

    def model_version(self, actor: Actor) -> Version:
        return selectors.get_version(actor.project, self.name, self.version)


def model_reply(actor: Actor, model: Model) -> Reply:
    return {"registered_model": render_models(actor, [model])[0]}


def version_reply(version: Version) -> Reply:
    return {"model_version": render_versions([version])[0]}


def render_models(actor: Actor, models: Sequence[Model]) -> list[Reply]:
    prefetch_related_objects(models, "tags", Prefetch("aliases", Alias.objects.select_related("version")))
    latest = defaultdict(list)
    for version in render_versions(list(selectors.latest_versions(actor.project, models))):
        latest[version["name"]].append(version)
    return [
        reply(
            name=model.name,
            creation_timestamp=model.created_ms,
            last_updated_timestamp=model.updated_ms,
            description=model.description,
            latest_versions=latest[model.name],
            tags=wire_pairs(model.tags.all()),
            aliases=[{"alias": alias.name, "version": str(alias.version.number)} for alias in model.aliases.all()],
        )
        for model in models
    ]


def render_versions(versions: Sequence[Version]) -> list[Reply]:
    prefetch_related_objects(versions, "tags", "aliases")
    return [
        reply(
            id=version.public_id,
            name=version.model.name,
            version=str(version.number),
            creation_timestamp=version.created_ms,
            last_updated_timestamp=version.updated_ms,
            user_id=version.author,
            current_stage=version.stage,
            description=version.description,
            source=version.source,
            run_id=version.run_id,
            run_link=version.run_link,
            model_id=version.logged_model_eid or None,
            status="READY",
            locked=version.is_locked,
            digest=version.digest or None,
            tags=wire_pairs(version.tags.all()),
            aliases=[name for name in (*(alias.name for alias in version.aliases.all()), version.semver) if name],
        )
        for version in versions
    ]
