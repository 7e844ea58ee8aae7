"""Ends what someone could still use in a project after they have left it, or were given a lower role.

Every way of leaving comes through `end_access`. What it ends stays ended, even if they come back.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.utils import timezone

from projects import roles, selectors, usernames
from projects.actors import Actor
from projects.models import Action, Group, Invitation, Role, Subject, Token, User
from projects.services import history, tokens


def end_access(actor: Actor, user: User, role: Role | None, keep_tokens: Collection[Token] = ()) -> None:
    """Revoke the user's project tokens and invitations that are worth more than `role`, where None is no role.

    The actor takes over `keep_tokens` instead. The caller holds the project's lock.
    """
    for token in selectors.tokens_held_by(user).filter(project=actor.project, role__gt=role or 0):
        if token in keep_tokens:
            tokens.take_over_token(actor, token)
        else:
            tokens.end_project_token(actor, token, comment=f"{user} no longer has its role.")
    for invitation in selectors.open_invitations(actor.project):
        if ends_with_role(invitation, user, role):
            end_invitation(actor, invitation)


def follow_role(
    actor: Actor, user: User, role: Role | None, previous: Role | None, keep_tokens: Collection[Token] = ()
) -> None:
    """End what the user may no longer use, now that the highest of their roles has gone from `previous` to `role`."""
    # A superuser is an owner whatever their role.
    if user.is_superuser:
        return
    if (role or 0) < (previous or 0):
        end_access(actor, user, role, keep_tokens)
    else:
        # Release 0.1.0 only suspended the invitations of someone who lost their role.
        end_invitations_by(actor, user, previous)


@contextmanager
def changing_roles(
    actor: Actor,
    group: Group,
    users: Collection[User],
    action: Action | None = None,
    keep_tokens: Collection[Token] = (),
) -> Iterator[None]:
    """Follow a change to the group, made in the block, through to these users' roles in the actor's project.

    Each user gets an entry with `action`. Without one, those whose role falls do. The caller holds the project's lock.
    """
    before = roles.roles_in(actor.project)
    yield
    after = roles.roles_in(actor.project)
    for user in users:
        role, previous = after.get(user.pk), before.get(user.pk)
        if action or (role or 0) < (previous or 0):
            details: dict[str, Any] = history.role_details(role, previous) | {"key": group.name}
            history.record(actor, action or Action.MEMBER_LOWERED, Subject.MEMBER, user.pk, user.username, **details)
        if role != previous:
            follow_role(actor, user, role, previous, keep_tokens)


def end_invitations_by(actor: Actor, user: User, role: Role | None) -> None:
    """Revoke the user's open invitations that someone with this role could not make."""
    for invitation in selectors.open_invitations(actor.project).filter(
        created_by=user, role__gt=_highest_to_invite(role)
    ):
        end_invitation(actor, invitation)


def end_invitation(actor: Actor, invitation: Invitation) -> None:
    """Revoke an invitation, unless it has been used or revoked. The caller has checked the actor's right to."""
    unused = Invitation.objects.filter(pk=invitation.pk, revoked_at=None, accepted_at=None)
    if unused.update(revoked_at=timezone.now()):
        history.record(actor, Action.INVITATION_REVOKED, Subject.INVITATION, invitation.pk, invitation.name)


def ends_with_role(invitation: Invitation, user: User, role: Role | None) -> bool:
    """Say whether the invitation ends once the user has only this role: they could not make it, or would gain by it."""
    if invitation.created_by_id == user.pk and invitation.role > _highest_to_invite(role):
        return True
    return invitation.role > (role or 0) and is_meant_for(invitation, user)


def is_meant_for(invitation: Invitation, user: User) -> bool:
    """Say whether the invitation was mailed to the user, or is made out to their username, full name or address."""
    if invitation.address and invitation.address.lower() == user.email.lower():
        return True
    names = [_letters(name) for name in (user.username, user.get_full_name(), user.email)]
    typed = {_letters(invitation.name), _letters(invitation.name.partition("@")[0])} - {""}
    return any(usernames.find_look_alike(each, names) for each in typed)


def has_lost_role_since(invitation: Invitation, user: User) -> bool:
    """Say whether the user was removed from the project, or put below the invitation's role, after it was made."""
    entries = invitation.project.changes
    made = entries.filter(subject_type=Subject.INVITATION, subject_id=invitation.pk).order_by("pk").values("pk")[:1]
    later = entries.filter(subject_type=Subject.MEMBER, subject_id=user.pk, pk__gt=made)
    losses = [Action.MEMBER_REMOVED, Action.MEMBER_CHANGED, Action.MEMBER_LOWERED, Action.GROUP_LEFT]
    for entry in later.filter(action__in=losses):
        now, before = (Role[name.upper()] if (name := entry.details[key]) else 0 for key in ("role", "previous"))
        if now < min(before, invitation.role):
            return True
    return False


def _highest_to_invite(role: Role | None) -> int:
    return role if role and role >= Role.MAINTAINER else 0


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)
