"""Encrypts what single sign-on has to keep, with a key made from the secret key, which no backup holds."""

from base64 import urlsafe_b64encode
from datetime import timedelta

from django.conf import settings
from django.utils.crypto import salted_hmac


def encrypt(text: str) -> str:
    from cryptography.fernet import Fernet  # The idle server stays light.

    return Fernet(_key()).encrypt(text.encode()).decode()


def decrypt(encrypted: str, max_age: timedelta | None = None) -> str | None:
    """Return the text, or None if it is too old or the secret key or the client id has changed."""
    from cryptography.fernet import Fernet, InvalidToken

    try:
        return Fernet(_key()).decrypt(encrypted, int(max_age.total_seconds()) if max_age else None).decode()
    except InvalidToken:
        return None


def _key() -> bytes:
    # The provider would refuse another client's refresh tokens, which would read as a no to everyone.
    return urlsafe_b64encode(salted_hmac("projects.oidc", settings.OIDC_CLIENT_ID, algorithm="sha256").digest())
