"""Inviting someone to a project by a link, and joining by one."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from projects import mail, selectors
from projects.actors import Actor
from projects.models import Role, User
from projects.services import invitations, tokens
from projects.views.members import members_url
from protocol.errors import NotFound
from web import links
from web.forms import RoleField, confirm, done, explain_new_password, form_page, post_data, secret_page
from web.pages import maintainer_form


class InvitationForm(forms.Form):
    name = forms.CharField(label="For whom", help_text="So that you can tell your invitations apart.")
    address = forms.EmailField(
        label="Mail it to", required=False, max_length=254, help_text="Or leave this empty, and get the link."
    )
    days = forms.IntegerField(label="Days until it expires", initial=7, min_value=1, max_value=invitations.MAX_DAYS)


class SignUpForm(UserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["username"]

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields["username"].help_text = "Letters, digits and @ . + - _"
        explain_new_password(self, "password1", "password2")


@maintainer_form
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(name: str, days: int, role: Role, address: str = "") -> HttpResponse:
        invitation, secret = invitations.create_invitation(actor, name=name, role=role, days=days, address=address)
        link = links.absolute_page_url(request, reverse("projects:invitation", query={"secret": secret}))
        until, problem = f"{invitation.expires_at:%d %b %Y, %H:%M} UTC", ""
        if address:
            text = f"This link makes you a {role.label.lower()} of {actor.project}. It works once, until {until}."
            try:
                mail.send(address, f"{actor.name} invites you to {actor.project}", f"{text}\n\n{link}")
            except mail.NotSent as refusal:
                problem = f"It was not mailed. {refusal} Pass the link on yourself."
            else:
                return done(request, f"Mailed the invitation to {address}.", members_url(actor))
        return secret_page(
            request,
            title=f"The invitation for {invitation}",
            secret=link,
            problem=problem,
            note=f"Send it privately: whoever opens it first can join as {role.label.lower()}. It works once, until "
            f"{until}.",
            back=members_url(actor),
        )

    form = InvitationForm(post_data(request))
    if not mail.is_on():
        del form.fields["address"]
    form.fields["role"] = RoleField(actor)
    intro = "You get a link to pass on. With it, someone makes an account, or joins with the one that they have."
    context: dict[str, Any] = {"title": "Invite someone", "intro": intro, "cancel_url": members_url(actor)}
    return form_page(request, form, save, submit="Create link", **context)


@maintainer_form
def revoke(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    if (invitation := actor.project.invitations.filter(pk=pk).first()) is None:
        raise NotFound("This project has no such invitation.")

    def save() -> HttpResponse:
        invitations.revoke_invitation(actor, invitation)
        return done(request, f"Revoked the invitation for {invitation}.", members_url(actor))

    context = {"title": f"Revoke the invitation for {invitation}?", "cancel_url": members_url(actor)}
    return confirm(request, save, "Its link stops working at once.", submit="Revoke", **context)


@never_cache
def accept(request: HttpRequest) -> HttpResponse:
    """Join by an invitation. Only the POST uses it up, since chat programs open links to draw a preview.

    The secret travels in the query string, which the log leaves out.
    """
    secret = request.GET.get("secret", "")
    visitor = request.user if isinstance(request.user, User) else None
    if visitor and (project := selectors.project_joined_by(visitor, tokens.hash_secret(secret.strip()))):
        return redirect("operations:project", project.path)
    invitation = invitations.check_invitation(secret, visitor)
    if settings.OIDC_ISSUER and not visitor:
        return render(request, "projects/invitation_by_sign_on.html", {"invitation": invitation, "secret": secret})
    sign_up = SignUpForm(post_data(request))

    def save(**fields: str) -> HttpResponse:
        user = visitor or sign_up.save(commit=False)
        invitations.accept_invitation(secret, user)
        if not visitor:
            login(request, user, "django.contrib.auth.backends.ModelBackend")
        project = invitation.project
        return done(request, f"You are a member of {project}.", reverse("operations:project", args=[project.path]))

    form = forms.Form(post_data(request)) if visitor else sign_up
    return form_page(request, form, save, "projects/invitation.html", invitation=invitation)
