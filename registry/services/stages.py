"""Stages. As with an alias, taking one locks a version."""

from contextlib import suppress
from typing import Any

from django.db.models import QuerySet

from database.fields import now_ms
from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Action
from protocol.errors import InvalidParameter
from registry import labels, selectors
from registry.models import Kind, Stage, Version
from registry.services import changes, guards, loadable, models, versions


@write_transaction()
def transition_stage(actor: Actor, version: Version, stage: Stage, *, archive_existing: bool = False) -> Version:
    """Move a version to a stage, and archive the others there if asked. A protected stage is refused."""
    version = versions.get_for_update(actor, version)
    if archive_existing and stage not in labels.ACTIVE_STAGES:
        raise InvalidParameter(
            f"Model version transition cannot archive existing model versions because '{stage}' is not an "
            "Active stage. Valid stages are ['Staging', 'Production']"
        ).about("archive_existing", advice=labels.ARCHIVING)
    if stage != version.stage or (archive_existing and _others_in(stage, version).exists()):
        guards.check_stage(version, version.stage, stage, archive_existing=archive_existing)
    return move(actor, version, stage, archive_existing)


def move(actor: Actor, version: Version, stage: Stage, archive_existing: bool, **details: Any) -> Version:
    """Move a version to a stage. The caller holds the model's lock, and the guards or an approver have allowed it."""
    if archive_existing:
        # Lowest first, so that the history shows no other version as the stage's highest on the way.
        for other in _others_in(stage, version):
            other.updated_ms = now_ms()
            set_stage(actor, other, Stage.ARCHIVED, **details)
    if stage == Stage.ARCHIVED:
        # A version that does not load can still be retired.
        with suppress(loadable.Unloadable):
            versions.lock_if_it_has_files(actor, version)
    elif stage != Stage.NONE:
        versions.lock_if_it_has_files(actor, version)
    version.updated_ms = models.touch(version.model).updated_ms
    return set_stage(actor, version, stage, **details)


def _others_in(stage: Stage, version: Version) -> QuerySet[Version]:
    return selectors.holders(version.model, Kind.STAGE, stage).exclude(pk=version.pk)


def set_stage(actor: Actor, version: Version, stage: Stage, **details: Any) -> Version:
    """Save the version with this stage and record that, without locking its files."""
    previous, version.stage = version.stage, stage
    version.save()
    if stage != previous:
        changes.record(actor, Action.STAGE_SET, version.model, version, key=stage, previous=previous, **details)
    return version
