"""Emergency rollbacks. Each is kept as a request that nobody approved, so that it has a page and a record."""

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Action, Role
from projects.sql import next_number
from protocol import limits
from protocol.errors import Conflict, InvalidParameter, PermissionDenied
from registry import digests, labels
from registry.evidence import reviews
from registry.models import EventKind, Kind, Model, ReleaseRequest, Status, Version
from registry.policy import emergencies
from registry.services import aliases, models, pending_requests, request_news
from registry.services.request_events import add_event


@write_transaction()
def roll_back(actor: Actor, model: Model, alias: str, *, reason: str, to: Version | None = None) -> ReleaseRequest:
    """Give a protected alias back to its previous, approved holder at once, with no approval and no checks.

    `to` is the version that the caller expects.
    """
    actor.require(Role.MAINTAINER)
    if actor.user_id is None:
        raise PermissionDenied("An emergency rollback takes a maintainer in person, not a project token.")
    model = models.get_for_update(actor, model)
    version = emergencies.rollback_target(model, labels.check_alias(alias), expected=to)
    if not limits.check_text("reason", reason, limits.COMMENT).strip():
        raise InvalidParameter("An emergency rollback needs a 'reason'.").about("reason", advice="Say why.")
    if version.digest and digests.digest_of(version.package_id) != version.digest:
        raise Conflict(f"The files of {version} are not those that were approved. Run `shortlist verify`.")
    request = pending_requests.draft(actor, model, Kind.ALIAS, alias, version, is_rollback=True, comment=reason)
    request.number, request.status = next_number(actor.project.pk, "request"), Status.EMERGENCY
    request.closed_by, request.closed_ms = actor.name, request.created_ms
    request.save()
    add_event(actor, request, EventKind.ROLLED_BACK, reason, reviews.present(request))
    aliases.move(actor, model, alias, version, request=request.number, rollback=True, emergency=True)
    tell_approvers(actor, request)
    pending_requests.close_outdated(actor, model)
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
        add_event(actor, request, EventKind.ACKNOWLEDGED, comment, None)
        pending_requests.record(actor, Action.REQUEST_ACKNOWLEDGED, request, comment)
    return request
