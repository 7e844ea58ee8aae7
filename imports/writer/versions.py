"""Versions, with their numbers, stages and tags."""

from database.transactions import write_transaction
from imports.models import Origin
from imports.records import ModelRecord, VersionRecord
from imports.report import Unreadable
from imports.writer import locking, merge, references, releases
from imports.writer.job import Job, hold
from projects.sql import next_number
from protocol import limits
from registry import labels, selectors
from registry.models import Model, Version, VersionTag
from registry.services import guards


def write_versions(job: Job, record: ModelRecord, of_model: Origin) -> None:
    failures, seen = job.report.failures, set()
    for version in job.source.versions(record):
        what = f"version {version.number} of '{record.name}'"
        with job.report.guard(what):
            if not version.is_deleted:
                seen.add(key := f"{of_model.pk} {version.semver or version.number}")
                _write_version(job, what, version, job.origin(Origin.Kind.VERSION, key), of_model.model_id)
            elif of_model.model_id:
                with write_transaction():
                    _use_number(hold(Model, of_model.model_id), version.number)
    # A server does not list a deleted version, so it is known by its absence from a listing that came whole.
    if job.report.failures == failures and of_model.model_id:
        for origin in job.origins(Origin.Kind.VERSION).filter(version__model=of_model.model_id):
            if origin.key not in seen and merge.changed(origin, {merge.DELETED: True}):
                _delete(job, origin, record, of_model)


def _write_version(job: Job, what: str, record: VersionRecord, origin: Origin, model_id: int | None) -> None:
    if (origin.pk and not model_id) or job.was_purged(origin, what):
        return
    if not model_id:
        raise Unreadable("its model was purged from this project.")
    tags = merge.storable(job, what, "tag", record.tags, limits.REGISTRY_TAG_VALUE)
    theirs = merge.columns(
        description=limits.check_text("description", record.description, limits.DESCRIPTION),
        run_link=limits.check_text("run_link", record.run_link, limits.URI),
        stage=labels.parse_stage(record.stage).value,
        deleted=False,
    )
    changes = merge.changed(origin, theirs | merge.keyed(origin, record, "tag", tags, record.tags))
    with write_transaction():
        model = hold(Model, model_id)
        version = model.versions.get(pk=origin.version_id) if origin.version_id else _new(job, model, record)
        before = releases.Before.of(version) if version.pk else None
        releases.drop_protected(job, what, version, changes)
        releases.drop_fixed_tags(job, what, version, changes)
        if not version.is_locked:
            # What it names may have come only now.
            references.point(job, version, record)
        version.updated_ms = max(version.updated_ms, record.updated_ms)
        outcome, _ = merge.write(job, what, origin, version, changes, tag=VersionTag)
        releases.record_version(job, version, before)
        origin.save()
    job.report.count("prompt versions" if version.model.is_prompt else "versions", outcome)
    if not version.is_locked and not model.is_prompt:
        with job.report.guard(f"the files of {what}"):
            locking.lock(job, what, origin, version, record)


def _new(job: Job, model: Model, record: VersionRecord) -> Version:
    if record.number < 1 or model.versions.filter(number=record.number).exists():
        raise Unreadable("another version has that number here. Register it again from its run, for a new number.")
    _use_number(model, record.number)
    semver = record.semver or record.tags.get(Version.SEMVER_TAG, "")
    return Version(
        project=job.actor.project,
        model=model,
        number=record.number,
        public_id=next_number(job.actor.project.pk, "version", first=Version.FIRST_ID),
        semver=semver if labels.is_semver(semver) and semver not in selectors.taken_semvers(model) else "",
        author=limits.check_text("user_id", record.author, limits.NAME),
        created_ms=record.created_ms,
        updated_ms=record.updated_ms,
    )


def _use_number(model: Model, number: int) -> None:
    Model.objects.filter(pk=model.pk, last_number__lt=number).update(last_number=number)


def _delete(job: Job, origin: Origin, record: ModelRecord, of_model: Origin) -> None:
    with write_transaction():
        version = hold(Model, of_model.model_id).versions.get(pk=origin.version_id or 0)
        what = f"version {version.number} of '{record.name}'"
        # Its aliases go with the model's other changes.
        given_here = merge.changed(origin, {"stage": version.stage}) or any(
            merge.digest(version.number) != of_model.digests.get(f"alias {alias.name}")
            for alias in version.aliases.all()
        )
        if given_here and not version.deleted_at:
            job.report.fail(f"the deletion of {what}", "it was given an alias or a stage here, so it stays.")
            return
        before = releases.Before.of(version)
        if not before.is_deleted and not releases.allows(
            job, f"the deletion of {what}", lambda: guards.check_version_can_go(version)
        ):
            return
        outcome, _ = merge.write(job, what, origin, version, {merge.DELETED: True})
        releases.record_version(job, version, before)
        origin.save()
    job.report.count("prompt versions" if version.model.is_prompt else "versions", outcome)
