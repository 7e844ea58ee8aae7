"""A release request's page: both versions side by side, and approving, rejecting or withdrawing it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from projects.actors import Actor
from projects.models import Action, Feature, Role, User
from projects.selectors import Introduction, introductions
from protocol.errors import NotFound
from protocol.times import from_milliseconds
from registry import history, prompts, selectors
from registry.api.downloads import record_response
from registry.evidence import reviews
from registry.evidence.comparison import Evidence
from registry.models import EventKind, Kind, Model, ReleaseRequest, Status, Version
from registry.policy.emergencies import may_acknowledge
from registry.policy.progress import Progress, named_approvers_left, progress_of
from registry.policy.reviewers import why_not_review
from registry.prompts import Template
from registry.services import emergencies, release_requests
from registry.views.base import get_model, guest_page, model_context
from registry.views.comparison import evidence_context, files_context, template_comparison
from registry.views.evaluations import evaluations_context
from registry.views.forms import ReviewForm
from web.forms import form_page, post_data
from web.pages import project_page


@project_page(Feature.REGISTRY, post=Role.DEVELOPER)
def review(request: HttpRequest, actor: Actor, number: int, **address: Any) -> HttpResponse:
    """Show a request with both versions side by side, and approve, reject or withdraw it."""
    model = get_model(actor, **address)
    asked = _get_request(model, number)

    def save(decision: str, comment: str, evidence_id: str) -> HttpResponse:
        if decision == "withdraw":
            release_requests.withdraw(actor, asked, comment=comment)
        elif decision == "acknowledge":
            emergencies.acknowledge(actor, asked, comment=comment)
        else:
            decide = release_requests.approve if decision == "approve" else release_requests.reject
            decide(actor, asked, comment=comment, evidence_id=evidence_id)
        return redirect(request.path)

    shown = reviews.shown(asked)
    progress = progress_of(asked, shown)
    numbers = asked.compared_versions
    versions = [selectors.find_version(model, each) for each in numbers]
    sides = (shown.evidence.before, shown.evidence.after) if shown.evidence else (None, None)
    is_whole = all(version or not each for each, version in zip(numbers, versions, strict=True))
    context: dict[str, Any] = {
        **model_context(actor, model, "releases"),
        **_comparison(model, shown.evidence, versions if is_whole else None),
        **evaluations_context(actor, shown.evidence.evaluations if shown.evidence else []),
        **_policy_context(actor, asked, progress),
        "asked": asked,
        "shown": shown,
        "direction_keeper": model.default_experiment if asked.status == Status.PENDING else None,
        "introductions": _approver_introductions(asked, progress),
        "asked_again": asked.events.filter(kind=EventKind.ASKED_AGAIN),
        "is_pending": asked.status == Status.PENDING,
        "sides": list(zip(("Before", "After"), numbers, versions, sides, strict=True)),
        "outranked_by": _outranked_by(asked),
        "why_not_review": why_not_review(actor, asked),
        "may_withdraw": release_requests.may_withdraw(actor, asked),
    }
    return form_page(request, ReviewForm(post_data(request)), save, "registry/request.html", **context)


@guest_page
def record(request: HttpRequest, actor: Actor, number: int, **address: Any) -> HttpResponse:
    return record_response(_get_request(get_model(actor, **address), number))


def _get_request(model: Model, number: int) -> ReleaseRequest:
    if asked := model.requests.filter(number=number).first():
        return asked
    raise NotFound(f"{model} has no such request.")


def _policy_context(actor: Actor, asked: ReleaseRequest, progress: Progress) -> dict[str, Any]:
    """Return the context of registry/request_policy.html, and what the review form needs of the policy."""
    missing = progress.needed - len(progress.counted)
    left = named_approvers_left(asked, progress) if asked.status == Status.PENDING else None
    has_approved = progress.has_approved(actor.user_id)
    return {
        "progress": progress,
        "approvers_left": left,
        "has_too_few_approvers": left is not None and len(left) < missing,
        "may_approve": not progress.not_passed and (progress.is_approved or not has_approved),
        "allows_emergency": asked.is_rollback and asked.policy_by_name[asked.name].emergency_rollback,
        "is_last_approval": missing <= 1,
        "acknowledgements": asked.events.filter(kind=EventKind.ACKNOWLEDGED),
        "may_acknowledge": asked.status == Status.EMERGENCY and may_acknowledge(actor, asked),
    }


def _comparison(model: Model, evidence: Evidence | None, versions: list[Version | None] | None) -> dict[str, Any]:
    """Lay out the evidence, if there is any, and what the versions can never change, if they still exist."""
    context = evidence_context(evidence) if evidence else {}
    if not model.is_prompt:
        return context | (files_context(*versions) if versions else {})
    if evidence:
        tags = [side.tags if side else {} for side in (evidence.before, evidence.after)]
    elif versions:
        tags = [_fixed_tags(each) if each else {} for each in versions]
    else:
        return context
    return context | template_comparison(*map(Template, tags))


def _fixed_tags(version: Version) -> dict[str, str]:
    return dict(version.tags.filter(key__in=prompts.FIXED_TAGS).values_list("key", "value"))


def _approver_introductions(asked: ReleaseRequest, progress: Progress) -> list[tuple[str, Introduction, bool]]:
    """Return each approver's name with who invited them, and whether that person is behind the request."""
    if asked.status != Status.APPROVED:
        return []
    # The history names the approver of a request that release 0.1.0 closed, which has no events.
    approvals = progress.counted or history.about_request(asked).filter(action=Action.REQUEST_APPROVED)
    return [
        (approval.author, each, each.inviter.pk in (asked.user_id, asked.token_maker_id))
        for approval in approvals
        for approver in User.objects.filter(pk=approval.user_id or 0)
        for each in introductions(approver, asked.project, until=from_milliseconds(approval.created_ms + 1))
    ]


def _outranked_by(asked: ReleaseRequest) -> int | None:
    if asked.kind == Kind.ALIAS or asked.archive_existing:
        return None
    highest = asked.highest_other_holder(asked.name)
    return highest if highest and highest > (asked.version or 0) else None
