"""Drafts and closes release requests. One that waits is good only for the state in which it was made."""

from typing import Any

from database.fields import now_ms
from projects.actors import Actor
from projects.models import Action
from registry import selectors
from registry.models import Kind, Model, ReleaseRequest, Status, Version
from registry.policy.reviewers import token_maker
from registry.services import changes, guards, request_news


def draft(
    actor: Actor, model: Model, kind: Kind, name: str, version: Version | None, *, is_rollback: bool, comment: str
) -> ReleaseRequest:
    """Return an unsaved request, for the holders and policies as they are now."""
    request = ReleaseRequest(
        project=actor.project,
        model=model,
        kind=kind,
        name=name,
        version=version.number if version else None,
        digest=version.digest if version else "",
        is_rollback=is_rollback,
        comment=comment,
        author=actor.name,
        user_id=actor.user_id,
        token_id=actor.token_id,
        token_maker_id=token_maker(actor.token_id),
    )
    request.holders = holders(request)
    request.policies = _policies(request)
    return request


def _policies(request: ReleaseRequest) -> dict[str, Any]:
    found = request.model.protections.filter(kind=request.kind, name__in=list(request.holders))
    return {each.name: each.policy for each in found if each.policy}


def holders(request: ReleaseRequest) -> dict[str, list[int]]:
    """Return the versions that now hold each protected alias or stage that the request would change."""
    model, names = request.model, {request.name}
    if request.kind == Kind.STAGE and (version := selectors.find_version(model, request.version)):
        names.add(version.stage)
    return {
        name: list(selectors.holders(model, request.kind, name).values_list("number", flat=True))
        for name in names
        if guards.is_protected(model, Kind(request.kind), name)
    }


def why_outdated(request: ReleaseRequest) -> str:
    """Return why the request no longer fits the model's state, or nothing if it does."""
    if request.version and selectors.find_version(request.model, request.version) is None:
        return f"Version {request.version} was deleted."
    if (now := holders(request)) == request.holders:
        return "" if _policies(request) == request.policies else "The policy has changed since."
    if now.keys() == request.holders.keys():
        return f"{request.label if request.kind == Kind.ALIAS else ' or '.join(sorted(now))} has moved since."
    if request.kind == Kind.ALIAS:
        return "The protection was lifted."
    return "The version's stage, or which stages are protected, has changed since."


def close_outdated(actor: Actor, model: Model) -> None:
    """Close the requests that a change has outdated, even if it is undone later. The caller holds the model's lock."""
    for request in selectors.waiting_requests(model).order_by("number"):
        if reason := why_outdated(request):
            close(actor, request, Status.OUTDATED, reason)


def close(actor: Actor, request: ReleaseRequest, status: Status, comment: str, **details: Any) -> None:
    """Save a request as closed with this status, and record that. The caller holds the model's lock."""
    request.status, request.closing_comment = status, comment
    request.closed_by, request.closed_ms = actor.name, now_ms()
    request.save()
    record(actor, Action(f"request.{status}"), request, comment, **details)
    request_news.tell_outcome(actor, request)


def record(actor: Actor, action: Action, request: ReleaseRequest, comment: str, **details: Any) -> None:
    """Add an entry about the request to the model's history."""
    changes.record(
        actor,
        action,
        request.model,
        request.model.versions.filter(number=request.version or 0).first(),
        key=request.name,
        kind=request.kind,
        request=request.number,
        summary=request.summary,
        comment=comment,
        **details,
    )
