"""Writes the history. A service calls this inside its own transaction, so a change and its entry come together."""

from typing import Any

from projects import roles
from projects.actors import Actor
from projects.models import Action, Change, Group, Project, Role, Subject, User

# The author of what follows from the provider's word. No username has a space.
SIGN_ON = "single sign-on"

# A person, SIGN_ON, or None for the operator.
Author = User | str | None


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
    """Add the account's deactivation, or its return, to the history of each project in which it has a role."""
    action = Action.MEMBER_REACTIVATED if user.is_active else Action.MEMBER_DEACTIVATED
    for project in roles.projects_of(user):
        record(administrator(author, project), action, Subject.MEMBER, user.pk, user.username)


def role_details(role: Role | None, previous: Role | None) -> dict[str, Any]:
    """Return the details of an entry about a change of role. None stands for having none."""
    return {"role": role and role.name.lower(), "previous": previous and previous.name.lower()}


def administrator(user: Author, project: Project) -> Actor:
    """Return the author of a change to the whole server, in one project: a superuser, or with None the operator."""
    name, user_id = _name_and_id(user)
    return Actor(project, Role.OWNER, name, user_id=user_id)


def record_for_account(author: Author, action: Action, owner: User, /, *, key: str, **details: Any) -> Change:
    """Add an entry about an account or its personal token, which are in no project, to its owner's history."""
    return _record_for_server(author, action, Subject.ACCOUNT, owner.pk, owner.username, key, details)


def record_address(author: User, owner: User, previous: str) -> None:
    """Add an entry to the owner's history if their mail address is no longer `previous`."""
    if owner.email != previous:
        action = Action.ADDRESS_SET if owner.email else Action.ADDRESS_REMOVED
        record_for_account(author, action, owner, key=owner.email, previous=previous)


def record_for_group(author: Author, action: Action, group: Group, /, *, key: str = "", **details: Any) -> Change:
    """Add an entry to a group's own history. With no author, it is the operator's."""
    return _record_for_server(author, action, Subject.GROUP, group.pk, group.name, key, details)


def _record_for_server(
    author: Author, action: Action, kind: Subject, subject_id: int, subject: str, key: str, details: dict[str, Any]
) -> Change:
    name, user_id = _name_and_id(author)
    return Change.objects.create(
        action=action,
        author=name,
        user_id=user_id,
        subject_type=kind,
        subject_id=subject_id,
        subject=subject,
        key=key,
        details=details,
    )


def _name_and_id(author: Author) -> tuple[str, int | None]:
    return (author.username, author.pk) if isinstance(author, User) else (author or "operator", None)
