"""Emergency rollbacks. Each is kept as a request that nobody approved, so that it has a page and a record."""

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Action, Role
from projects.sql import next_number
from protocol import limits
from protocol.errors import Conflict, InvalidParameter, PermissionDenied
from registry import digests, labels
from registry.models import EventKind, Kind, Model, ReleaseRequest, Status, Version
from registry.policy import emergencies
from registry.policy.basis import read_basis, refresh_basis
from registry.services import aliases, models, pending_requests, request_news
from registry.services.request_events import add_event


def roll_back(actor: Actor, model: Model, alias: str, *, reason: str, to: Version | None = None) -> ReleaseRequest:
    """Give a protected alias back to its previous, approved holder at once, with no approval and no checks.

    `to` is the version that the caller expects.
    """
    actor.require(Role.MAINTAINER)
    if actor.user_id is None:
        raise PermissionDenied("An emergency rollback takes a maintainer in person, not a project token.")
    basis = read_basis(_draft(actor, model, alias, reason, to)[0])
    with write_transaction():
        request, version = _draft(actor, models.get_for_update(actor, model), alias, reason, to)
        request.number, request.status = next_number(actor.project.pk, "request"), Status.EMERGENCY
        request.closed_by, request.closed_ms = actor.name, request.created_ms
        request.save()
        add_event(actor, request, EventKind.ROLLED_BACK, reason, refresh_basis(request, basis))
        aliases.move(actor, request.model, alias, version, request=request.number, rollback=True, emergency=True)
        tell_approvers(actor, request)
        pending_requests.close_outdated(actor, request.model)
    return request


def tell_approvers(actor: Actor, request: ReleaseRequest) -> None:
    """Make an emergency rollback known, inside its transaction. The model's pages show it until `acknowledge`."""
    pending_requests.record(actor, Action.REQUEST_EMERGENCY, request, request.comment)
    request_news.tell_of_emergency(actor, request)


@write_transaction()
def acknowledge(actor: Actor, request: ReleaseRequest, *, comment: str = "") -> ReleaseRequest:
    """Record that an approver has seen an emergency rollback. That approves nothing. Doing it twice is no error."""
    request = models.get_for_update(actor, request.model).requests.get(pk=request.pk)
    if refusal := emergencies.why_not_acknowledge(actor, request):
        raise PermissionDenied(refusal)
    if request.status != Status.EMERGENCY:
        raise InvalidParameter(f"{request} is no emergency rollback, so there is nothing to acknowledge.")
    limits.check_text("comment", comment, limits.COMMENT)
    if not emergencies.has_acknowledged(actor, request):
        add_event(actor, request, EventKind.ACKNOWLEDGED, comment)
        pending_requests.record(actor, Action.REQUEST_ACKNOWLEDGED, request, comment)
        request_news.settle_for(actor, request)
    return request


def _draft(actor: Actor, model: Model, alias: str, reason: str, to: Version | None) -> tuple[ReleaseRequest, Version]:
    """Return the unsaved request and the version to go back to, or refuse the rollback."""
    version = emergencies.rollback_target(model, labels.check_alias(alias), expected=to)
    if not limits.check_text("reason", reason, limits.COMMENT).strip():
        raise InvalidParameter("An emergency rollback needs a 'reason'.").about("reason", advice="Say why.")
    if version.digest and digests.digest_of(version.package_id) != version.digest:
        raise Conflict(f"The files of {version} are not those that were approved. Run `shortlist verify`.")
    return pending_requests.draft(actor, model, Kind.ALIAS, alias, version, is_rollback=True, comment=reason), version
