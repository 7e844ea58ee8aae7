"""Where an emergency rollback would take an alias, and who has still to see one that happened."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from projects.actors import Actor
from projects.models import Action
from protocol.errors import Conflict, InvalidParameter, PermissionDenied
from protocol.times import to_milliseconds
from registry import history, prompts, selectors
from registry.models import EventKind, Kind, Model, ReleaseRequest, RequestEvent, Status, Version
from registry.policy import reviewers
from registry.policy.rules import Policy

NOTICE_TIME = timedelta(days=7)


def rollback_target(model: Model, alias: str, *, expected: Version | None = None) -> Version:
    """Return the alias's previous holder. Refuse unless the policy allows this, and that version was approved."""
    if not selectors.get_protection(model, Kind.ALIAS, alias).rules.emergency_rollback:
        raise PermissionDenied(f"The policy of @{alias} allows no emergency rollback. Ask for a rollback instead.")
    moves = history.entries(model).filter(action__in=history.ALIAS_ACTIONS, key=alias)
    if (last := moves.first()) and last.details.get("emergency"):
        raise Conflict(f"{last.author} has already rolled @{alias} back in an emergency. To move it again, ask.")
    version = history.previous_holder(model, alias, expected=expected)
    given = moves.filter(action=Action.ALIAS_SET, version=version.number)[0]
    # An emergency has a request too, and itself went back to an approved holder.
    if "request" not in given.details:
        raise InvalidParameter(
            f"Version {version.number} had @{alias} before, but nobody approved that. Ask for a rollback instead."
        )
    since = history.entries(model).filter(pk__gt=given.pk, version=version.number)
    if model.is_prompt and since.filter(key=prompts.CONFIG_TAG).exists():
        raise InvalidParameter(
            f"The model config of version {version.number} has changed since it was approved. Ask for a rollback."
        )
    return version


def notices(actor: Actor, model: Model) -> list[ReleaseRequest]:
    """Return the emergency rollbacks to show the actor, newest first.

    Everyone sees one until an approver acknowledges it. Each other approver sees it for a week, or until they do.
    """
    seen = RequestEvent.objects.filter(request=OuterRef("pk"), kind=EventKind.ACKNOWLEDGED)
    is_recent = Q(created_ms__gt=to_milliseconds(timezone.now() - NOTICE_TIME))
    found = model.requests.filter(status=Status.EMERGENCY).annotate(is_seen=Exists(seen))
    return [
        each
        for each in found.filter(Q(is_seen=False) | is_recent).order_by("-number")
        if not each.is_seen or may_acknowledge(actor, each)
    ]


def why_not_acknowledge(actor: Actor, request: ReleaseRequest) -> str:
    """Return why the actor cannot acknowledge a rollback, or nothing. Today's policy says who the approvers are."""
    if actor.user_id is None or request.user_id in reviewers.people_behind(actor.user_id, actor.token_id):
        return "An approver other than whoever rolled back must acknowledge this, in person."
    protection = request.model.protections.filter(kind=request.kind, name=request.name).first()
    return reviewers.why_not_approver(actor, protection.rules if protection else Policy())


def has_acknowledged(actor: Actor, request: ReleaseRequest) -> bool:
    return request.events.filter(kind=EventKind.ACKNOWLEDGED, user_id=actor.user_id).exists()


def may_acknowledge(actor: Actor, request: ReleaseRequest) -> bool:
    return not (why_not_acknowledge(actor, request) or has_acknowledged(actor, request))
