"""Changes finished artifacts, and records who used them. `artifact_drafts` makes them."""

from collections.abc import Collection as Several
from collections.abc import Sequence

from django.utils import timezone

from database.fields import now_ms
from database.transactions import locked, write_transaction
from projects.actors import Actor
from projects.models import Role
from protocol import limits
from protocol.errors import InvalidParameter, in_trash, invalid_value
from tracking import artifacts as selectors
from tracking.models import Artifact, ArtifactAlias, ArtifactUse, Collection
from tracking.services import candidates, experiments


@write_transaction()
def record_use(actor: Actor, run_id: str, artifact: Artifact) -> None:
    """Record that a candidate used the artifact."""
    pk = candidates.lock_for_update(actor, run_id)
    check_finished(selectors.get_artifact(actor.project, artifact.pk))
    ArtifactUse.objects.get_or_create(candidate_id=pk, artifact=artifact, is_output=False)


@write_transaction()
def update_artifact(
    actor: Actor,
    artifact: Artifact,
    *,
    description: str | None = None,
    metadata: str | None = None,
    add_tags: Several[str] = (),
    remove_tags: Several[str] = (),
) -> Artifact:
    """Change what describes an artifact. Its files never change."""
    artifact = check_active(get_for_update(actor, artifact))
    artifact.description = artifact.description if description is None else description
    artifact.metadata = artifact.metadata if metadata is None else metadata
    artifact.tags = sorted({*artifact.tags, *add_tags}.difference(remove_tags))
    artifact.updated_ms = now_ms()
    check_fields(artifact)
    artifact.save()
    return artifact


@write_transaction()
def add_aliases(actor: Actor, artifact: Artifact, names: Sequence[str]) -> None:
    """Give a version aliases, taking each from any other version of its collection."""
    artifact = check_finished(check_active(get_for_update(actor, artifact)))
    if Artifact.LATEST in names and artifact != selectors.versions(artifact.collection).first():
        raise _latest_is_fixed()
    for name in check_aliases(names):
        ArtifactAlias.objects.update_or_create(
            collection=artifact.collection, name=name, defaults={"artifact": artifact}
        )


@write_transaction()
def remove_aliases(actor: Actor, artifact: Artifact, names: Sequence[str]) -> None:
    """Take aliases from a version. One that it does not have is no error."""
    artifact = check_active(get_for_update(actor, artifact))
    if Artifact.LATEST in names and artifact == selectors.versions(artifact.collection).first():
        raise _latest_is_fixed()
    artifact.aliases.filter(name__in=names).delete()


@write_transaction()
def delete_artifact(actor: Actor, artifact: Artifact, *, with_aliases: bool = True) -> None:
    """Move a version to the trash. It loses its aliases, or without `with_aliases` is refused if it has any."""
    artifact = get_for_update(actor, artifact)
    if not with_aliases and (names := [alias.name for alias in artifact.aliases.all()]):
        raise InvalidParameter(f"{artifact} has the aliases {', '.join(names)}. Pass delete_aliases=True.")
    artifact.aliases.all().delete()
    Artifact.objects.filter(pk=artifact.pk, deleted_at=None).update(deleted_at=timezone.now(), deleted_by=actor.name)


@write_transaction()
def restore_artifact(actor: Actor, artifact: Artifact) -> None:
    """Take a version out of the trash. Its experiment must be active."""
    artifact = get_for_update(actor, artifact)
    experiments.check_active(artifact.experiment)
    Artifact.objects.filter(pk=artifact.pk).update(deleted_at=None)


def get_for_update(actor: Actor, artifact: Artifact) -> Artifact:
    """Check the actor's role, take the lock of the artifact's collection, and return the artifact as it is now."""
    actor.require(Role.DEVELOPER)
    locked(Collection.objects.filter(pk=artifact.collection_id)).exists()
    return selectors.get_artifact(actor.project, artifact.pk)


def check_active(artifact: Artifact) -> Artifact:
    """Return the artifact, unless it is in the trash."""
    experiments.check_active(artifact.experiment)
    if artifact.deleted_at:
        raise InvalidParameter(in_trash(f"The artifact {artifact}", artifact.deleted_by))
    return artifact


def check_finished(artifact: Artifact) -> Artifact:
    """Return the artifact, unless it is a draft."""
    if artifact.number is None:
        raise InvalidParameter(f"The artifact {artifact.collection} is not finished yet. Call its wait() first.")
    return artifact


def check_fields(artifact: Artifact) -> None:
    """Refuse a description, metadata or tags that cannot be stored."""
    limits.check_text("description", artifact.description, limits.DESCRIPTION)
    limits.check_text("metadata", artifact.metadata, limits.ARTIFACT_METADATA)
    if len(artifact.tags) > limits.ARTIFACT_LABELS:
        raise InvalidParameter(f"An artifact has at most {limits.ARTIFACT_LABELS} tags.")
    for tag in artifact.tags:
        limits.check_name("tag", tag, limits.KEY)


def check_aliases(names: Sequence[str]) -> list[str]:
    """Return the names without `latest`, which needs no row, or refuse one that could not be looked up."""
    if len(names) > limits.ARTIFACT_LABELS:
        raise InvalidParameter(f"An artifact gets at most {limits.ARTIFACT_LABELS} aliases at once.")
    for name in names:
        if selectors.is_number(limits.check_name("alias", name, limits.ALIAS)) or {"/", ":"} & set(name):
            raise invalid_value("alias", name, "It cannot contain '/' or ':', or read as a version's number.")
    return sorted(set(names) - {Artifact.LATEST})


def _latest_is_fixed() -> InvalidParameter:
    return InvalidParameter(f"'{Artifact.LATEST}' always means the newest version. Choose another alias.")
