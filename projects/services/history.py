"""Writes the history. A service calls this inside its own transaction, so a change and its entry come together."""

from typing import Any

from projects.actors import Actor
from projects.models import Action, Change, Project, Role, Subject, User


def record(
    actor: Actor,
    action: Action,
    subject_type: Subject,
    subject_id: int,
    subject: str,
    /,
    *,
    version: int | None = None,
    key: str = "",
    **details: Any,
) -> Change:
    """Add an entry to the history of the actor's project."""
    return Change.objects.create(
        project=actor.project,
        action=action,
        author=actor.name,
        user_id=actor.user_id,
        token_id=actor.token_id,
        subject_type=subject_type,
        subject_id=subject_id,
        subject=subject,
        version=version,
        key=key,
        details=details | {"imported": True} if actor.is_import else details,
    )


def record_setting(actor: Actor, action: Action, /, *, key: str = "", **details: Any) -> Change:
    """Add an entry about the project itself."""
    return record(actor, action, Subject.PROJECT, actor.project.pk, actor.project.path, key=key, **details)


def record_activation(author: User | None, user: User) -> None:
    """Add the account's deactivation, or its return, to the history of each project that it is a member of."""
    action = Action.MEMBER_REACTIVATED if user.is_active else Action.MEMBER_DEACTIVATED
    for member in user.memberships.select_related("project"):
        record(administrator(author, member.project), action, Subject.MEMBER, user.pk, user.username)


def administrator(user: User | None, project: Project) -> Actor:
    """Return the author of a change to the whole server, in one project: a superuser, or with None the operator."""
    return Actor(project, Role.OWNER, user.username, user_id=user.pk) if user else Actor.operator(project)


def record_for_account(author: User, action: Action, owner: User, /, *, key: str, **details: Any) -> Change:
    """Add an entry about a personal token, which is in no project, to its owner's history."""
    return Change.objects.create(
        action=action,
        author=author.username,
        user_id=author.pk,
        subject_type=Subject.ACCOUNT,
        subject_id=owner.pk,
        subject=owner.username,
        key=key,
        details=details,
    )
