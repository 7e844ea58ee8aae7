"""Django's authentication backends for the sessions that no password began."""

from typing import Any

from django.contrib.auth.backends import BaseBackend

from projects.models import User


class SignOnBackend(BaseBackend):
    """A session from the provider, which lasts only while the provider vouches for its user."""

    def get_user(self, user_id: Any) -> User | None:
        user = User.objects.select_related("identity").filter(pk=user_id, is_active=True).first()
        return user if user and user.is_linked and not user.is_paused else None


class SignInLinkBackend(BaseBackend):
    """A session from the operator's link, which needs neither a password nor the provider."""

    def get_user(self, user_id: Any) -> User | None:
        return User.objects.filter(pk=user_id, is_active=True).first()
