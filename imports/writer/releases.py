"""Holds an import to the rules of any other writer: it changes nothing that is protected, and it leaves a history."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from imports.writer import merge
from imports.writer.job import Job
from projects.models import Action
from protocol.errors import InvalidParameter, PermissionDenied
from registry.models import Model, Stage, Version
from registry.services import changes, guards, pending, tags


@dataclass
class Before:
    """A stored model or version, before the source's changes."""

    description: str
    tags: dict[str, str]
    name: str = ""
    stage: str = Stage.NONE
    is_deleted: bool = False

    @classmethod
    def of(cls, row: Model | Version) -> "Before":
        pairs = dict(row.tags.values_list("key", "value"))
        if isinstance(row, Model):
            return cls(row.description, pairs, name=row.name)
        return cls(row.description, pairs, stage=_stage(row), is_deleted=bool(row.deleted_at))


def allows(job: Job, what: str, check: Callable[[], None]) -> bool:
    try:
        check()
    except (InvalidParameter, PermissionDenied) as refusal:
        job.report.fail(what, str(refusal))
        return False
    return True


def drop_protected(job: Job, what: str, version: Version, theirs: dict[str, Any]) -> None:
    """Takes out of the source's changes a move into a protected stage, or out of one. A restore can be such a move."""
    stays_deleted = version.deleted_at and merge.DELETED not in theirs
    before, after = _stage(version), Stage.NONE if stays_deleted else theirs.get("stage", version.stage)
    if before == after or allows(job, f"the stage of {what}", lambda: guards.check_stage(version, before, after)):
        return
    if version.pk is None:
        theirs["stage"] = Stage.NONE.value
    else:
        theirs.pop("stage", None)
        theirs.pop(merge.DELETED, None)


def drop_fixed_tags(job: Job, what: str, row: Model | Version, theirs: dict[str, Any]) -> None:
    """Takes out of the source's changes those to tags that cannot change here, such as a prompt's template."""
    ours = dict(row.tags.values_list("key", "value")) if row.pk else None
    for change, value in list(theirs.items()):
        kind, _, key = change.partition(" ")
        differs = kind == "tag" and ours is not None and value != ours.get(key)
        if differs and not allows(job, f"the {change} of {what}", partial(tags.check_change, row, key, value)):
            del theirs[change]


def record_model(job: Job, model: Model, before: Before) -> None:
    if model.name != before.name:
        changes.record(job.actor, Action.MODEL_RENAMED, model, previous=before.name)
    _record_texts(job, model, None, before)


def record_version(job: Job, version: Version, before: Before | None) -> None:
    """With None, the version is new."""
    actor, model = job.actor, version.model
    if before is None:
        changes.record(actor, Action.VERSION_CREATED, model, version, source=version.source)
    else:
        _record_texts(job, model, version, before)
        if before.is_deleted != bool(version.deleted_at):
            changes.record(
                actor, Action.VERSION_RESTORED if before.is_deleted else Action.VERSION_DELETED, model, version
            )
            pending.close_outdated(actor, model)
    previous = before.stage if before else Stage.NONE
    if version.stage != previous and not version.deleted_at:
        changes.record(actor, Action.STAGE_SET, model, version, key=version.stage, previous=previous)


def _record_texts(job: Job, model: Model, version: Version | None, before: Before) -> None:
    now = Before.of(version or model)
    if now.description != before.description:
        action = Action.VERSION_DESCRIBED if version else Action.MODEL_DESCRIBED
        changes.record(job.actor, action, model, version, value=now.description, previous=before.description)
    changes.record_tags(job.actor, model, version, before.tags, dict.fromkeys(before.tags) | now.tags)


def _stage(version: Version) -> str:
    return Stage.NONE if version.deleted_at else version.stage
