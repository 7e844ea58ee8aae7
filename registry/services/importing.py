"""The registry's writes for an import, which repeats what happened on another server.

They share their steps with the ordinary services, but keep the source's numbers, authors and times, and also work in
the trash. The caller holds the model's lock, and has left out the changes that `guards` refuses.
"""

from typing import NamedTuple

from packages_app.selectors import Tree
from projects.actors import Actor
from projects.models import Role
from protocol import addresses, limits
from registry import labels, selectors
from registry.models import Model, Stage, Version
from registry.services import models, stages, tags, versions
from tracking import selectors as tracking
from tracking.models import Candidate, LoggedModel
from tracking.records import Edit, Provenance


class VersionSource(NamedTuple):
    """Where a version's files came from, in this project's terms."""

    uri: str
    """Left empty, the version names its own files."""
    owner: Candidate | LoggedModel | None
    path: str
    outside_uri: str
    run_id: str
    model_id: str


def update_model(actor: Actor, model: Model, edit: Edit, updated_ms: int = 0) -> None:
    """Change a model's name, description and tags."""
    actor.require(Role.DEVELOPER)
    model.updated_ms = max(model.updated_ms, updated_ms)
    if "name" in edit.fields:
        models.set_name(actor, model, edit.fields["name"])
    _edit_description_and_tags(actor, model, edit)
    model.save()


def create_version(
    actor: Actor, model: Model, number: int, edit: Edit, source: VersionSource, semver: str, provenance: Provenance
) -> Version:
    """Create an open version with this number. It goes without the semver if that is invalid or taken."""
    reserve_number(actor, model, number)
    version = Version(
        project=actor.project,
        model=model,
        number=number,
        semver=semver if labels.is_semver(semver) and semver not in selectors.taken_semvers(model) else "",
        description=edit.fields.get("description", ""),
        run_link=edit.fields.get("run_link", ""),
        **provenance._asdict(),
    )
    versions.check_fields(version)
    _set_source(version, source)
    versions.insert_version(actor, version, edit.tags_to_set)
    _set_stage(actor, version, edit.fields.get("stage", Stage.NONE))
    return version


def update_version(
    actor: Actor, version: Version, edit: Edit, source: VersionSource | None = None, updated_ms: int = 0
) -> None:
    """Change, delete or restore a version. `source` is for an open one, whose run may have come only now."""
    actor.require(Role.DEVELOPER)
    stage = edit.fields.get("stage", version.stage)
    version.updated_ms = max(version.updated_ms, updated_ms)
    version.run_link = edit.fields.get("run_link", version.run_link)
    versions.check_fields(version)
    if source:
        _set_source(version, source)
        version.source = version.source or addresses.version_uri(version.public_id)
    _edit_description_and_tags(actor, version, edit)
    if edit.is_deleted is not None:
        (versions.move_to_trash if edit.is_deleted else versions.take_from_trash)(actor, version)
    if version.deleted_at:
        version.stage = stage
    _set_stage(actor, version, stage)
    version.save()


def reserve_number(actor: Actor, model: Model, number: int) -> None:
    """Keep new versions of the model from getting this number, or a lower one."""
    actor.require(Role.DEVELOPER)
    Model.objects.filter(pk=model.pk, last_number__lt=number).update(last_number=number)


def lock_on_copy(actor: Actor, version: Version, files: Tree) -> None:
    """Lock an open version on files that were copied for it. From then on it is no longer outside this server."""
    if version.is_locked or not files.files().exists():
        return
    if version.outside_uri and not version.source.startswith("models:/"):
        version.source = addresses.version_uri(version.public_id)
    version.outside_uri = ""
    versions.lock_if_it_has_files(actor, version, files)


def _edit_description_and_tags(actor: Actor, row: Model | Version, edit: Edit) -> None:
    if "description" in edit.fields:
        models.set_description(actor, row, edit.fields["description"])
    previous = dict(row.tags.values_list("key", "value")) if edit.tags else {}
    for key, value in sorted(edit.tags.items()):
        tags.write_tag(actor, row, key, value, previous.get(key))


def _set_stage(actor: Actor, version: Version, stage: str) -> None:
    if stage != version.stage:
        stages.set_stage(actor, version, Stage(stage))


def _set_source(version: Version, source: VersionSource) -> None:
    version.source, version.outside_uri = source.uri, source.outside_uri
    version.source_candidate, version.logged_model_eid = None, source.model_id
    version.point_at(source.owner, source.path)
    model_id = limits.check_text("model_id", version.logged_model_eid, limits.KEY)
    version.logged_model = tracking.logged_models(version.project, deleted_too=True).filter(eid=model_id).first()
    version.run_id = limits.check_text("run_id", source.run_id, limits.KEY)
    version.candidate = tracking.find_candidate(version.project, source.run_id)
