"""Invitations by a one-time link. One makes a new account or adds a signed-in one: it never changes an account."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from database.transactions import locked, write_transaction
from projects import selectors
from projects.actors import Actor
from projects.models import Action, Invitation, Member, Role, Subject, User
from projects.services import accounts, departures, history, locks, members
from projects.services.tokens import hash_secret
from protocol import limits
from protocol.errors import InvalidParameter, NotFound, PermissionDenied, invalid_value

MAX_DAYS = 30


@write_transaction()
def create_invitation(
    actor: Actor, *, name: str, role: Role, days: int = 7, address: str = ""
) -> tuple[Invitation, str]:
    """Create an invitation, and return it with the secret for its link."""
    actor.require(max(Role.MAINTAINER, role))
    if actor.user_id is None:
        raise PermissionDenied("Only a person can invite.")
    if not 1 <= days <= MAX_DAYS:
        raise invalid_value("days", days, f"An invitation lasts from 1 to {MAX_DAYS} days.")
    secret = secrets.token_urlsafe(32)
    invitation = Invitation.objects.create(
        project=actor.project,
        name=limits.check_name("name", name, 150),
        address=limits.check_text("address", address, 254),
        role=role,
        digest=hash_secret(secret),
        created_by_id=actor.user_id,
        expires_at=timezone.now() + timedelta(days=days),
    )
    history.record(actor, Action.INVITATION_CREATED, Subject.INVITATION, invitation.pk, name, role=role.name.lower())
    return invitation, secret


@write_transaction()
def revoke_invitation(actor: Actor, invitation: Invitation) -> None:
    """Make an unused invitation's link stop working."""
    actor.require(max(Role.MAINTAINER, Role(invitation.role)))
    found = locked(actor.project.invitations.all()).filter(pk=invitation.pk).first()
    if found is None:
        raise NotFound("This project has no such invitation.")
    if found.accepted_at:
        raise InvalidParameter(f"The invitation for {found} has been used. Remove the member instead.")
    departures.end_invitation(actor, found)


def check_invitation(secret: str, user: User | None = None) -> Invitation:
    """Return the invitation with this secret, or raise NotFound if the user can no longer accept it.

    A link in the hands of someone who was removed since is revoked, or they could sign out and use it.
    """
    invitation, _ = _find_open(Invitation.objects.all(), secret)
    if user and departures.has_lost_role_since(invitation, user):
        with write_transaction():
            departures.end_invitation(Actor(invitation.project, Role.GUEST, user.username, user.pk), invitation)
        raise _withdrawn()
    return invitation


@write_transaction()
def accept_invitation(secret: str, user: User) -> Invitation:
    """Make the user a member, saving them first if they are new. A member keeps a role that is higher."""
    # The project's lock comes first, as in a removal, which may be ending this very invitation.
    locks.lock_project(check_invitation(secret).project)
    invitation, inviter = _find_open(locked(Invitation.objects.all()), secret)
    if user.pk is None:
        # Or else anyone who can invite could keep a second account that the provider has no say in.
        if settings.OIDC_ISSUER:
            raise PermissionDenied("On this server, new accounts are made through single sign-on.")
        user.invited_by = invitation.created_by
        accounts.insert_user(user, taken=f"The username {user.username} is taken. If it is yours, sign in first.")
    elif departures.has_lost_role_since(invitation, user):
        raise _withdrawn()
    invitation.accepted_at, invitation.accepted_by = timezone.now(), user
    invitation.save(update_fields=["accepted_at", "accepted_by"])
    if not Member.objects.filter(project=invitation.project, user=user, role__gte=invitation.role).exists():
        members.set_member(inviter, user, Role(invitation.role))
    return invitation


def _find_open(invitations: QuerySet[Invitation], secret: str) -> tuple[Invitation, Actor]:
    """Return a usable invitation and its author. A link is worth no more than its author's rights are now."""
    invitation = invitations.select_related("project", "created_by").filter(digest=hash_secret(secret.strip())).first()
    if invitation is None:
        raise NotFound("This is not an invitation. Check that you copied the whole link.")
    if invitation.accepted_at:
        raise NotFound("This invitation has been used. Sign in, or ask for a new one.")
    if invitation.expires_at <= timezone.now():
        raise NotFound("This invitation has expired. Ask for a new one.")
    try:
        inviter = selectors.actor_for_user(invitation.created_by, invitation.project)
    except NotFound:
        raise _withdrawn() from None
    may_invite = invitation.created_by.is_active and inviter.can(max(Role.MAINTAINER, Role(invitation.role)))
    if invitation.revoked_at or not may_invite:
        raise _withdrawn()
    if invitation.created_by.is_paused:
        raise NotFound(
            f"This invitation is on hold until {invitation.created_by} signs in again. Or ask for a new one."
        )
    return invitation, inviter


def _withdrawn() -> NotFound:
    return NotFound("This invitation was withdrawn. Ask for a new one.")
