"""Who may review a request: a second person, whom its policies allow."""

from dataclasses import replace

from projects.actors import Actor
from projects.models import Project, Token, User
from projects.selectors import find_actor
from registry.models import ReleaseRequest
from registry.policy.rules import Policy


def why_not_review(actor: Actor, request: ReleaseRequest) -> str:
    """Return why the actor may not approve or reject the request, or nothing."""
    refusals = (why_not_approver(actor, policy) for policy in request.policy_by_name.values())
    return why_not_second_person(actor, request) or next(filter(None, refusals), "")


def why_not_approver(actor: Actor, policy: Policy) -> str:
    """Return why the policy does not allow the actor, or nothing."""
    if actor.role < policy.role:
        return f"The policy lets only people with the {policy.approver_role} role review this."
    if policy.approvers and actor.user_id not in policy.approver_ids:
        return f"The policy lets only {policy.approver_names} review this."
    if policy != Policy() and len(people_behind(actor.user_id, actor.token_id)) > 1:
        return "Someone else made your token, so a policy does not take it for you. Use the page, or your own token."
    return ""


def why_not_second_person(actor: Actor, request: ReleaseRequest) -> str:
    """Return why the actor is no second person for the request, or nothing. Whoever made a token counts as its user."""
    if actor.user_id is None:
        return "Only a person can approve or reject a request, not a project token. Use the page or a personal token."
    if actor.user_id == request.user_id:
        return "You made this request, so someone else must review it."
    if actor.user_id == request.token_maker_id:
        return "You made the token that made this request, so someone else must review it."
    if token_maker(actor.token_id) in {request.user_id, request.token_maker_id} - {None}:
        return "Your token was made by someone who is behind this request. Use the page, or a token of your own making."
    reviewers = people_behind(actor.user_id, actor.token_id)
    if Token.objects.filter(pk=request.token_id or 0, taken_over_by__in=reviewers).exists():
        return "You took over the token that made this request, so someone else must review it."
    is_maker_unknown = request.user_id is None and request.token_maker_id is None
    if is_maker_unknown and User.objects.filter(pk__in=reviewers, is_superuser=True).exists():
        return (
            "This request came from the server's command line, or from a token made there, so any superuser may be "
            "behind it. Someone who is no superuser must review it, on the page or with a token of their own making."
        )
    return ""


def current_actor(project: Project, user_id: int | None, token_id: int | None = None) -> Actor | None:
    """Return what a person is in the project today, or None if they are deactivated, gone or cannot see it."""
    user = User.objects.select_related("identity").filter(pk=user_id or 0).first()
    actor = find_actor(user, project) if user else None
    return replace(actor, token_id=token_id) if actor else None


def people_behind(user_id: int | None, token_id: int | None) -> set[int]:
    """Return the user, and whoever made the token that they used."""
    return {each for each in (user_id, token_maker(token_id)) if each}


def token_maker(token_id: int | None) -> int | None:
    return Token.objects.filter(pk=token_id).values_list("created_by", flat=True).first() if token_id else None
