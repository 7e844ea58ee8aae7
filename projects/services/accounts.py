"""Changes to an account that take rights away from it, in every project at once."""

from collections.abc import Collection

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db.models import Q
from django.utils import timezone

from database.statements import batches
from database.transactions import locked, write_transaction
from projects import selectors
from projects.models import Invitation, Project, Role, Token, User
from projects.services import departures, history, tokens


@write_transaction()
def save_account(by: User, user: User, *, keep_tokens: Collection[Token] = ()) -> None:
    """Save an account as the superuser `by` has edited it, and end for good whatever it may no longer use.

    `by` takes over the project tokens in `keep_tokens`, which would otherwise be revoked.
    """
    before = locked(User.objects.filter(pk=user.pk)).first()
    user.is_staff = user.is_superuser
    user.save()
    if before is None:
        return
    if user.is_active != before.is_active:
        history.record_activation(by, user)
        # At a reactivation too, for an account that was switched off in another way than this.
        _end_sessions(user)
        for token in user.tokens.filter(revoked_at=None) if not user.is_active else ():
            tokens.revoke_personal_token(by, token)
    if user.is_active < before.is_active or user.is_superuser < before.is_superuser:
        roles = dict(user.memberships.values_list("project", "role")) if user.is_active else {}
        for project in _lock_projects_of(user):
            role = Role(roles[project.pk]) if project.pk in roles else None
            departures.end_access(history.administrator(by, project), user, role, keep_tokens)
    elif user.is_active > before.is_active:
        for project in _lock_projects_of(user):
            departures.end_invitations_by(history.administrator(by, project), user, None)


def _lock_projects_of(user: User) -> list[Project]:
    """Lock and return the projects in which the user has a role, a project token or an invitation of their making."""
    found = (
        Q(pk__in=user.memberships.values("project"))
        | Q(pk__in=selectors.tokens_held_by(user).values("project"))
        | Q(pk__in=Invitation.objects.filter(created_by=user).values("project"))
    )
    return list(locked(Project.objects.filter(found)).order_by("pk"))


def _end_sessions(user: User) -> None:
    live = Session.objects.filter(expire_date__gt=timezone.now())
    keys = [session.pk for session in live.iterator() if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
    for batch in batches(keys):
        Session.objects.filter(pk__in=batch).delete()
