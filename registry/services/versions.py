"""Versions: making, locking, changing and deleting them."""

from collections.abc import Mapping

from django.utils import timezone

from database.fields import now_ms
from database.transactions import write_transaction
from packages_app.selectors import Tree
from packages_app.services import packages
from projects.actors import Actor
from projects.models import Action
from projects.sql import next_number
from protocol import addresses, limits
from protocol.errors import InvalidParameter, missing_value
from protocol.paths import join
from registry import digests, labels, prompts, selectors
from registry.models import Model, Stage, Version, VersionTag
from registry.services import changes, guards, loadable, models, pending_requests, sources
from tracking.models import Artifact
from tracking.records import Provenance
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
    """Create the model's next version, and lock it on its source's files.

    It stays open if the source has no files yet, is empty, or is a bare `runs:/<id>`. With no source and no run, it
    gets a candidate in the model's default experiment. Files that no client could load are refused.
    """
    model = models.get_for_update(actor, model)
    model.last_number += 1
    models.touch(model)
    is_gitlab_style = sources.is_gitlab_style(source)
    version = Version(
        project=actor.project,
        model=model,
        number=model.last_number,
        source=source or _default_source(actor, model, run_id, model_id),
        run_id=run_id,
        logged_model_eid=model_id,
        description=description,
        run_link=run_link,
        author=actor.name,
        created_ms=model.updated_ms,
        updated_ms=model.updated_ms,
    )
    check_fields(version)
    original, path = sources.resolve_source(version)
    tags = dict(tags or {})
    if model.is_prompt and prompts.TEXT_TAG in tags:
        prompts.Template(tags).check()
    if semver := choose_semver(model, tags.get(Version.SEMVER_TAG), original, required=is_gitlab_style):
        version.semver = tags[Version.SEMVER_TAG] = semver
    if original:
        files = selectors.version_tree(original)
        files = Tree.at(files.package_id, join(files.root, path)) if path else files
        if not original.is_locked:
            loadable.check_source(original)
        loadable.check_names(files.checksums())
        _copy_and_lock(actor, version, files)
    else:
        loadable.check_source(version)
        if not is_gitlab_style:
            _copy_and_lock(actor, version)
    return insert_version(actor, version, tags)


def create_from_artifact(actor: Actor, model: Model, artifact: Artifact, files: Tree | str) -> Version:
    """Create the model's next version from an artifact's files, or from the URI that it refers to.

    The caller holds the locks of both.
    """
    model.last_number += 1
    models.touch(model)
    version = Version(
        project=actor.project,
        model=model,
        number=model.last_number,
        semver=choose_semver(model, None, None, required=False),
        description=artifact.description,
        artifact=artifact,
        candidate=artifact.creator,
        run_id=artifact.creator.eid if artifact.creator else "",
        **Provenance(actor.name, model.updated_ms, model.updated_ms)._asdict(),
    )
    if isinstance(files, str):
        addresses.check_uri("reference", files)
        version.source = version.outside_uri = files
    else:
        loadable.check_names(files.checksums())
        _copy_and_lock(actor, version, files)
    return insert_version(actor, version, {Version.SEMVER_TAG: version.semver} if version.semver else {})


@write_transaction()
def lock_version(actor: Actor, version: Version) -> Version:
    """Lock a version on the files that it has now. Locking a locked version is no error."""
    version = lock_if_it_has_files(actor, get_for_update(actor, version))
    if not version.is_locked:
        cause = f"its files are at {version.outside_uri}" if version.outside_uri else "it has no files yet"
        raise InvalidParameter(f"Cannot lock {version}: {cause}.")
    return version


@write_transaction()
def update_version(actor: Actor, version: Version, *, description: str) -> Version:
    """Change a version's description."""
    version = get_for_update(actor, version)
    models.set_description(actor, version, description)
    version.updated_ms = now_ms()
    version.save()
    return version


