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
    """Give a version an alias, taking it from any other version. A protected alias is refused.

    A version's semver is listed among its aliases, so tools that copy those set it again. That changes nothing.
    """
    version = versions.get_for_update(actor, version)
    if version.semver and name == version.semver:
        return
    labels.check_settable_alias(name)
    versions.lock_if_it_has_files(actor, version)
    if not version.aliases.filter(name=name).exists():
        guards.check_alias(version.model, name, version)
        move(actor, version.model, name, version, **details)


@write_transaction()
def delete_alias(actor: Actor, model: Model, name: str) -> None:
    """Remove an alias. One that is not there is no error, and a protected one is refused."""
    model = models.get_for_update(actor, model)
    if model.aliases.filter(name=labels.check_alias(name)).exists():
        guards.check_alias(model, name, None)
        move(actor, model, name, None)


def move(actor: Actor, model: Model, name: str, version: Version | None, **details: Any) -> None:
    """Point an alias at a version, or with None remove it, and record that.

    The caller holds the model's lock, and the guards or an approver have allowed the move.
    """
    alias = model.aliases.select_related("version").filter(name=name).first()
    if version:
        previous = alias.version.number if alias else None
        Alias.objects.update_or_create(model=model, name=name, defaults={"version": version})
        changes.record(actor, Action.ALIAS_SET, model, version, key=name, previous=previous, **details)
    elif alias:
        alias.delete()
        changes.record(actor, Action.ALIAS_DELETED, model, alias.version, key=name, **details)
