"""Signing in and out, a person's own page, and changing one's password."""

from typing import Any

from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.auth.views import LoginView, LogoutView
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from database.transactions import write_transaction
from projects import roles, selectors
from projects.models import GroupRole, Member, User
from projects.oidc.claims import provider_name
from projects.services import accounts
from projects.views.tokens import paginate_tokens
from web.errors import error_page
from web.forms import done, explain_new_password, form_page, post_data
from web.history import history_rows
from web.pages import paginate, signed_in_user


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "The username or the password is wrong. Letter case counts in both.",
    }

    def clean(self) -> dict[str, Any]:
        if not settings.PASSWORDS:
            raise ValidationError(f"Passwords are switched off on this server. Sign in with {provider_name()}.")
        return super().clean()


sign_in = LoginView.as_view(template_name="projects/sign_in.html", authentication_form=SignInForm)
sign_out = LogoutView.as_view()


def locked_out(request: HttpRequest, *args: Any) -> HttpResponse:
    minutes = round(settings.AXES_COOLOFF_TIME * 60)
    return error_page(request, 429, f"The password was wrong too many times. Try again in {minutes} minutes.")


def held_roles(user: User) -> list[Member | GroupRole]:
    """Return each way in which the user has a role, by project, and in each the highest first."""
    found: list[Member | GroupRole] = [
        *user.memberships.select_related("project"),
        *roles.group_roles_of(user).select_related("project", "group"),
    ]
    return sorted(found, key=lambda held: (held.project.path, -held.role))


@login_required
@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)
    context = {"page": paginate_tokens(request, user.tokens.all()), "held_roles": held_roles(user)}
    entries = paginate(request, selectors.account_history(user), "history_page")
    return render(request, "projects/account.html", context | {"entries": entries, "rows": history_rows(entries)})


@login_required
def change_password(request: HttpRequest) -> HttpResponse:
    accounts.check_may_have_password(signed_in_user(request))
    form = PasswordChangeForm(signed_in_user(request), post_data(request))
    explain_new_password(form, "new_password1", "new_password2")
    back = reverse("projects:account")

    def save(**fields: str) -> HttpResponse:
        user = form.save(commit=False)
        with write_transaction():
            user.save(update_fields=["password"])
        update_session_auth_hash(request, user)
        return done(request, "Changed your password.", back)

    intro = "This signs you out everywhere else. Your tokens keep working."
    return form_page(
        request, form, save, title="Change password", intro=intro, submit="Change password", cancel_url=back
    )
