"""Rolls an alias back, by its history."""

from database.transactions import write_transaction
from projects.actors import Actor
from protocol.errors import Conflict, InvalidParameter
from registry import history, labels, selectors
from registry.models import Model, ReleaseRequest, Version
from registry.services import models, release_requests


@write_transaction()
def roll_back(actor: Actor, model: Model, alias: str, *, to: Version | None = None) -> Version | ReleaseRequest:
    """Give the alias back to the last other version that had it, or if it is protected, ask for that.

    `to` is the version that the caller expects. With it, a call that is repeated does not roll forward again.
    """
    model = models.get_for_update(actor, model)
    if (number := history.previous_holders(model).get(labels.check_settable_alias(alias))) is None:
        raise InvalidParameter(f"@{alias} has been on no other version of {model}.")
    if to and to.number != number:
        raise Conflict(f"@{alias} would now go back to version {number}, not {to.number}. It may have just moved.")
    if (version := selectors.find_version(model, number)) is None:
        raise InvalidParameter(
            f"@{alias} was last on version {number}, which is deleted. Restore it, or choose another."
        )
    return release_requests.set_alias_or_ask(actor, version, alias, comment="A rollback.", rollback=True) or version
