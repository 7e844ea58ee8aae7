"""Makes accounts, and the changes to one that take rights away from it, in every project at once."""

from collections.abc import Collection

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.db.models import Q
from django.utils import timezone

from database.statements import batches
from database.transactions import locked, write_transaction
from projects import roles, selectors
from projects.actors import require_superuser
from projects.models import Identity, Invitation, Project, Token, User
from projects.services import departures, history, locks, tokens
from protocol import limits
from protocol.errors import AlreadyExists, InvalidParameter, NotFound, PermissionDenied


def create_account(by: User, username: str, *, password: str, name: str = "", email: str = "") -> User:
    """Create an account for the superuser `by`. With an empty password, nobody can sign in to it until one is set."""
    require_superuser(by)
    first_name, _, last_name = limits.check_text("name", name, 150).strip().partition(" ")
    username = User.normalize_username(limits.check_name("username", username, 150))
    user = User(username=username, first_name=first_name, last_name=last_name, email=email, invited_by=by)
    try:
        user.clean_fields(exclude=["password"])
        if password:
            validate_password(password, user)
    except ValidationError as error:
        raise InvalidParameter(" ".join(error.messages)) from None
    user.set_password(password or None)
    insert_user(user, taken=f"The username {username} is taken.")
    return user


def check_may_have_password(user: User | None = None) -> None:
    """Refuse to set a password that could not be used: for this account or, with None, for any."""
    if not settings.PASSWORDS:
        raise NotFound("Passwords are switched off on this server.")
    if user and user.is_linked:
        raise NotFound(f"{user} signs in through the sign-on provider, and has no password here.")


def insert_user(user: User, *, taken: str) -> None:
    """Save a new account. `taken` is what to say if its name is."""
    if selectors.users_named(user.username).exists():
        raise AlreadyExists(taken)
    try:
        user.save(force_insert=True)
    except IntegrityError:
        raise AlreadyExists(taken) from None
    except ValidationError as error:
        raise AlreadyExists(error.messages[0]).about("username") from None


@write_transaction()
def set_active(by: User, user: User, *, is_active: bool) -> None:
    """Deactivate someone else's account, or reactivate it."""
    user = get_other_for_update(by, user)
    user.is_active = is_active
    save_account(by, user)


def get_other_for_update(by: User, user: User) -> User:
    """Lock an account that the superuser `by` may shut out, and return it as it is now."""
    # Both are locked, so that two superusers cannot shut each other out at once.
    both = {each.pk: each for each in locked(User.objects.filter(pk__in=[by.pk, user.pk])).order_by("pk")}
    require_superuser(both[by.pk])
    if by == user:
        raise PermissionDenied("You cannot shut yourself out. Ask another superuser.")
    return both[user.pk]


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
    history.record_address(by, user, before.email)
    if user.is_active != before.is_active:
        history.record_activation(by, user)
        # At a reactivation too, for an account that was switched off in another way than this.
        end_sessions(user)
        Identity.objects.filter(user=user).update(refresh_token="")
        if not user.is_active:
            tokens.end_personal_tokens(by, user)
    if user.is_active < before.is_active or user.is_superuser < before.is_superuser:
        for project in lock_projects_of(user):
            role = roles.role_of(user, project) if user.is_active else None
            departures.end_access(history.administrator(by, project), user, role, keep_tokens)
    elif user.is_active > before.is_active:
        for project in lock_projects_of(user):
            departures.end_invitations_by(history.administrator(by, project), user, None)


def lock_projects_of(user: User, also: Collection[int] = ()) -> list[Project]:
    """Lock and return the projects in which the user has a role, a project token or an invitation of their making."""
    found = (
        Q(pk__in=also)
        | Q(pk__in=roles.projects_of(user))
        | Q(pk__in=selectors.tokens_held_by(user).values("project"))
        | Q(pk__in=Invitation.objects.filter(created_by=user).values("project"))
    )
    return locks.lock_projects(found)


def sessions_of(user: User) -> list[str]:
    """Return the keys of the sessions in which the user is signed in."""
    live = Session.objects.filter(expire_date__gt=timezone.now())
    return [session.pk for session in live.iterator() if session.get_decoded().get(SESSION_KEY) == str(user.pk)]


def end_sessions(user: User) -> None:
    for batch in batches(sessions_of(user)):
        Session.objects.filter(pk__in=batch).delete()
