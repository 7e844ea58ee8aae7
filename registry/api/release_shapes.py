"""How the API writes protections, policies, release requests and entries of the history."""

import msgspec
from msgspec import Struct

from projects.actors import Actor
from projects.models import Change
from protocol.messages import Id, Reply, reply
from registry import selectors
from registry.evidence import reviews
from registry.models import Protection, ReleaseRequest, RequestEvent
from registry.policy.progress import Progress, progress_of
from registry.policy.rules import Check, Policy, RoleName
from registry.services import policies


class GetReleaseRequest(Struct):
    request_id: Id

    def release_request(self, actor: Actor) -> ReleaseRequest:
        return selectors.get_request(actor.project, self.request_id)


class PolicyShape(Struct, forbid_unknown_fields=True):
    """A misspelt field is refused, since to skip it would leave a rule out."""

    approvals: int = 1
    approver_role: RoleName = "developer"
    approvers: list[str] = []
    checks: list[Check] = []
    emergency_rollback: bool = False

    def to_policy(self, present: Policy) -> Policy:
        approvers = policies.find_approvers(self.approvers, present)
        return Policy(self.approvals, self.approver_role, approvers, tuple(self.checks), self.emergency_rollback)


def render_policy(policy: Policy) -> Reply:
    names = [each.username for each in policy.approvers]
    shape = PolicyShape(policy.approvals, policy.approver_role, names, list(policy.checks), policy.emergency_rollback)
    return reply(**msgspec.to_builtins(shape))


def render_protection(protection: Protection) -> Reply:
    return reply(
        **{protection.kind: protection.name},
        author=protection.author,
        creation_timestamp=protection.created_ms,
        policy=render_policy(protection.rules) if protection.policy else None,
    )


def request_reply(request: ReleaseRequest) -> Reply:
    return reply(release_request=render_whole_request(request), already_waiting=request.was_waiting or None)


def render_whole_request(request: ReleaseRequest) -> Reply:
    """Return a request with its evidence, checks, approvals and events, which a search leaves out."""
    shown = reviews.shown(request)
    return render_request(request) | reply(
        evidence=shown.evidence and reviews.to_json(shown.evidence),
        evidence_id=shown.evidence and shown.evidence.id,
        changes=shown.changes,
        **(_render_progress(request, progress_of(request, shown)) if request.policies else {}),
        events=[render_event(each) for each in request.events.defer("evidence")],
    )


def _render_progress(request: ReleaseRequest, progress: Progress) -> Reply:
    return {
        "policies": {name: render_policy(policy) for name, policy in request.policy_by_name.items()},
        "checks": msgspec.to_builtins(progress.results),
        "approvals_needed": progress.needed,
        "approvals": [
            reply(author=each.event.author, timestamp=each.event.created_ms, lapsed=each.why_lapsed or None)
            for each in progress.approvals
        ],
    }


def render_event(event: RequestEvent) -> Reply:
    return reply(
        kind=event.kind.upper(), author=event.author, timestamp=event.created_ms, comment=event.comment or None
    )


def render_request(request: ReleaseRequest) -> Reply:
    return reply(
        request_id=request.number,
        name=request.model.name,
        **{request.kind: request.name},
        version=request.version and str(request.version),
        remove=request.version is None or None,
        archive_existing_versions=request.archive_existing or None,
        rollback=request.is_rollback or None,
        digest=request.digest or None,
        summary=request.summary,
        status=request.status.upper(),
        author=request.author,
        comment=request.comment or None,
        creation_timestamp=request.created_ms,
        closed_by=request.closed_by or None,
        closing_comment=request.closing_comment or None,
        closed_timestamp=request.closed_ms,
    )


def render_entry(entry: Change) -> Reply:
    return reply(
        id=entry.pk,
        timestamp=entry.created_ms,
        action=entry.action,
        author=entry.author,
        token_id=entry.token_id,
        subject_type=entry.subject_type,
        subject=entry.subject,
        version=entry.version and str(entry.version),
        key=entry.key or None,
        details=reply(**entry.details),
    )
