"""A person's mail address, and the new password that a link to it allows.

Whoever reads that address's mail can take the account, so an address counts only once its link has been opened.
"""

from datetime import timedelta

from django.contrib.auth.tokens import default_token_generator
from django.core import signing

from database.fields import now_ms, parse_id
from database.transactions import write_transaction
from projects import selectors
from projects.models import Action, User
from projects.services import history, locks
from protocol import limits
from protocol.errors import Conflict, NotFound

ADDRESS_LINK_LASTS = timedelta(days=1)
_HOUR_MS = 3_600_000


@write_transaction()
def request_address(user: User, address: str) -> str:
    """Return the secret of the link that confirms a new address. A change of address or password ends it.

    The address may be anyone's, so an account gets only a few links an hour.
    """
    user = locks.lock_user(user)
    recent = selectors.account_history(user).filter(action=Action.ADDRESS_REQUESTED, created_ms__gt=now_ms() - _HOUR_MS)
    if recent.count() >= limits.ADDRESS_LINKS_PER_HOUR:
        raise Conflict(f"You have asked for {limits.ADDRESS_LINKS_PER_HOUR} links within an hour. Use one, or wait.")
    history.record_for_account(user, Action.ADDRESS_REQUESTED, user, key=address)
    return signing.dumps(address, salt=_salt(user))


def check_address_secret(user: User, secret: str) -> str:
    """Return the address that the secret confirms for this user."""
    try:
        return str(signing.loads(secret, salt=_salt(user), max_age=ADDRESS_LINK_LASTS))
    except (signing.BadSignature, ValueError):
        raise NotFound("This link has been used, has expired, or is for another account.") from None


@write_transaction()
def confirm_address(user: User, secret: str) -> str:
    user = locks.lock_user(user)
    _set_address(user, check_address_secret(user, secret))
    return user.email


@write_transaction()
def remove_address(user: User) -> None:
    _set_address(locks.lock_user(user), "")


def may_reset(user: User) -> bool:
    return user.is_active and bool(user.email) and user.has_usable_password()


def reset_secret(user: User) -> str:
    """Return the secret of a link to reset the password. A sign-in, or a change of address or password, ends it."""
    return f"{user.pk}.{default_token_generator.make_token(user)}"


def check_reset_secret(secret: str) -> User:
    pk, _, token = secret.strip().partition(".")
    user = User.objects.filter(pk=parse_id(pk)).first()
    if user and may_reset(user) and default_token_generator.check_token(user, token):
        return user
    raise NotFound("This link has been used, or has expired. Ask for a new one on the sign-in page.")


@write_transaction()
def reset_password(secret: str, password: str) -> None:
    locks.lock_user(check_reset_secret(secret))
    user = check_reset_secret(secret)
    user.set_password(password)
    user.save(update_fields=["password"])
    history.record_for_account(user, Action.PASSWORD_RESET, user, key=user.email)


def _set_address(user: User, address: str) -> None:
    previous, user.email = user.email, address
    user.save(update_fields=["email"])
    history.record_address(user, user, previous)


def _salt(user: User) -> str:
    return f"address {user.pk} {user.email} {user.password}"
