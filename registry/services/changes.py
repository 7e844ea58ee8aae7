"""The one place that hears of every change to the registry. Writes call it inside their transaction, once saved."""

from typing import Any

from projects.actors import Actor
from projects.models import Action, Change
from projects.services import history
from registry.models import Model, Version
from registry.services.announcements import announce


def record(
    actor: Actor, action: Action, model: Model, /, version: Version | None = None, *, key: str = "", **details: Any
) -> Change:
    """Add an entry to the model's history and announce it to webhooks. `key` is the tag's key, alias or stage."""
    number = version.number if version else None
    if version and version.digest:
        details["digest"] = version.digest
    change = history.record(actor, action, model.subject_type, model.pk, model.name, version=number, key=key, **details)
    if not actor.is_import:
        announce(change, model, version)
    return change
