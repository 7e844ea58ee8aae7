"""Versions: making, locking, changing and deleting them."""

from collections.abc import Mapping

from django.utils import timezone

from database.fields import now_ms
from database.transactions import write_transaction
from packages_app.models import Package
from packages_app.selectors import Tree
from packages_app.services import packages
from projects.actors import Actor
from projects.models import Action
from projects.sql import next_number
from protocol import limits
from protocol.errors import InvalidParameter, missing_value
from protocol.paths import join
from registry import digests, labels, selectors
from registry.models import Model, Stage, Version, VersionTag
from registry.services import changes, guards, models, pending, sources
from tracking.models import LoggedModel
from tracking.services import candidates, pairs


@write_transaction()
def create_version(
    actor: Actor,
    model: Model,
    *,
    source: str = "",
    run_id: str = "",
    model_id: str = "",
    description: str = "",
    run_link: str = "",
    tags: Mapping[str, str] | None = None,
) -> Version:
    """It is locked at once, unless its source has no files yet, or it is made the GitLab way.

    That is with no source, or a bare `runs:/<id>`. With no run either, it gets a candidate in the default experiment.
    """
    model = models.get_for_update(actor, model)
    model.last_number += 1
    models.touch(model)
    the_gitlab_way = sources.is_made_the_gitlab_way(source)
    version = Version(
        project=actor.project,
        model=model,
        number=model.last_number,
        source=source or _default_source(actor, model, run_id, model_id),
        run_id=run_id,
        logged_model_eid=model_id,
        description=limits.check_text("description", description, limits.DESCRIPTION),
        run_link=limits.check_text("run_link", run_link, limits.URI),
        author=actor.name,
        created_ms=model.updated_ms,
        updated_ms=model.updated_ms,
    )
    original, path = sources.resolve_source(version)
    tags = dict(tags or {})
    if semver := choose_semver(model, tags.get(Version.SEMVER_TAG), original, required=the_gitlab_way):
        version.semver = tags[Version.SEMVER_TAG] = semver
    if original:
        files = selectors.version_tree(original)
        _freeze(actor, version, Tree.at(files.package_id, join(files.root, path)) if path else files)
    elif not the_gitlab_way:
        _freeze(actor, version)
    version.public_id = next_number(actor.project.pk, "version", first=Version.FIRST_ID)
    version.save()
    pairs.set_tags(VersionTag, version.pk, tags, limits.REGISTRY_TAG_VALUE)
    changes.record(actor, Action.VERSION_CREATED, model, version, source=version.source)
    return version


@write_transaction()
def lock_version(actor: Actor, version: Version) -> Version:
    """Locking a locked version is no error."""
    version = lock_if_it_has_files(actor, get_for_update(actor, version))
    if not version.is_locked:
        cause = f"its files are at {version.outside_uri}" if version.outside_uri else "it has no files yet"
        raise InvalidParameter(f"Cannot lock {version}: {cause}.")
    return version


@write_transaction()
def update_version(actor: Actor, version: Version, *, description: str) -> Version:
    version = get_for_update(actor, version)
    previous = version.description
    version.description = limits.check_text("description", description, limits.DESCRIPTION)
    touch(version)
    if description != previous:
        changes.record(actor, Action.VERSION_DESCRIBED, version.model, version, value=description, previous=previous)
    return version


@write_transaction()
def delete_version(actor: Actor, version: Version) -> None:
    """To the trash. It loses its aliases."""
    version = get_for_update(actor, version)
    guards.check_version_can_go(version)
    for alias in version.aliases.all():
        alias.delete()
        changes.record(actor, Action.ALIAS_DELETED, version.model, version, key=alias.name)
    version.deleted_at = timezone.now()
    models.touch(version.model)
    touch(version)
    changes.record(actor, Action.VERSION_DELETED, version.model, version)
    pending.close_outdated(actor, version.model)


@write_transaction()
def restore_version(actor: Actor, version: Version) -> Version:
    """It comes back without its stage, so that `models:/m/Production` does not change by a restore."""
    version = get_for_update(actor, version, deleted=True)
    version.deleted_at, version.stage = None, Stage.NONE
    models.touch(version.model)
    touch(version)
    changes.record(actor, Action.VERSION_RESTORED, version.model, version)
    return version


def get_for_update(actor: Actor, version: Version, *, deleted: bool = False) -> Version:
    """The first step of a write to a version, inside its transaction. Gives the version as it is now."""
    model = models.get_for_update(actor, version.model)
    if found := model.versions.filter(pk=version.pk, deleted_at__isnull=not deleted).first():
        return found
    raise selectors.version_not_found(model.name, version.number)


def touch(version: Version) -> Version:
    """Saves a claimed version as changed now."""
    version.updated_ms = now_ms()
    version.save()
    return version


def lock_if_it_has_files(actor: Actor, version: Version) -> Version:
    """For a claimed version."""
    if not version.is_locked:
        _freeze(actor, version)
        version.save()
        if version.is_locked:
            changes.record(actor, Action.VERSION_LOCKED, version.model, version)
    return version


def seal(version: Version, package: Package) -> None:
    """Locks the version on a read-only package. The caller saves and records that."""
    version.package, version.locked_at, version.digest = package, timezone.now(), digests.digest_of(package.pk)


def _freeze(actor: Actor, version: Version, files: Tree | None = None) -> None:
    """`files` are those of the version that this one copies."""
    owner, path = selectors.source_owner(version)
    label = version.semver or str(version.number)
    if package := packages.copy_read_only(actor, files or selectors.source_tree(version), version.model.name, label):
        seal(version, package)
        if isinstance(owner, LoggedModel) and not files:
            # The run may log a newer model under the same name; these files are from this one.
            version.source_candidate, version.source_path = None, path
            version.logged_model, version.logged_model_eid = owner, owner.eid


def _default_source(actor: Actor, model: Model, run_id: str, model_id: str) -> str:
    if model_id:
        return f"models:/{model_id}"
    if not run_id:
        if model.default_experiment is None:
            raise missing_value("source")
        run_id = candidates.create_candidate(actor, model.default_experiment).eid
    return f"runs:/{run_id}"


def choose_semver(model: Model, wanted: str | None, original: Version | None, *, required: bool) -> str:
    taken = selectors.taken_semvers(model)
    if original and original.semver and wanted in (None, original.semver):
        return labels.next_semver(taken) if original.semver in taken else original.semver
    if wanted is None:
        return labels.next_semver(taken) if required or taken else ""
    if labels.check_semver(wanted) in taken:
        # gitlab-mlops looks for the first five words.
        cause = f"{model.name} has, or once had, {wanted}."
        refusal = InvalidParameter(f"Version has already been taken: {cause}")
        raise refusal.about("semver", wanted, f"{cause} Choose another, or leave this empty.")
    return wanted