@write_transaction()
def delete_version(actor: Actor, version: Version) -> None:
    """Move a version to the trash. It loses its aliases."""
    version = get_for_update(actor, version)
    guards.check_deletable(version)
    for alias in version.aliases.all():
        alias.delete()
        changes.record(actor, Action.ALIAS_DELETED, version.model, version, key=alias.name)
    version.updated_ms = models.touch(version.model).updated_ms
    move_to_trash(actor, version)


@write_transaction()
def restore_version(actor: Actor, version: Version) -> Version:
    """Take a version out of the trash, without its stage, so that `models:/m/Production` does not change."""
    version = get_for_update(actor, version, deleted=True)
    version.updated_ms = models.touch(version.model).updated_ms
    take_from_trash(actor, version)
    return version


def get_for_update(actor: Actor, version: Version, *, deleted: bool = False) -> Version:
    """Check the actor's role, take the model's lock, and return the version as it is now."""
    return version.reload(models.get_for_update(actor, version.model), deleted=deleted)


def check_fields(version: Version) -> None:
    """Refuse a description or a run link that cannot be stored."""
    limits.check_text("description", version.description, limits.DESCRIPTION)
    limits.check_text("run_link", version.run_link, limits.URI)


def insert_version(actor: Actor, version: Version, tags: Mapping[str, str]) -> Version:
    """Give a new version its id, save it with its tags, and record that. The caller holds the model's lock."""
    version.public_id = next_number(actor.project.pk, "version", first=Version.FIRST_ID)
    version.source = version.source or addresses.version_uri(version.public_id)
    version.save()
    pairs.set_tags(VersionTag, version.pk, tags, limits.REGISTRY_TAG_VALUE)
    changes.record(actor, Action.VERSION_CREATED, version.model, version, source=version.source)
    return version


def move_to_trash(actor: Actor, version: Version) -> None:
    """Save a version as deleted, record that, and close the requests for it. The caller holds the model's lock."""
    version.deleted_at, version.deleted_by = timezone.now(), actor.name
    version.save()
    changes.record(actor, Action.VERSION_DELETED, version.model, version)
    pending_requests.close_outdated(actor, version.model)


def take_from_trash(actor: Actor, version: Version) -> None:
    """Save a version as restored, with no stage, and record that. The caller holds the model's lock."""
    version.deleted_at, version.stage = None, Stage.NONE
    version.save()
    changes.record(actor, Action.VERSION_RESTORED, version.model, version)


def lock_if_it_has_files(actor: Actor, version: Version, files: Tree | None = None) -> Version:
    """Lock an open version on its source's files, or on `files`, and record that. The caller holds the model's lock."""
    if not version.is_locked:
        # An import keeps what the other server had, whether or not it loads.
        if not actor.is_import and not version.outside_uri:
            loadable.check_source(version)
        _copy_and_lock(actor, version, files)
        version.save()
        if version.is_locked:
            changes.record(actor, Action.VERSION_LOCKED, version.model, version)
    return version


def _copy_and_lock(actor: Actor, version: Version, files: Tree | None = None) -> None:
    """Give the version a read-only package with `files`, or else with its source's files, if there are any."""
    owner, path = selectors.source_owner(version)
    label = version.semver or str(version.number)
    tree = files or selectors.source_tree(version)
    if package := packages.copy_read_only(actor, tree, version.model.name, label):
        version.package, version.locked_at, version.digest = package, timezone.now(), digests.digest_of(package.pk)
        if owner and not files:
            candidate, folder = version.source_candidate, version.source_path
            # The run may log a newer model under the same name; these files are from this one.
            version.point_at(owner, path)
            if len(tree.layers) > 1:
                version.point_at(candidate, folder)


def _default_source(actor: Actor, model: Model, run_id: str, model_id: str) -> str:
    if model_id:
        return f"models:/{model_id}"
    if not run_id:
        if model.default_experiment is None:
            raise missing_value("source")
        run_id = candidates.create_candidate(actor, model.default_experiment).eid
    return f"runs:/{run_id}"


def choose_semver(model: Model, wanted: str | None, original: Version | None, *, required: bool) -> str:
    """Return a version's semver: the wanted one, that of the version it copies, or the next. Refuse a taken one."""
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
