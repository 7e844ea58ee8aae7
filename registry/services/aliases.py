"""Aliases. Whoever loads one expects fixed bytes, so taking an alias locks a version."""

from database.transactions import write_transaction
from projects.actors import Actor
from registry import labels
from registry.models import Alias, Model, Version
from registry.services import models, versions


@write_transaction()
def set_alias(actor: Actor, version: Version, name: str) -> None:
    """Moves the alias here, if another version has it."""
    labels.check_settable_alias(name)
    version = versions.lock_if_it_has_files(actor, versions.claim(actor, version))
    Alias.objects.update_or_create(model=version.model, name=name, defaults={"version": version})


@write_transaction()
def delete_alias(actor: Actor, model: Model, name: str) -> None:
    """An alias that is not there is no error."""
    models.claim(actor, model).aliases.filter(name=labels.check_alias(name)).delete()
