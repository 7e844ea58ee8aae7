"""Protects an alias or a stage, and lifts that."""

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Action, Role
from protocol import limits
from protocol.errors import InvalidParameter, PermissionDenied
from registry import digests, labels, selectors
from registry.models import Kind, Model, Protection
from registry.services import changes, models, pending_requests, versions


@write_transaction()
def protect(actor: Actor, model: Model, kind: Kind, name: str) -> Protection:
    """Protect an alias or a stage. The versions that hold it keep it, and are locked. Doing it twice is no error."""
    actor.require(Role.MAINTAINER)
    model = models.get_for_update(actor, model)
    name = labels.check_label(kind, name)
    if kind == Kind.STAGE and model.is_prompt:
        raise InvalidParameter(f"{model} is a prompt, which clients do not load by stage. Protect an alias.")
    if kind == Kind.STAGE and name not in labels.ACTIVE_STAGES:
        raise InvalidParameter(f"Only the stages Staging and Production can be protected, not {name}.")
    protection, is_new = model.protections.get_or_create(kind=kind, name=name, defaults={"author": actor.name})
    if not is_new:
        return protection
    if model.protections.count() > limits.PROTECTIONS:
        raise InvalidParameter(f"A model can have at most {limits.PROTECTIONS} protections.")
    for version in selectors.holders(model, kind, name):
        if not versions.lock_if_it_has_files(actor, version).is_immutable:
            raise InvalidParameter(
                f"Cannot protect {protection.label}: {version} has it, and is not locked. "
                f"{digests.how_to_lock(version)}"
            )
    changes.record(actor, Action.PROTECTION_SET, model, key=name, kind=kind)
    pending_requests.close_outdated(actor, model)
    return protection


@write_transaction()
def lift(actor: Actor, model: Model, kind: Kind, name: str, *, comment: str = "") -> None:
    """Remove a protection with its policy, and close its requests. Only a person can, not a project token."""
    actor.require(Role.MAINTAINER)
    if actor.token_id and not actor.user_id:
        # Or a pipeline could lift it, move the alias and protect it again, with no person in the history.
        raise PermissionDenied("A project token cannot lift a protection. A maintainer can, in person.")
    model = models.get_for_update(actor, model)
    name = labels.check_label(kind, name)
    limits.check_text("comment", comment, limits.COMMENT)
    protection = selectors.get_protection(model, kind, name)
    actor.require(protection.rules.role_to_weaken)
    protection.delete()
    changes.record(actor, Action.PROTECTION_LIFTED, model, key=name, kind=kind, comment=comment)
    pending_requests.close_outdated(actor, model)
