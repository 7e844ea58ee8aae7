"""Registers an artifact as a version of a model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from database.transactions import write_transaction
from packages_app.selectors import Tree
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import AlreadyExists, InvalidParameter, PermissionDenied, shorten
from registry import labels, selectors
from registry.models import Model, Version
from registry.services import aliases, guards, models, versions
from tracking.artifacts import entries_of
from tracking.models import Artifact
from tracking.records import ArtifactEntry
from tracking.services import artifacts


@write_transaction()
def link_artifact(actor: Actor, artifact: Artifact, name: str, alias_names: Sequence[str] = ()) -> Version:
    """Make the artifact a version of the model of this name, unless it is one already, and give that the aliases."""
    actor.require_feature(Feature.REGISTRY)
    if not selectors.models(actor.project).filter(name=name).exists():
        with suppress(AlreadyExists):
            models.create_model(actor, name)
    model = models.get_for_update(actor, selectors.get_model(actor.project, name))
    artifact = artifacts.check_finished(artifacts.check_active(artifacts.get_for_update(actor, artifact)))
    version = model.versions.filter(artifact=artifact, deleted_at=None).first() or _register(actor, artifact, model)
    for alias in alias_names:
        try:
            if alias.lower() != labels.LATEST:
                aliases.set_alias(actor, version, alias)
        except guards.Protected as refusal:
            advice = "Nothing was linked. Link without that alias, and ask for it on the model's Releases tab."
            raise PermissionDenied(f"{refusal.cause} {advice}") from None
    return version


def _register(actor: Actor, artifact: Artifact, model: Model) -> Version:
    kind = artifact.collection.type
    if model.is_prompt:
        raise InvalidParameter(f"{model} is a prompt. Link to another name.")
    # Clients may keep a registry for each type, where this server has one for all.
    linked = model.versions.filter(deleted_at=None, artifact__isnull=False)
    if other := linked.exclude(artifact__collection__type=kind).values_list("artifact__collection__type").first():
        raise InvalidParameter(f"{model} holds artifacts of the type '{other[0]}', not '{kind}'. Link to another name.")
    if not (entries := entries_of(artifact)):
        raise InvalidParameter(f"{artifact} has no files, so there is nothing to load.")
    outside = _common_place(artifact, entries) if any(each.reference for each in entries.values()) else ""
    return versions.create_from_artifact(actor, model, artifact, outside or Tree(artifact.package_id))


def _common_place(artifact: Artifact, entries: Mapping[str, ArtifactEntry]) -> str:
    """Return the one URI from which a client downloads all that the artifact refers to."""
    (path, first), *others = entries.items()
    folder = first.reference.removesuffix(f"/{path}")
    is_together = all(each.reference == f"{folder}/{name}" for name, each in entries.items())
    if (others and not is_together) or first.reference.startswith("wandb-"):
        raise InvalidParameter(
            f"{shorten(artifact)} refers to files in several places, or in other artifacts, so the MLflow client could "
            "not load it. Add the files themselves, or refer to one folder."
        )
    return folder if others else first.reference
