"""Writes the history. A service calls this inside its own transaction, so a change and its entry come together."""

from typing import Any

from projects.actors import Actor
from projects.models import Action, Change, Subject, User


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
