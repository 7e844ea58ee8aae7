"""Signing in through the provider, and by the operator's link.

`start` is a link and not a form, since the content security policy would stop a form's redirect to the provider. It
changes no account. Someone whom no account belongs to yet goes on to `finish`, whose form makes one or links one.
"""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

import msgspec
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import BACKEND_SESSION_KEY, login
from django.contrib.auth.forms import UsernameField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from projects import selectors
from projects.models import User
from projects.oidc.claims import Profile, provider_name
from projects.oidc.encryption import decrypt, encrypt
from projects.oidc.errors import GrantRefused, ProviderFault
from projects.services import identities, invitations, sign_in_links, tokens
from protocol import limits
from protocol.errors import BadRequest, Conflict, InvalidParameter, NotFound, PermissionDenied, Refusal, shorten
from web import links
from web.forms import done, form_page, post_data
from web.pages import next_url

View = Callable[[HttpRequest], HttpResponse]

TIME_TO_FINISH = timedelta(minutes=30)
LINK_SESSION = timedelta(hours=1)
MAX_TABS = 10

SIGN_ON_BACKEND, LINK_BACKEND = "projects.backends.SignOnBackend", "projects.backends.SignInLinkBackend"
_ATTEMPTS, _NEWCOMER = "sign_on_attempts", "sign_on_newcomer"

logger = logging.getLogger("shortlist.sign_on")


class Attempt(msgspec.Struct):
    """A visit to the provider. The session keeps it, encrypted, under its `state`."""

    nonce: str
    code_verifier: str
    next: str
    invitation: str


class Newcomer(msgspec.Struct):
    """Someone who came back from the provider, and has no account linked yet."""

    profile: Profile
    next: str
    invitation: str
    was_signed_in: bool


class NameForm(forms.Form):
    username = UsernameField(
        max_length=150,
        validators=[User.username_validator],
        help_text="What you log and approve carries this name. Letters, digits and @ . + - _",
    )


