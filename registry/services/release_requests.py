"""Release requests: the one way to change a protected alias or stage. One person asks, and another approves."""

from typing import Any

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Action, Role, Token
from projects.sql import next_number
from protocol import limits
from protocol.errors import Conflict, InvalidParameter, PermissionDenied, missing_value, shorten
from registry import digests, history, labels, selectors
from registry.models import Kind, Model, ReleaseRequest, Stage, Status, Version
from registry.services import aliases, guards, models, pending_requests, stages, versions


@write_transaction()
def create_request(
    actor: Actor,
    model: Model,
    kind: Kind,
    name: str,
    version: Version | None,
    *,
    archive_existing: bool = False,
    comment: str = "",
    digest: str = "",
) -> ReleaseRequest:
    """Ask to give a version a protected alias or stage, or without a version to remove the alias.

    If the same change already waits, that request is returned.
    """
    model = models.get_for_update(actor, model)
    version = versions.get_for_update(actor, version) if version else None
    if version and version.model_id != model.pk:
        raise Version.not_found(model.name, version.number)
    request = ReleaseRequest(
        project=actor.project,
        model=model,
        kind=kind,
        name=labels.check_label(kind, name),
        version=version.number if version else None,
        digest=version.digest if version else "",
        archive_existing=archive_existing,
        comment=limits.check_text("comment", comment, limits.COMMENT),
        author=actor.name,
        user_id=actor.user_id,
        token_id=actor.token_id,
        token_maker_id=_token_maker(actor),
    )
    request.holders = pending_requests.holders(request)
    _check_request(request, version)
    _check_digest(request, digest)
    waiting = selectors.waiting_requests(model)
    if same := waiting.filter(kind=kind, name=request.name, version=request.version, archive_existing=archive_existing):
        return same[0]
    if waiting.count() >= limits.PENDING_REQUESTS:
        raise InvalidParameter(f"At most {limits.PENDING_REQUESTS} requests of a model can wait. Withdraw some first.")
    request.number = next_number(actor.project.pk, "request")
    request.save()
    pending_requests.record(actor, Action.REQUEST_CREATED, request, comment)
    return request


@write_transaction()
def approve(actor: Actor, request: ReleaseRequest, *, comment: str = "", digest: str = "") -> ReleaseRequest:
    """Approve a request and make its change. `digest` is that of the files which the approver has checked."""
    request = _get_for_update(actor, request, comment, why_not_review(actor, request))
    _check_digest(request, digest)
    if reason := pending_requests.why_outdated(request):
        raise Conflict(f"Request {request.number} is outdated. {reason} Ask again.")
    version = selectors.find_version(request.model, request.version)
    if version and request.digest and digests.digest_of(version.package_id) != request.digest:
        raise Conflict(f"The files of {version} are not those of request {request.number}. Run `shortlist verify`.")
    pending_requests.close(actor, request, Status.APPROVED, comment)
    origin = {"request": request.number, "requester": request.author}
    if request.kind == Kind.ALIAS:
        aliases.move(actor, request.model, request.name, version, **origin)
    elif version:
        stages.move(actor, version, Stage(request.name), request.archive_existing, **origin)
    pending_requests.close_outdated(actor, request.model)
    return request


@write_transaction()
def reject(actor: Actor, request: ReleaseRequest, *, comment: str = "") -> ReleaseRequest:
    """Close a request without its change, as a reviewer."""
    request = _get_for_update(actor, request, comment, why_not_review(actor, request))
    pending_requests.close(actor, request, Status.REJECTED, comment)
    return request


@write_transaction()
def withdraw(actor: Actor, request: ReleaseRequest, *, comment: str = "") -> ReleaseRequest:
    """Close a request without its change, as whoever asked or as a maintainer."""
    refusal = "" if may_withdraw(actor, request) else "Only whoever asked, or a maintainer, can withdraw a request."
    request = _get_for_update(actor, request, comment, refusal)
    pending_requests.close(actor, request, Status.WITHDRAWN, comment)
    return request


@write_transaction()
def set_alias_or_ask(
    actor: Actor, version: Version, alias: str, *, comment: str = "", **details: Any
) -> ReleaseRequest | None:
    """Set an alias, with `details` for the history. If it is protected, ask for it and return the request."""
    if guards.is_protected(models.get_for_update(actor, version.model), Kind.ALIAS, alias):
        return create_request(actor, version.model, Kind.ALIAS, alias, version, comment=comment)
    aliases.set_alias(actor, version, alias, **details)
    return None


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
    return set_alias_or_ask(actor, version, alias, comment="A rollback.", rollback=True) or version


def why_not_review(actor: Actor, request: ReleaseRequest) -> str:
    """Return why the actor may not review the request, or nothing. Whoever made a token counts as its user."""
    if actor.user_id is None:
        return "Only a person can approve or reject a request, not a project token. Use the page or a personal token."
    if actor.user_id == request.user_id:
        return "You made this request, so someone else must review it."
    if actor.user_id == request.token_maker_id:
        return "You made the token that made this request, so someone else must review it."
    if _token_maker(actor) in {request.user_id, request.token_maker_id} - {None}:
        return "Your token was made by someone who is behind this request. Use the page, or a token of your own making."
    return ""


def may_withdraw(actor: Actor, request: ReleaseRequest) -> bool:
    """Say whether the actor is behind the request, or is a maintainer."""
    if actor.user_id:
        return actor.user_id in (request.user_id, request.token_maker_id) or actor.can(Role.MAINTAINER)
    return actor.token_id == request.token_id or actor.can(Role.MAINTAINER)


def _get_for_update(actor: Actor, request: ReleaseRequest, comment: str, refusal: str) -> ReleaseRequest:
    model = models.get_for_update(actor, request.model)
    if refusal:
        raise PermissionDenied(refusal)
    limits.check_text("comment", comment, limits.COMMENT)
    request = model.requests.get(pk=request.pk)
    if request.status == Status.OUTDATED:
        raise Conflict(f"Request {request.number} is outdated. {request.closing_comment} Ask again.")
    if request.status != Status.PENDING:
        raise Conflict(f"Request {request.number} was already {request.status} by {request.closed_by}.")
    return request


def _check_request(request: ReleaseRequest, version: Version | None) -> None:
    if request.kind == Kind.STAGE and version is None:
        raise missing_value("version")
    if request.archive_existing and (request.kind == Kind.ALIAS or request.name not in labels.ACTIVE_STAGES):
        raise InvalidParameter(labels.ARCHIVING).about("archive_existing_versions")
    if not request.holders:
        raise InvalidParameter(f"This changes nothing that {request.model} protects, so it needs no request.")
    held = request.holders.get(request.name, [])
    if version is None:
        if not held:
            raise InvalidParameter(f"No version of {request.model} has {request.label}.")
    elif not version.is_immutable:
        raise InvalidParameter(
            f"Only a locked version can take {request.label}, and {version} is not. {digests.how_to_lock(version)}"
        )
    elif version.number in held and not (request.archive_existing and len(held) > 1):
        raise InvalidParameter(f"{version} already has {request.label}.").about("version")


def _check_digest(request: ReleaseRequest, digest: str) -> None:
    if digest and digest.strip().lower().removeprefix("sha256:") != request.digest:
        raise Conflict(f"The request's digest is {request.digest or 'empty'}, not {shorten(digest, 80)}.")


def _token_maker(actor: Actor) -> int | None:
    return Token.objects.filter(pk=actor.token_id or 0).values_list("created_by", flat=True).first()
