"""Release requests: the one way to change a protected alias or stage. One person asks, and others approve."""

from typing import Any

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Action, Role
from projects.sql import next_number
from protocol import limits
from protocol.errors import Conflict, InvalidParameter, PermissionDenied, missing_value, shorten
from registry import digests, history, labels, selectors
from registry.evidence import reviews
from registry.models import EventKind, Kind, Model, ReleaseRequest, Stage, Status, Version
from registry.policy.basis import Basis, read_basis, refresh_basis
from registry.policy.progress import Progress, present_progress
from registry.policy.results import not_passed
from registry.policy.reviewers import why_not_review
from registry.policy.wording import first_few
from registry.services import aliases, guards, models, pending_requests, request_news, stages
from registry.services.request_events import add_event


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
    actor.require(Role.DEVELOPER)
    name, comment = labels.check_label(kind, name), limits.check_text("comment", comment, limits.COMMENT)

    def draft(model: Model) -> ReleaseRequest:
        wanted = version.reload(model) if version else None
        request = pending_requests.draft(actor, model, kind, name, wanted, is_rollback=is_rollback, comment=comment)
        request.archive_existing = archive_existing
        _check_request(request, wanted)
        _check_digest(request, digest)
        return request

    basis = read_basis(draft(model))
    with write_transaction():
        request = draft(models.get_for_update(actor, model))
        waiting = selectors.waiting_requests(request.model)
        if same := waiting.filter(kind=kind, name=name, version=request.version, archive_existing=archive_existing):
            return _ask_again(actor, same[0], comment, is_rollback)
        if waiting.count() >= limits.PENDING_REQUESTS:
            raise InvalidParameter(
                f"At most {limits.PENDING_REQUESTS} requests of a model can wait. Withdraw some first."
            )
        request.number = next_number(actor.project.pk, "request")
        request.save()
        add_event(actor, request, EventKind.ASKED, comment, refresh_basis(request, basis))
        pending_requests.record(actor, Action.REQUEST_CREATED, request, comment)
        request_news.tell_reviewers(actor, request)
    return request


def approve(
    actor: Actor, request: ReleaseRequest, *, comment: str = "", digest: str = "", evidence_id: str = ""
) -> ReleaseRequest:
    """Approve a request whose checks pass, and store what the approver saw. The last approval makes the change.

    `digest` is that of the files which they have checked, and `evidence_id` names the figures and tags. Without it,
    those must be as they were when the request was made.
    """
    basis = read_basis(request)
    with write_transaction():
        request = _get_for_update(actor, request, comment, why_not_review(actor, request))
        basis = refresh_basis(request, basis)
        _check_digest(request, digest)
        _check_approvable(request, basis, evidence_id)
        is_repeat = present_progress(request, basis.evidence, basis.results).has_approved(actor.user_id)
        if not is_repeat:
            add_event(actor, request, EventKind.APPROVED, comment, basis)
        progress = present_progress(request, basis.evidence, basis.results)
        # A repeat, too, completes the release if an approval that had lapsed counts again.
        if progress.is_approved:
            _release(actor, request, progress, comment)
        elif is_repeat:
            raise Conflict(f"You have already approved request {request.number}. It waits for others.")
        else:
            counts = {"approvals": len(progress.counted), "needed": progress.needed}
            pending_requests.record(actor, Action.REQUEST_PARTLY_APPROVED, request, comment, **counts)
            request_news.settle_for(actor, request)
            request_news.tell_of_lapses(request, progress)
    return request


def reject(actor: Actor, request: ReleaseRequest, *, comment: str = "", evidence_id: str = "") -> ReleaseRequest:
    """Close a request without its change, and store what the reviewer saw, which `evidence_id` may name."""
    basis = read_basis(request)
    with write_transaction():
        request = _get_for_update(actor, request, comment, why_not_review(actor, request))
        basis = refresh_basis(request, basis)
        _check_seen(request, basis, evidence_id)
        add_event(actor, request, EventKind.REJECTED, comment, basis)
        pending_requests.close(actor, request, Status.REJECTED, comment)
    return request


@write_transaction()
def withdraw(actor: Actor, request: ReleaseRequest, *, comment: str = "") -> ReleaseRequest:
    """Close a request without its change, as whoever asked or as a maintainer."""
    refusal = "" if may_withdraw(actor, request) else "Only whoever asked, or a maintainer, can withdraw a request."
    request = _get_for_update(actor, request, comment, refusal)
    pending_requests.close(actor, request, Status.WITHDRAWN, comment)
    return request