def sign_on_page(view: View) -> View:
    """Keep a page to servers with a provider, and show a refusal with the ways to go on."""

    @wraps(view)
    def page(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise NotFound("This server has no single sign-on. Its operator can set SHORTLIST_OIDC_ISSUER.")
        try:
            return view(request)
        except Refusal as refusal:
            if isinstance(refusal, ProviderFault):
                logger.warning("A sign-in failed. %s", refusal)
            context = {"reason": refusal.page_text, "is_fault": isinstance(refusal, ProviderFault)}
            return render(request, "projects/sign_on_failed.html", context, status=refusal.status)

    return never_cache(page)


@sign_on_page
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    from projects.oidc.provider import Provider

    made = Provider().start(_callback_url(request))
    invitation = request.GET.get("invitation", "")[: limits.NAME]
    attempt = Attempt(made["nonce"], made["code_verifier"], next_url(request, _home()), invitation)
    earlier = list(request.session.get(_ATTEMPTS, {}).items())[1 - MAX_TABS :]
    request.session[_ATTEMPTS] = dict(earlier) | {made["state"]: _pack(attempt)}
    return redirect(made["url"])


@sign_on_page
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    attempts = request.session.get(_ATTEMPTS, {})
    if not (kept := decrypt(attempts.pop(request.GET.get("state"), ""), TIME_TO_FINISH)):
        if request.user.is_authenticated:
            return redirect(_home())
        raise BadRequest("This sign-in was used, took too long, or began in another browser or at another address.")
    request.session[_ATTEMPTS] = attempts
    attempt = msgspec.json.decode(kept, type=Attempt)
    profile = _ask_who(request, attempt)
    identities.replace_refresh_token(profile)
    owner = selectors.identities_of(profile.subject).select_related("user").first()
    if owner and request.user.is_authenticated and owner.user != request.user:
        raise Conflict(f"At {provider_name()} you are the owner of another account here, {owner.user}. Sign out first.")
    if (user := identities.sign_in(profile, invitation=attempt.invitation)) is None:
        newcomer = Newcomer(profile, attempt.next, attempt.invitation, request.user.is_authenticated)
        request.session[_NEWCOMER] = _pack(newcomer)
        return redirect("projects:finish_sign_on")
    _log_in(request, user, profile)
    if attempt.invitation and not selectors.project_joined_by(user, tokens.hash_secret(attempt.invitation)):
        return redirect(reverse("projects:invitation", query={"secret": attempt.invitation}))
    return redirect(attempt.next)


@sign_on_page
def finish(request: HttpRequest) -> HttpResponse:
    if not (kept := decrypt(request.session.get(_NEWCOMER, ""), TIME_TO_FINISH)):
        raise BadRequest("This sign-in was finished, or took too long.")
    newcomer = msgspec.json.decode(kept, type=Newcomer)
    if isinstance(request.user, User):
        return _link_page(request, request.user, newcomer)
    return _new_account_page(request, newcomer)


@never_cache
def by_link(request: HttpRequest) -> HttpResponse:
    """Sign in by the operator's link. Only the POST uses it up, since chat programs open links to draw a preview."""
    secret = request.GET.get("secret", "")
    title = f"Sign in as {sign_in_links.check_secret(secret)}?"

    def save() -> HttpResponse:
        login(request, sign_in_links.use_secret(secret), LINK_BACKEND)
        request.session.set_expiry(timezone.now() + LINK_SESSION)
        return done(request, "You are signed in for an hour.", reverse("projects:account"))

    intro = "This link from the server's operator works once, and signs you in for an hour."
    return form_page(request, forms.Form(post_data(request)), save, title=title, intro=intro, submit="Sign in")


def _ask_who(request: HttpRequest, attempt: Attempt) -> Profile:
    from projects.oidc.provider import Provider

    if not (code := request.GET.get("code")):
        reason = shorten(request.GET.get("error_description") or request.GET.get("error") or "It gave no reason.")
        raise PermissionDenied(f"{provider_name()} did not sign you in: {reason}")
    try:
        return Provider().finish(
            code, redirect_uri=_callback_url(request), nonce=attempt.nonce, code_verifier=attempt.code_verifier
        )
    except GrantRefused as refusal:
        logger.warning("A sign-in failed. %s", refusal)
        raise


def _new_account_page(request: HttpRequest, newcomer: Newcomer) -> HttpResponse:
    profile = newcomer.profile
    invitation = invitations.check_invitation(newcomer.invitation) if newcomer.invitation else None
    context: dict[str, Any] = {"login": profile.login or profile.subject, "invitation": invitation}
    try:
        identities.check_may_join(profile, is_invited=bool(invitation))
    except PermissionDenied as refusal:
        # Someone who could link an account that they have is told how.
        identities.check_may_join(profile, is_invited=True)
        return render(request, "projects/sign_up.html", context | {"reason": refusal.page_text}, status=403)

    def save(username: str) -> HttpResponse:
        user = identities.create_account(profile, username, invitation=newcomer.invitation)
        _log_in(request, user, profile)
        if invitation:
            project = invitation.project
            return done(request, f"You are a member of {project}.", reverse("operations:project", args=[project.path]))
        return done(request, f"Your account is {user}.", newcomer.next)

    form = NameForm(post_data(request), initial={"username": profile.suggested_username})
    return form_page(request, form, save, "projects/sign_up.html", **context)


def _link_page(request: HttpRequest, user: User, newcomer: Newcomer) -> HttpResponse:
    profile, back = newcomer.profile, reverse("projects:account")
    identities.check_may_link(user)
    identities.check_may_join(profile, is_invited=True)
    form = forms.Form(post_data(request))
    # A browser that was left open must not be enough to take the account for good.
    if user.has_usable_password() and newcomer.was_signed_in and request.session[BACKEND_SESSION_KEY] != LINK_BACKEND:
        widget = forms.PasswordInput({"autocomplete": "current-password"})
        form.fields["password"] = forms.CharField(label="Your password here", strip=False, widget=widget)

    def save(password: str = "") -> HttpResponse:
        if "password" in form.fields and not user.check_password(password):
            raise InvalidParameter("That is not your password.").about("password")
        _log_in(request, identities.link_account(user, profile), profile)
        invitation = newcomer.invitation and reverse("projects:invitation", query={"secret": newcomer.invitation})
        return done(request, f"From now on, sign in with {provider_name()}.", invitation or newcomer.next)

    consequences = [
        f"From now on you sign in through {provider_name()}, as {profile.login or profile.subject}.",
        "Your password stops working, and you are signed out everywhere else.",
        f"You keep your name, roles and tokens. They work for as long as {provider_name()} vouches for you.",
    ]
    title = f"Link {user} to {provider_name()}?"
    return form_page(request, form, save, title=title, consequences=consequences, submit="Link", cancel_url=back)


def _log_in(request: HttpRequest, user: User, profile: Profile) -> None:
    login(request, user, SIGN_ON_BACKEND)
    request.session.pop(_NEWCOMER, None)
    # It may have begun by the operator's link.
    request.session.set_expiry(None)
    if profile.groups is None:
        messages.warning(request, f"{provider_name()} did not list your groups, so they give you no roles here.")


def _pack(value: msgspec.Struct) -> str:
    return encrypt(msgspec.json.encode(value).decode())


def _callback_url(request: HttpRequest) -> str:
    return links.absolute_page_url(request, reverse("projects:sign_on_callback"))


def _home() -> str:
    return reverse("operations:projects")
