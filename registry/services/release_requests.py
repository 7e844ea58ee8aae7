"""Release requests: the one way to change a protected alias or stage. One person asks, and another approves."""

from typing import Any

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Action, Role, Token, User
from projects.sql import next_number
from protocol import limits
from protocol.errors import Conflict, InvalidParameter, PermissionDenied, missing_value, shorten
from registry import digests, history, labels, selectors
from registry.evidence import reviews
from registry.evidence.comparison import Evidence
from registry.models import EventKind, Kind, Model, ReleaseRequest, Stage, Status, Version
from registry.services import aliases, guards, models, pending_requests, request_news, stages, versions

MAX_NAMED_CHANGES = 5


@write_transaction()
def create_request(
    actor: Actor,
    model: Model,
    kind: Kind,
    name: str,
    version: Version | None,
    *,
    archive_existing: bool = False,
    is_rollback: bool = False,
    comment: str = "",
    digest: str = "",
) -> ReleaseRequest:
    """Ask to give a version a protected alias or stage, or without a version to remove the alias.

    If the same change already waits, the comment is added to that request, which is returned with `was_waiting` set.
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
        is_rollback=is_rollback,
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
        return _ask_again(actor, same[0], comment, is_rollback)
    if waiting.count() >= limits.PENDING_REQUESTS:
        raise InvalidParameter(f"At most {limits.PENDING_REQUESTS} requests of a model can wait. Withdraw some first.")
    request.number = next_number(actor.project.pk, "request")
    request.save()
    _add_event(actor, request, EventKind.ASKED, comment, reviews.present(request))
    pending_requests.record(actor, Action.REQUEST_CREATED, request, comment)
    request_news.tell_reviewers(actor, request, lambda other: not why_not_review(other, request))
    return request


@write_transaction()
def approve(
    actor: Actor, request: ReleaseRequest, *, comment: str = "", digest: str = "", evidence_id: str = ""
) -> ReleaseRequest:
    """Approve a request, make its change, and store what the approver saw.

    `digest` is that of the files which they have checked, and `evidence_id` names the figures and tags. Without it,
    those must be as they were when the request was made.
    """
    request = _get_for_update(actor, request, comment, why_not_review(actor, request))
    _check_digest(request, digest)
    if reason := pending_requests.why_outdated(request):
        raise Conflict(f"Request {request.number} is outdated. {reason} Ask again.")
    version = selectors.find_version(request.model, request.version)
    if version and request.digest and digests.digest_of(version.package_id) != request.digest:
        raise Conflict(f"The files of {version} are not those of request {request.number}. Run `shortlist verify`.")
    shown = reviews.shown(request)
    if shown.changes and not evidence_id:
        raise _changed_since_asking(request, shown.changes)
    _add_event(actor, request, EventKind.APPROVED, comment, _check_seen(request, shown.evidence, evidence_id))
    pending_requests.close(actor, request, Status.APPROVED, comment)
    origin = {"request": request.number, "requester": request.author} | _rollback_details(request.is_rollback)
    if request.kind == Kind.ALIAS:
        aliases.move(actor, request.model, request.name, version, **origin)
    elif version:
        stages.move(actor, version, Stage(request.name), request.archive_existing, **origin)
    pending_requests.close_outdated(actor, request.model)
    return request


@write_transaction()
def reject(actor: Actor, request: ReleaseRequest, *, comment: str = "", evidence_id: str = "") -> ReleaseRequest:
    """Close a request without its change, and store what the reviewer saw, which `evidence_id` may name."""
    request = _get_for_update(actor, request, comment, why_not_review(actor, request))
    _add_event(actor, request, EventKind.REJECTED, comment, _check_seen(request, reviews.present(request), evidence_id))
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
def set_alias_or_ask(actor: Actor, version: Version, alias: str, *, is_rollback: bool = False) -> ReleaseRequest | None:
    """Set an alias. If it is protected, ask for it and return the request."""
    if guards.is_protected(models.get_for_update(actor, version.model), Kind.ALIAS, alias):
        return create_request(actor, version.model, Kind.ALIAS, alias, version, is_rollback=is_rollback)
    aliases.set_alias(actor, version, alias, **_rollback_details(is_rollback))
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
        raise InvalidParameter(f"Cannot roll @{alias} back. {history.why_gone(model, [number])[number]}")
    return set_alias_or_ask(actor, version, alias, is_rollback=True) or version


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
    reviewers = {actor.user_id, _token_maker(actor) or actor.user_id}
    if Token.objects.filter(pk=request.token_id or 0, taken_over_by__in=reviewers).exists():
        return "You took over the token that made this request, so someone else must review it."
    is_maker_unknown = request.user_id is None and request.token_maker_id is None
    if is_maker_unknown and User.objects.filter(pk__in=reviewers, is_superuser=True).exists():
        return (
            "This request came from the server's command line, or from a token made there, so any superuser may be "
            "behind it. Someone who is no superuser must review it, on the page or with a token of their own making."
        )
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


def _ask_again(actor: Actor, request: ReleaseRequest, comment: str, is_rollback: bool) -> ReleaseRequest:
    """Add someone's wish to the request that waits. A repeated call, with nothing new to say, adds nothing."""
    if is_rollback and not request.is_rollback:
        request.is_rollback = True
        request.save()
    who = {"user_id": actor.user_id} if actor.user_id else {"token_id": actor.token_id, "author": actor.name}
    said = set(request.events.filter(**who).values_list("comment", flat=True))
    if all(getattr(request, field) == value for field, value in who.items()):
        said.add(request.comment)
    if not said or (comment and comment not in said):
        if request.events.filter(kind=EventKind.ASKED_AGAIN).count() >= limits.REQUEST_REPEATS:
            raise InvalidParameter(
                f"{request} already waits for this, and has been asked for {limits.REQUEST_REPEATS} more times."
            )
        _add_event(actor, request, EventKind.ASKED_AGAIN, comment, None)
        pending_requests.record(actor, Action.REQUEST_REPEATED, request, comment)
    request.was_waiting = True
    return request


def _add_event(actor: Actor, request: ReleaseRequest, kind: EventKind, comment: str, evidence: Evidence | None) -> None:
    request.events.create(
        kind=kind,
        author=actor.name,
        user_id=actor.user_id,
        token_id=actor.token_id,
        comment=comment,
        evidence=reviews.to_json(evidence) if evidence else None,
    )


def _check_seen(request: ReleaseRequest, evidence: Evidence | None, evidence_id: str) -> Evidence | None:
    """Return the evidence, unless the reviewer says that they saw another."""
    if evidence and evidence_id.strip() not in ("", evidence.id):
        raise Conflict(
            f"What request {request.number} shows has changed since you read it, so it still waits. "
            "Read it as it is now, and decide again."
        )
    return evidence


def _changed_since_asking(request: ReleaseRequest, changes: list[str]) -> Conflict:
    more = f" And {len(changes) - MAX_NAMED_CHANGES} more." if len(changes) > MAX_NAMED_CHANGES else ""
    return Conflict(
        f"Things have changed since request {request.number} was made. {' '.join(changes[:MAX_NAMED_CHANGES])}{more} "
        "Approve it on its page, or read release-requests/get and pass its evidence_id."
    )


def _rollback_details(is_rollback: bool) -> dict[str, Any]:
    return {"rollback": True} if is_rollback else {}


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
