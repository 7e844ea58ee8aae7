"""The admin of accounts, their identities and their failed sign-ins."""

from typing import Any

from axes.models import AccessAttempt
from axes.utils import reset
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth import models as auth_models
from django.contrib.auth.forms import UserChangeForm
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from projects import selectors
from projects.models import (
    Identity,
    Token,
    User,
)
from projects.services import (
    accounts,
    identities,
)
from projects.views.tokens import TakeOverField
from web.admin import ReadOnlyAdmin, service_action
from web.pages import signed_in_user

# Rights come from roles in projects.
admin.site.unregister(auth_models.Group)


_ACTIVE_HELP = (
    "Clearing it ends their sessions, tokens and invitations for good. Their roles stay, and the webhooks that they "
    "set up keep posting: View on site ends those too."
)
_TAKE_OVER_HELP = "Clearing Active revokes the unticked ones; clearing Superuser status, those above their own role."


class AccountForm(UserChangeForm):  # type: ignore[type-arg]
    keep_tokens = TakeOverField([], _TAKE_OVER_HELP)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["keep_tokens"] = TakeOverField(selectors.tokens_held_by(self.instance), _TAKE_OVER_HELP)
        if "is_active" in self.fields:
            self.fields["is_active"].help_text = _ACTIVE_HELP


@admin.register(User)
class UserAdmin(ReadOnlyAdmin, auth_admin.UserAdmin):  # type: ignore[type-arg]
    """People are deactivated, never deleted, so that no project loses its only owner."""

    can_add = can_change = True
    form = AccountForm
    list_display = ["username", "first_name", "last_name", "is_active", "is_superuser", "last_login"]
    list_filter = ["is_active", "is_superuser"]
    ordering = ["username"]
    filter_horizontal = ()
    readonly_fields = ["last_login", "date_joined", "invited_by", "related"]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["is_active", "is_superuser", "last_login", "date_joined", "invited_by", "related"]}),
    ]

    def view_on_site(self, obj: User) -> str:
        return reverse("operations:person", args=[obj.pk])

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        accounts.check_may_have_password(self.get_object(request, id))
        return super().user_change_password(request, id, form_url)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """Keep people from shutting themselves out, so that there is always a superuser."""
        own = ["is_active", "is_superuser"] if obj == request.user else []
        return [*super().get_readonly_fields(request, obj), *own]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        fieldsets = super().get_fieldsets(request, obj)
        if obj and obj != request.user and selectors.tokens_held_by(obj).exists():
            return [*fieldsets, ("If they leave", {"fields": ["keep_tokens"]})]
        return fieldsets

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        by = signed_in_user(request)
        held = list(selectors.tokens_held_by(obj)) if change else []
        if not change:
            obj.invited_by = by
        accounts.save_account(by, obj, keep_tokens=form.cleaned_data.get("keep_tokens") or ())
        revoked = Token.objects.filter(pk__in=[token.pk for token in held]).exclude(revoked_at=None)
        if names := ", ".join(f"{token} ({token.project})" for token in revoked):
            messages.warning(request, f"Revoked the project tokens {names}.")


@admin.register(Identity)
class IdentityAdmin(ReadOnlyAdmin):
    list_display = ["login", "user", "subject", "pause", "confirmed_at", "problem"]
    list_filter = ["pause", "is_invited", "confirmed_at"]
    search_fields = ["login", "user__username", "subject__exact"]
    actions = [
        service_action(
            "unlink",
            "Unlink from the provider",
            lambda request, row: identities.unlink_account(signed_in_user(request), row.user),
            done="Unlinked",
            warning="They are signed out, and have no way in until you set a password. "
            "While sign-on is on, they leave the provider's groups. "
            "The provider no longer has a say in their tokens. Those that are paused are revoked.",
        )
    ]


@admin.register(AccessAttempt)
class FailedSignInAdmin(ReadOnlyAdmin):
    list_display = ["username", "ip_address", "failures_since_start", "attempt_time"]
    fields = ["username", "ip_address", "user_agent", "failures_since_start", "attempt_time"]
    list_filter = ["attempt_time"]
    search_fields = ["username", "ip_address"]
    actions = [
        service_action(
            "unlock",
            "Let them try again",
            lambda request, attempt: reset(ip=attempt.ip_address, username=attempt.username),
            done="Unlocked",
        )
    ]
