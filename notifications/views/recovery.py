"""Setting one's mail address, and resetting a password through it.

A link's secret travels in the query string, which the log leaves out. Only a POST uses it, since mail programs open
links to check them.
"""

from typing import Any

from django import forms
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.cache import never_cache

from notifications.services import mails
from projects import mail
from projects.services import accounts, recovery
from protocol.errors import InvalidParameter, NotFound
from web import links
from web.forms import done, explain_new_password, form_page, post_data
from web.pages import signed_in_user


class AddressForm(forms.Form):
    address = forms.EmailField(required=False, max_length=254, help_text="Leave it empty to get no mail.")
    password = forms.CharField(
        label="Your password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
        help_text="Whoever reads this mail can reset it.",
    )


class ResetForm(forms.Form):
    account = forms.CharField(label="Username or mail address", widget=forms.TextInput({"autofocus": True}))


@login_required
def change_address(request: HttpRequest) -> HttpResponse:
    _require_mail()
    user, back = signed_in_user(request), reverse("notifications:choices")

    def save(address: str, password: str = "") -> HttpResponse:
        if user.has_usable_password() and not user.check_password(password):
            raise InvalidParameter("That is not your password.").about("password")
        if not address:
            recovery.remove_address(user)
            return done(request, "You will get no mail.", back)
        path = reverse("notifications:confirm_address", query={"secret": recovery.request_address(user, address)})
        text = f"This link makes this the address of {user.username}, within a day:\n\n"
        text += f"{links.absolute_page_url(request, path)}\n\nIf that is not your account, do nothing."
        mail.send(address, "Confirm your address for Shortlist", text)
        return done(request, f"To finish, open the link in the mail to {address}.", back)

    form = AddressForm(post_data(request), initial={"address": user.email})
    if not user.has_usable_password():
        del form.fields["password"]
    return form_page(request, form, save, title="Your mail address", submit="Save", cancel_url=back)


@login_required
def confirm_address(request: HttpRequest) -> HttpResponse:
    user, back, secret = signed_in_user(request), reverse("notifications:choices"), request.GET.get("secret", "")
    address = recovery.check_address_secret(user, secret)

    def save() -> HttpResponse:
        return done(request, f"Your mail now goes to {recovery.confirm_address(user, secret)}.", back)

    context: dict[str, Any] = {"title": f"Send your mail to {address}?", "submit": "Confirm", "cancel_url": back}
    return form_page(request, forms.Form(post_data(request)), save, **context)


def ask_for_reset(request: HttpRequest) -> HttpResponse:
    accounts.check_may_have_password()
    _require_mail()
    back = reverse("sign_in")

    def save(account: str) -> HttpResponse:
        mails.ask_for_reset(account)
        return done(request, "If that account has a mail address, a link is on its way. If not, ask an operator.", back)

    context: dict[str, Any] = {"title": "Reset your password", "submit": "Send a link", "cancel_url": back}
    return form_page(request, ResetForm(post_data(request)), save, **context)


@never_cache
def reset_password(request: HttpRequest) -> HttpResponse:
    secret = request.GET.get("secret", "")
    user = recovery.check_reset_secret(secret)

    def save(new_password1: str, new_password2: str) -> HttpResponse:
        recovery.reset_password(secret, new_password1)
        return done(request, "Changed your password. Sign in with it.", reverse("sign_in"))

    form = SetPasswordForm(user, post_data(request))
    explain_new_password(form, "new_password1", "new_password2")
    intro = "This signs you out everywhere. Your tokens keep working."
    return form_page(request, form, save, title=f"A new password for {user}", intro=intro, submit="Change password")


def _require_mail() -> None:
    if not mail.is_on():
        raise NotFound("This server sends no mail. Its operator can set SHORTLIST_EMAIL_URL, or reset a password.")
