"""A person's mail address, and the new password that a link to it allows.

Whoever reads that address's mail can take the account, so an address counts only once its link has been opened.
"""

from datetime import timedelta

from django.contrib.auth.tokens import default_token_generator
from django.core import signing

from database.fields import parse_id
from database.transactions import locked, write_transaction
from projects.models import User
from protocol.errors import NotFound

ADDRESS_LINK_LASTS = timedelta(days=1)


def address_secret(user: User, address: str) -> str:
    """Return the secret of the link that confirms a new address. A change of address or password ends it."""
    return signing.dumps(address, salt=_salt(user))


def check_address_secret(user: User, secret: str) -> str:
    """Return the address that the secret confirms for this user."""
    try:
        return str(signing.loads(secret, salt=_salt(user), max_age=ADDRESS_LINK_LASTS))
    except (signing.BadSignature, ValueError):
        raise NotFound("This link has been used, has expired, or is for another account.") from None


@write_transaction()
def confirm_address(user: User, secret: str) -> str:
    user = locked(User.objects.filter(pk=user.pk)).get()
    user.email = check_address_secret(user, secret)
    user.save(update_fields=["email"])
    return user.email


@write_transaction()
def remove_address(user: User) -> None:
    User.objects.filter(pk=user.pk).update(email="")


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
    locked(User.objects.filter(pk=check_reset_secret(secret).pk)).get()
    user = check_reset_secret(secret)
    user.set_password(password)
    user.save(update_fields=["password"])


def _salt(user: User) -> str:
    return f"address {user.pk} {user.email} {user.password}"
