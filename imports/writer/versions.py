"""Versions, with their numbers, stages and tags."""

from typing import Any

from database.transactions import write_transaction
from imports.models import Origin
from imports.records import ModelRecord, VersionRecord
from imports.report import Unreadable
from imports.writer import locking, merge, references, releases
from imports.writer.context import ImportContext, lock_row
from protocol import limits
from registry import labels
from registry.models import Model, Version
from registry.services import guards, importing
from tracking.records import Provenance


def write_versions(context: ImportContext, record: ModelRecord, of_model: Origin) -> None:
    """Create or update a model's versions, and delete those that the source no longer has."""
    failures, seen = context.report.failures, set()
    for version in context.source.versions(record):
        what = f"version {version.number} of '{record.name}'"
        with context.report.guard(what):
            if not version.is_deleted:
                seen.add(key := f"{of_model.pk} {version.semver or version.number}")
                _write_version(context, what, version, context.origin(Origin.Kind.VERSION, key), of_model.model_id)
            elif of_model.model_id:
                with write_transaction():
                    importing.reserve_number(context.actor, lock_row(Model, of_model.model_id), version.number)
    # A server does not list a deleted version, so it is known by its absence from a listing that came whole.
    if context.report.failures == failures and record.lists_every_version and of_model.model_id:
        for origin in context.origins(Origin.Kind.VERSION).filter(version__model=of_model.model_id):
            if origin.key not in seen and merge.changes_since_last(origin, {merge.DELETED: True}):
                _delete(context, origin, record, of_model)


def _write_version(
    context: ImportContext, what: str, record: VersionRecord, origin: Origin, model_id: int | None
) -> None:
    if (origin.pk and not model_id) or context.was_purged(origin, what):
        return
    if not model_id:
        raise Unreadable("its model was purged from this project.")
    tags = merge.storable_pairs(context, what, "tag", record.tags, limits.REGISTRY_TAG_VALUE)
    theirs = merge.column_values(
        description=record.description,
        run_link=record.run_link,
        stage=labels.parse_stage(record.stage).value,
        deleted=False,
    )
    changes = merge.changes_since_last(origin, theirs | merge.pair_values(origin, record, "tag", tags, record.tags))
    was_served = False
    with write_transaction():
        model = lock_row(Model, model_id)
        if origin.version_id:
            version = model.versions.get(pk=origin.version_id)
            was_served = not version.is_locked and version.is_served
            outcome = _update(context, what, origin, version, record, changes)
        else:
            version, outcome = _create(context, what, origin, model, record, changes), "new"
        origin.version = version
        origin.save()
    context.report.count("prompt versions" if version.model.is_prompt else "versions", outcome)
    if not version.is_locked and not model.is_prompt:
        with context.report.guard(f"the files of {what}"):
            locking.lock_version(context, what, origin, version, record, was_served=was_served)


def _create(
    context: ImportContext, what: str, origin: Origin, model: Model, record: VersionRecord, changes: dict[str, Any]
) -> Version:
    if record.number < 1 or model.versions.filter(number=record.number).exists():
        raise Unreadable("another version has that number here. Register it again from its run, for a new number.")
    author = limits.check_text("user_id", record.author, limits.NAME)
    provenance = Provenance(author, record.created_ms, record.updated_ms)
    releases.drop_protected_stage(context, what, Version(model=model, number=record.number), changes)
    edit, source = merge.plan_edit(context, what, origin, None, changes), references.resolve(context, record)
    semver = record.semver or record.tags.get(Version.SEMVER_TAG, "")
    version = importing.create_version(context.actor, model, record.number, edit, source, semver, provenance)
    if record.semver and version.semver != record.semver:
        context.report.fail(f"the semver {record.semver} of {what}", "another version has it here.")
    return version


def _update(
    context: ImportContext, what: str, origin: Origin, version: Version, record: VersionRecord, changes: dict[str, Any]
) -> str:
    releases.drop_protected_stage(context, what, version, changes)
    releases.drop_fixed_tags(context, what, version, changes)
    edit = merge.plan_edit(context, what, origin, version, changes)
    source = None if version.is_locked else references.resolve(context, record)
    importing.update_version(context.actor, version, edit, source, record.updated_ms)
    return merge.outcome_of(version, edit)


def _delete(context: ImportContext, origin: Origin, record: ModelRecord, of_model: Origin) -> None:
    with write_transaction():
        version = lock_row(Model, of_model.model_id).versions.get(pk=origin.version_id or 0)
        what = f"version {version.number} of '{record.name}'"
        # Its aliases go with the model's other changes.
        given_here = merge.changes_since_last(origin, {"stage": version.stage}) or any(
            merge.digest(version.number) != of_model.digests.get(f"alias {alias.name}")
            for alias in version.aliases.all()
        )
        if given_here and not version.deleted_at:
            context.report.fail(f"the deletion of {what}", "it was given an alias or a stage here, so it stays.")
            return
        if not version.deleted_at and not releases.allows(
            context, f"the deletion of {what}", lambda: guards.check_deletable(version)
        ):
            return
        edit = merge.plan_edit(context, what, origin, version, {merge.DELETED: True})
        importing.update_version(context.actor, version, edit)
        origin.save()
    context.report.count("prompt versions" if version.model.is_prompt else "versions", merge.outcome_of(version, edit))
