"""Signing in and out."""

from typing import Any

from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse

from web.errors import error_page


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "The username or the password is wrong. Letter case counts in both.",
    }


sign_in = LoginView.as_view(template_name="projects/sign_in.html", authentication_form=SignInForm)
sign_out = LogoutView.as_view()


def locked_out(request: HttpRequest, *args: Any) -> HttpResponse:
    minutes = round(settings.AXES_COOLOFF_TIME * 60)
    return error_page(request, 429, f"The password was wrong too many times. Try again in {minutes} minutes.")
