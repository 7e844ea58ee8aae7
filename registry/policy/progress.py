"""How far a request is from release: its checks, and which of its approvals count."""

from dataclasses import dataclass

from registry.evidence import reviews
from registry.evidence.comparison import Evidence
from registry.models import EventKind, ReleaseRequest, RequestEvent, Status
from registry.policy import checks, reviewers
from registry.policy.results import Result, from_json, not_passed
from registry.policy.wording import first_few


@dataclass(frozen=True)
class Approval:
    event: RequestEvent
    why_lapsed: str
    """Empty if it counts."""


@dataclass(frozen=True)
class Progress:
    needed: int
    approvals: list[Approval]
    results: list[Result]

    @property
    def counted(self) -> list[RequestEvent]:
        return [each.event for each in self.approvals if not each.why_lapsed]

    @property
    def is_approved(self) -> bool:
        return len(self.counted) >= self.needed

    @property
    def not_passed(self) -> list[Result]:
        return not_passed(self.results)

    def has_approved(self, user_id: int | None) -> bool:
        return any(each.user_id == user_id for each in self.counted)


def progress_of(request: ReleaseRequest, shown: reviews.Shown) -> Progress:
    """Return how a waiting request stands now, or how a closed one stood."""
    if request.status == Status.PENDING and shown.evidence:
        return present_progress(request, shown.evidence, checks.run_checks(request, shown.evidence))
    approvals = [Approval(each, request.lapsed.get(str(each.user_id), "")) for each in _approvals(request)]
    return Progress(request.approvals_needed, approvals, from_json(shown.record.checks) if shown.record else [])


def present_progress(request: ReleaseRequest, evidence: Evidence, results: list[Result]) -> Progress:
    """Return how a waiting request stands, given its present evidence and the results of its checks."""
    approvals = [Approval(each, _why_lapsed(request, each, evidence, results)) for each in _approvals(request)]
    return Progress(request.approvals_needed, approvals, results)


def named_approvers_left(request: ReleaseRequest, progress: Progress) -> list[str] | None:
    """Return who could still add an approval, or None if the policies name nobody."""
    named = {pk for policy in request.policy_by_name.values() for pk in policy.approver_ids}
    actors = (reviewers.current_actor(request.project, pk) for pk in named if not progress.has_approved(pk))
    left = sorted(each.name for each in actors if each and not reviewers.why_not_review(each, request))
    return left if named else None


def _approvals(request: ReleaseRequest) -> list[RequestEvent]:
    """Return each person's latest approval, the oldest first."""
    latest = {each.user_id: each for each in request.events.filter(kind=EventKind.APPROVED)}
    return sorted(latest.values(), key=lambda each: each.pk)


def _why_lapsed(request: ReleaseRequest, event: RequestEvent, evidence: Evidence, results: list[Result]) -> str:
    actor = reviewers.current_actor(request.project, event.user_id, event.token_id)
    if actor is None or reviewers.why_not_review(actor, request):
        return f"{event.author} may no longer approve this."
    if changes := reviews.changes(reviews.stored(event), evidence):
        return f"What they saw has changed. {first_few(changes, 1)}"
    if from_json(event.checks) != results:
        return "The checks have changed since."
    return ""
