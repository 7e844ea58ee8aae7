"""Closes release requests. One that waits is good only for the state in which it was made."""

from database.fields import now_ms
from projects.actors import Actor
from projects.models import Action
from registry import selectors
from registry.models import Kind, Model, ReleaseRequest, Status
from registry.services import changes, guards, request_news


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
        return ""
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


def close(actor: Actor, request: ReleaseRequest, status: Status, comment: str) -> None:
    """Save a request as closed with this status, and record that. The caller holds the model's lock."""
    request.status, request.closing_comment = status, comment
    request.closed_by, request.closed_ms = actor.name, now_ms()
    request.save()
    record(actor, Action(f"request.{status}"), request, comment)
    request_news.tell_outcome(actor, request)


def record(actor: Actor, action: Action, request: ReleaseRequest, comment: str) -> None:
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
    )
