"""Tells reviewers that a release waits, and whoever asked what became of it."""

from collections.abc import Callable

from notifications.models import Topic
from notifications.news import Item, News
from notifications.services import inboxes
from projects import roles
from projects.actors import Actor
from projects.models import Role
from protocol.errors import shorten
from registry.models import ReleaseRequest, Status
from registry.policy.emergencies import why_not_acknowledge
from registry.policy.progress import Progress
from registry.policy.reviewers import current_actor, why_not_review

_VERBS: dict[str, str] = {Status.APPROVED: "approved", Status.REJECTED: "rejected", Status.WITHDRAWN: "withdrew"}


def tell_reviewers(actor: Actor, request: ReleaseRequest) -> None:
    news = _news(request, Topic.RELEASE_WAITS, f"{actor.name} asks: {request.summary}", request.comment)
    inboxes.tell(news, _those_who_may(why_not_review, request))


def tell_of_lapses(request: ReleaseRequest, progress: Progress) -> None:
    """Tell those whose approval no longer counts, and who may give it again."""
    if lapsed := {each.event.user_id: each.why_lapsed for each in progress.approvals if each.why_lapsed}:
        text = f"Your approval no longer counts: {request.summary}"
        for pk in _those_who_may(why_not_review, request):
            if pk in lapsed:
                inboxes.remind(_news(request, Topic.RELEASE_WAITS, text, lapsed[pk]), pk)


def tell_of_emergency(actor: Actor, request: ReleaseRequest) -> None:
    text = f"{actor.name} made an emergency rollback: {request.summary}"
    news = _news(request, Topic.RELEASE_EMERGENCY, text, request.comment)
    inboxes.tell(news, _those_who_may(why_not_acknowledge, request), except_user=actor.user_id)


def tell_outcome(actor: Actor, request: ReleaseRequest) -> None:
    """Tell all who asked or reviewed that the request is closed."""
    inboxes.settle(request.project, Topic.RELEASE_WAITS, request.get_absolute_url())
    people = {request.user_id, request.token_maker_id, *request.events.values_list("user_id", flat=True)}
    is_outdated = request.status == Status.OUTDATED
    text = f"{'Outdated' if is_outdated else f'{actor.name} {_VERBS[request.status]}'}: {request.summary}"
    news = _news(request, Topic.RELEASE_DECIDED, text, request.closing_comment)
    inboxes.tell(news, list(filter(None, people)), except_user=None if is_outdated else actor.user_id)


def settle_for(actor: Actor, request: ReleaseRequest) -> None:
    """Mark the request's call as read for someone who has answered it, while others still have to."""
    topic = Topic.RELEASE_EMERGENCY if request.status == Status.EMERGENCY else Topic.RELEASE_WAITS
    inboxes.settle(request.project, topic, request.get_absolute_url(), user_id=actor.user_id)


def _those_who_may(why_not: Callable[[Actor, ReleaseRequest], str], request: ReleaseRequest) -> list[int]:
    """Return the ids of those with a role in the project, or named by a policy, to whom `why_not` has no objection."""
    named = {pk for policy in request.policy_by_name.values() for pk in policy.approver_ids}
    people = {pk: current_actor(request.project, pk) for pk in named.union(roles.roles_in(request.project))}
    return [pk for pk, each in people.items() if each and each.can(Role.DEVELOPER) and not why_not(each, request)]


def _news(request: ReleaseRequest, topic: Topic, text: str, comment: str) -> News:
    path, name = request.get_absolute_url(), request.model.name
    facts = {"name": name, "request_id": str(request.number), "status": request.status, "detail": shorten(comment)}
    return News(request.project, name, path, [Item(topic, text, path, facts, comment)])
