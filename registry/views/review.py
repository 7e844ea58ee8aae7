"""A release request's page: both versions side by side, and approving, rejecting or withdrawing it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from projects.actors import Actor
from projects.models import Action, Feature, Role, User
from projects.selectors import Introduction, introductions
from protocol.errors import NotFound
from protocol.times import from_milliseconds
from registry import prompts, selectors
from registry.evidence import reviews
from registry.evidence.comparison import Evidence
from registry.models import EventKind, Kind, Model, ReleaseRequest, Status, Version
from registry.prompts import Template
from registry.services import release_requests
from registry.views.base import get_model, model_context
from registry.views.comparison import evidence_context, files_context, template_comparison
from registry.views.forms import ReviewForm
from web.forms import form_page, post_data
from web.pages import project_page


@project_page(Feature.REGISTRY, post=Role.DEVELOPER)
def review(request: HttpRequest, actor: Actor, number: int, **address: Any) -> HttpResponse:
    """Show a request with both versions side by side, and approve, reject or withdraw it."""
    model = get_model(actor, **address)
    if (asked := model.requests.filter(number=number).first()) is None:
        raise NotFound(f"{model} has no such request.")

    def save(decision: str, comment: str, evidence_id: str) -> HttpResponse:
        if decision == "withdraw":
            release_requests.withdraw(actor, asked, comment=comment)
        else:
            decide = release_requests.approve if decision == "approve" else release_requests.reject
            decide(actor, asked, comment=comment, evidence_id=evidence_id)
        return redirect(request.path)

    shown = reviews.shown(asked)
    numbers = asked.compared_versions
    versions = [selectors.find_version(model, each) for each in numbers]
    sides = (shown.evidence.before, shown.evidence.after) if shown.evidence else (None, None)
    is_whole = all(version or not each for each, version in zip(numbers, versions, strict=True))
    context: dict[str, Any] = {
        **model_context(actor, model, "releases"),
        **_comparison(model, shown.evidence, versions if is_whole else None),
        "asked": asked,
        "shown": shown,
        "direction_keeper": model.default_experiment if asked.status == Status.PENDING else None,
        "introductions": _approver_introductions(asked),
        "asked_again": asked.events.filter(kind=EventKind.ASKED_AGAIN),
        "is_pending": asked.status == Status.PENDING,
        "sides": list(zip(("Before", "After"), numbers, versions, sides, strict=True)),
        "outranked_by": _outranked_by(asked),
        "why_not_review": release_requests.why_not_review(actor, asked),
        "may_withdraw": release_requests.may_withdraw(actor, asked),
    }
    return form_page(request, ReviewForm(post_data(request)), save, "registry/request.html", **context)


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


def _approver_introductions(asked: ReleaseRequest) -> list[tuple[Introduction, bool]]:
    """Return who invited the approver, each with whether that person is behind the request."""
    if asked.status != Status.APPROVED:
        return []
    # The history names the approver of every request, also of one that release 0.1.0 closed.
    approvals = asked.project.changes.filter(
        subject_type=asked.model.subject_type, subject_id=asked.model_id, action=Action.REQUEST_APPROVED
    )
    entry = approvals.filter(details__request=asked.number).first()
    if entry is None or (approver := User.objects.filter(pk=entry.user_id or 0).first()) is None:
        return []
    found = introductions(approver, asked.project, until=from_milliseconds(entry.created_ms + 1))
    return [(each, each.inviter.pk in (asked.user_id, asked.token_maker_id)) for each in found]


def _outranked_by(asked: ReleaseRequest) -> int | None:
    if asked.kind == Kind.ALIAS or asked.archive_existing:
        return None
    highest = asked.highest_other_holder(asked.name)
    return highest if highest and highest > (asked.version or 0) else None
