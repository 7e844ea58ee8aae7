"""The operator's way back in: a link that signs one account in, with no password and no provider."""

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.utils import timezone

from database.fields import parse_id
from database.transactions import write_transaction
from projects.models import Action, User
from projects.services import history, locks
from protocol.errors import NotFound


class _Secrets(PasswordResetTokenGenerator):
    """As with a password reset, a secret lasts an hour, and any sign-in to the account ends it."""

    key_salt = "projects.sign_in_links"

    def _make_hash_value(self, user: AbstractBaseUser, timestamp: int) -> str:
        # Django's own would overlook a sign-in within a second of the one before.
        return f"{user.pk} {user.password} {user.last_login} {timestamp}"


@write_transaction()
def create_secret(user: User) -> str:
    """Return the secret of a link for the user. Only the operator may call this."""
    history.record_for_account(None, Action.SIGN_IN_LINK_CREATED, user, key="")
    return f"{user.pk}.{_Secrets().make_token(user)}"


def check_secret(secret: str) -> User:
    pk, _, token = secret.strip().partition(".")
    user = User.objects.filter(pk=parse_id(pk), is_active=True).first()
    if user and _Secrets().check_token(user, token):
        return user
    raise NotFound("This link has been used, or has expired. `shortlist sign_in_link` makes a new one.")


@write_transaction()
def use_secret(secret: str) -> User:
    """Spend the secret, and return whom it signs in."""
    locks.lock_user(check_secret(secret))
    user = check_secret(secret)
    user.last_login = timezone.now()
    user.save(update_fields=["last_login"])
    history.record_for_account(user, Action.SIGN_IN_LINK_USED, user, key="")
    return user
