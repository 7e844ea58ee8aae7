"""Accounts, and who their owners are at the sign-on provider."""

from datetime import datetime, timedelta
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from database.transactions import locked, write_transaction
from projects.usernames import find_look_alike


class User(AbstractUser):
    invited_by = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="+", help_text="Or the superuser who added them."
    )

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Save the account. A new password, whoever sets it, lifts the lockout that wrong ones have caused."""
        has_new_password = getattr(self, "_password", None) is not None
        with write_transaction():
            # Here, and not in a service, since Django's own command and forms make accounts too.
            if "username" in (kwargs.get("update_fields") or ["username"]):
                # Everyone locks the oldest account, so that two look-alikes cannot be saved at once.
                locked(User.objects.order_by("pk")).first()
                self.check_username()
            super().save(*args, **kwargs)
        if has_new_password:
            AccessAttempt.objects.filter(username=self.username).delete()

    @property
    def is_linked(self) -> bool:
        return hasattr(self, "identity")

    @property
    def is_paused(self) -> bool:
        """Whether the account waits for its provider's word. It can do nothing meanwhile, and loses nothing."""
        return self.is_linked and self.identity.is_paused

    def has_usable_password(self) -> bool:
        """Say whether a password opens the account. None does once it is linked, whoever sets one."""
        return settings.PASSWORDS and super().has_usable_password() and not self.is_linked

    def check_password(self, raw_password: str | None) -> bool:
        return super().check_password(raw_password) and self.has_usable_password()

    def clean(self) -> None:
        super().clean()
        try:
            self.check_username()
        except ValidationError as error:
            raise ValidationError({"username": error}) from None

    def check_username(self) -> None:
        """Refuse a new name that could be taken for another account's. An account keeps the name that it has."""
        names = dict(User.objects.values_list("username", "pk"))
        # The very same name is for the unique constraint to refuse.
        if self.username and self.username not in names:
            others = (name for name, pk in names.items() if pk != self.pk)
            if other := find_look_alike(self.username, others):
                raise ValidationError(f"This name could be taken for {other}, which exists. Choose another.")


class Pause(models.TextChoices):
    """Why the provider's last word on someone was a no."""

    REFUSED = "refused", "The provider has ended their sign-in."
    NOT_ALLOWED = "not_allowed", "The server's rules no longer let them in."


class Identity(models.Model):
    """Who an account's owner is at the sign-on provider, and what the provider last said of them."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.CharField()
    subject = models.CharField(max_length=255)
    login = models.CharField(max_length=255, blank=True, help_text="Their name at the provider. It is only shown.")
    groups = models.JSONField(default=list, blank=True)
    needs_id_token = models.BooleanField(default=False, help_text="Userinfo lacks some of what the ID token says.")
    is_invited = models.BooleanField(default=False, help_text="No rule let them in, but an invitation or an account.")
    refresh_token = models.TextField(blank=True, editable=False, help_text="Encrypted with the secret key.")
    may_be_spent = models.BooleanField(default=False, help_text="The refresh token was sent, and no answer came.")
    confirmed_at = models.DateTimeField(default=timezone.now, help_text="When the provider last vouched for them.")
    checked_at = models.DateTimeField(default=timezone.now, help_text="When it was last asked.")
    pause = models.CharField(max_length=20, choices=Pause, blank=True)
    problem = models.TextField(blank=True, help_text="What went wrong when it was last asked.")

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="identity_unique")]

    def __str__(self) -> str:
        return self.login or self.subject

    @property
    def confirmed_until(self) -> datetime:
        return self.confirmed_at + timedelta(hours=settings.OIDC_MAX_HOURS)

    @property
    def is_paused(self) -> bool:
        """Whether the provider said no, or has said nothing for too long. `sql.find_grant` asks the same."""
        return bool(self.pause) or self.confirmed_until <= timezone.now()
