"""Sets the policy of a protection."""

from collections.abc import Sequence

from msgspec.structs import replace

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Action, Role
from projects.selectors import get_user
from protocol import limits
from protocol.errors import InvalidParameter, NotFound, PermissionDenied, shorten
from registry import labels, selectors
from registry.models import Kind, Model, Protection
from registry.policy import reviewers
from registry.policy.rules import Approver, Check, Policy, TagCheck
from registry.services import changes, models, pending_requests


@write_transaction()
def set_policy(actor: Actor, model: Model, kind: Kind, name: str, policy: Policy, *, comment: str = "") -> Protection:
    """Replace a protection's policy, and close the requests that were made under the old one.

    Weakening it is like lifting the protection: it takes a person, and here a reason too.
    """
    protection = get_for_update(actor, model, kind, name)
    limits.check_text("comment", comment, limits.COMMENT)
    earlier, policy = protection.rules, replace(policy, checks=tuple(dict.fromkeys(policy.checks)))
    policy.validate()
    if policy == earlier:
        return protection
    _check_fits(actor, protection, policy)
    if weakened := list(policy.weakenings(earlier)):
        _check_may_weaken(actor, earlier, f"This weakens the policy: {', and '.join(weakened)}.", comment)
    protection.policy = policy.to_json()
    protection.save(update_fields=["policy"])
    changes.record(
        actor,
        Action.POLICY_SET,
        protection.model,
        key=protection.name,
        kind=kind,
        policy=protection.policy,
        previous=earlier.to_json(),
        summary=str(policy),
        weakened=weakened,
        comment=comment,
    )
    pending_requests.close_outdated(actor, protection.model)
    return protection


@write_transaction()
def add_check(actor: Actor, model: Model, kind: Kind, name: str, check: Check) -> Protection:
    """Add a check to a protection's policy. Doing it twice is no error."""
    policy = get_for_update(actor, model, kind, name).rules
    return set_policy(actor, model, kind, name, replace(policy, checks=(*policy.checks, check)))


def get_for_update(actor: Actor, model: Model, kind: Kind, name: str) -> Protection:
    """Check that the actor is a maintainer, take the model's lock, and return the protection as it is now."""
    actor.require(Role.MAINTAINER)
    return selectors.get_protection(models.get_for_update(actor, model), kind, labels.check_label(kind, name))


def find_approvers(usernames: Sequence[str], present: Policy) -> tuple[Approver, ...]:
    """Return the people with these names, each once, in an order that does not depend on how they were listed.

    A name that the present policy shows stays that account's, even if it was deactivated, or another has the name now.
    """
    if len(usernames) > limits.POLICY_APPROVERS:
        raise InvalidParameter(f"A policy can name at most {limits.POLICY_APPROVERS} approvers.").about("approvers")
    named = {each.username.lower(): each for each in present.approvers}
    typed = {name: named.get(name.strip().removeprefix("@").lower()) for name in usernames}
    try:
        users = [get_user(name) for name, known in typed.items() if known is None]
    except (InvalidParameter, NotFound) as refusal:
        raise InvalidParameter(str(refusal)).about("approvers") from None
    found = {each.id: each for each in (*filter(None, typed.values()), *(Approver(u.pk, u.username) for u in users))}
    return tuple(sorted(found.values(), key=lambda each: each.username))


def _check_fits(actor: Actor, protection: Protection, policy: Policy) -> None:
    """Refuse what could never be met here."""
    if policy.emergency_rollback and protection.kind == Kind.STAGE:
        raise InvalidParameter("Only an alias can be rolled back, not a stage.").about("emergency_rollback")
    if policy.role > actor.role:
        raise PermissionDenied("Only an owner can set a policy that asks for owners.")
    # Someone who was named and has since left does not hold up other changes.
    kept = protection.rules.approver_ids if policy.role <= protection.rules.role else set()
    for approver in (each for each in policy.approvers if each.id not in kept):
        person = reviewers.current_actor(actor.project, approver.id)
        if person is None or person.role < policy.role:
            advice = f"{approver.username} does not have the {policy.approver_role} role here, so could not approve."
            raise InvalidParameter(advice).about("approvers")
    for check in set(policy.checks) - set(protection.rules.checks):
        if protection.model.is_prompt and not check.fits_prompts:
            raise InvalidParameter("A prompt's versions have no metrics. Check a tag, or compare its examples.")
        if isinstance(check, TagCheck) and check.token and not actor.project.tokens.filter(name=check.token).exists():
            raise InvalidParameter(f"This project has no token named {shorten(check.token, 80)}.").about("token")


def _check_may_weaken(actor: Actor, earlier: Policy, cause: str, comment: str) -> None:
    if actor.token_id and not actor.user_id:
        raise PermissionDenied(f"{cause} A project token cannot do that. A maintainer can, in person.")
    actor.require(earlier.role_to_weaken)
    if not comment.strip():
        raise InvalidParameter(f"{cause} Give your reason as 'comment'.").about("comment", advice=f"{cause} Say why.")
