"""Aliases. Whoever loads one expects fixed bytes, so taking an alias locks a version."""

from typing import Any

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Action
from registry import labels
from registry.models import Alias, Model, Version
from registry.services import changes, guards, models, versions


@write_transaction()
def set_alias(actor: Actor, version: Version, name: str, **details: Any) -> None:
    """Moves the alias here, if another version has it."""
    labels.check_settable_alias(name)
    version = versions.lock_if_it_has_files(actor, versions.get_for_update(actor, version))
    if not version.aliases.filter(name=name).exists():
        guards.check_alias(version.model, name, version)
        move(actor, version.model, name, version, **details)


@write_transaction()
def delete_alias(actor: Actor, model: Model, name: str) -> None:
    """An alias that is not there is no error."""
    model = models.get_for_update(actor, model)
    if model.aliases.filter(name=labels.check_alias(name)).exists():
        guards.check_alias(model, name, None)
        move(actor, model, name, None)


def move(actor: Actor, model: Model, name: str, version: Version | None, **details: Any) -> None:
    """For a claimed model, and a move that its guards or an approver have allowed. None removes the alias."""
    alias = model.aliases.select_related("version").filter(name=name).first()
    if version:
        previous = alias.version.number if alias else None
        Alias.objects.update_or_create(model=model, name=name, defaults={"version": version})
        changes.record(actor, Action.ALIAS_SET, model, version, key=name, previous=previous, **details)
    elif alias:
        alias.delete()
        changes.record(actor, Action.ALIAS_DELETED, model, alias.version, key=name, **details)