def roll_back(actor: Actor, model: Model, alias: str, *, to: Version | None = None) -> Version | ReleaseRequest:
    """Give the alias back to the last other version that had it, or if it is protected, ask for that.

    `to` is the version that the caller expects. With it, a call that is repeated does not roll forward again.
    """
    with write_transaction():
        model = models.get_for_update(actor, model)
        version = history.previous_holder(model, labels.check_settable_alias(alias), expected=to)
        if not guards.is_protected(model, Kind.ALIAS, alias):
            aliases.set_alias(actor, version, alias, rollback=True)
            return version
    return create_request(actor, model, Kind.ALIAS, alias, version, is_rollback=True)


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
    if request.status == Status.EMERGENCY:
        raise Conflict(f"Request {request.number} is an emergency rollback, which {request.author} has already made.")
    if request.status != Status.PENDING:
        raise Conflict(f"Request {request.number} was already {request.status} by {request.closed_by}.")
    return request


def _release(actor: Actor, request: ReleaseRequest, progress: Progress, comment: str) -> None:
    """Close a request that has its approvals, and make its change."""
    request.lapsed = {str(each.event.user_id): each.why_lapsed for each in progress.approvals if each.why_lapsed}
    several = {"approvers": [each.author for each in progress.counted]} if progress.needed > 1 else {}
    pending_requests.close(actor, request, Status.APPROVED, comment, **several)
    version = selectors.find_version(request.model, request.version)
    origin: dict[str, Any] = {"request": request.number, "requester": request.author}
    if request.is_rollback:
        origin["rollback"] = True
    if request.kind == Kind.ALIAS:
        aliases.move(actor, request.model, request.name, version, **origin)
    elif version:
        stages.move(actor, version, Stage(request.name), request.archive_existing, **origin)
    pending_requests.close_outdated(actor, request.model)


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
        add_event(actor, request, EventKind.ASKED_AGAIN, comment)
        pending_requests.record(actor, Action.REQUEST_REPEATED, request, comment)
    request.was_waiting = True
    return request


def _check_approvable(request: ReleaseRequest, basis: Basis, evidence_id: str) -> None:
    """Refuse a request that is outdated, whose files or figures are not those that were seen, or that fails a check."""
    if reason := pending_requests.why_outdated(request):
        raise Conflict(f"Request {request.number} is outdated. {reason} Ask again.")
    version = selectors.find_version(request.model, request.version)
    if version and request.digest and digests.digest_of(version.package_id) != request.digest:
        raise Conflict(f"The files of {version} are not those of request {request.number}. Run `shortlist verify`.")
    if not evidence_id.strip() and (changes := reviews.changes_since_asking(request, basis.evidence)):
        raise Conflict(
            f"Things have changed since request {request.number} was made. {first_few(changes)} "
            "Approve it on its page, or read release-requests/get and pass its evidence_id."
        )
    _check_seen(request, basis, evidence_id)
    if unmet := [f"{each.check}: {each.state}. {each.reason}" for each in not_passed(basis.results)]:
        cause = f"Request {request.number} cannot be approved until its checks pass."
        raise Conflict(f"{cause} {first_few(unmet)}").on_pages(cause)


def _check_seen(request: ReleaseRequest, basis: Basis, evidence_id: str) -> None:
    """Refuse if the reviewer says that they saw other evidence."""
    if evidence_id.strip() not in ("", basis.evidence.id):
        raise Conflict(
            f"What request {request.number} shows has changed since you read it, so it still waits. "
            "Read it as it is now, and decide again."
        )


def _check_request(request: ReleaseRequest, version: Version | None) -> None:
    if request.kind == Kind.STAGE and version is None:
        raise missing_value("version")
    if request.archive_existing and (request.kind == Kind.ALIAS or request.name not in labels.ACTIVE_STAGES):
        raise InvalidParameter(labels.ARCHIVING).about("archive_existing_versions")
    if not request.holders:
        raise InvalidParameter(f"This changes nothing that {request.model} protects, so it needs no request.")
    if request.is_rollback:
        history.previous_holder(request.model, request.name, expected=version)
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
