"""Who belongs to a project, in which role, and inviting someone by a link."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import UserCreationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from database.patterns import contains
from database.transactions import write_transaction
from projects import mail, selectors
from projects.actors import Actor
from projects.models import Member, Role, Token, User
from projects.services import departures, invitations, members
from projects.services.projects import get_for_update
from projects.views.tokens import TakeOverField
from protocol.errors import AlreadyExists, InvalidParameter, NotFound
from web import links
from web.forms import RoleField, confirm, done, form_page, post_data, secret_page
from web.pages import maintainer_form, paginate, project_page, search_text, signed_in_user


class MemberForm(forms.Form):
    username = forms.CharField(help_text="Of someone who has an account here. Invite anyone else.")

    def clean_username(self) -> User:
        try:
            return selectors.get_user(self.cleaned_data["username"])
        except NotFound as refusal:
            raise forms.ValidationError(f"{refusal} Check its spelling, or send an invitation.") from None
        except InvalidParameter as refusal:
            raise forms.ValidationError(str(refusal)) from None


class InvitationForm(forms.Form):
    name = forms.CharField(label="For whom", help_text="So that you can tell your invitations apart.")
    address = forms.EmailField(label="Mail it to", required=False, help_text="Or leave this empty, and get the link.")
    days = forms.IntegerField(label="Days until it expires", initial=7, min_value=1, max_value=invitations.MAX_DAYS)


class SignUpForm(UserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["username"]

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields["username"].help_text = "Letters, digits and @ . + - _"
        self.fields["password1"].help_text = "At least 8 characters, and not a common password."
        self.fields["password2"].help_text = ""


@project_page(get=Role.MAINTAINER)
def member_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = actor.project.members.select_related("user").order_by("-role", "user__username")
    if query := search_text(request):
        found = found.filter(contains("user__username", query))
    pending = selectors.open_invitations(actor.project)
    context = {
        "tab": "members",
        "query": query,
        "page": paginate(request, found),
        "invitations": paginate(request, pending.select_related("created_by").order_by("-pk"), "invitations"),
    }
    return render(request, "projects/members.html", context)


@maintainer_form
def add(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(username: User, role: Role) -> HttpResponse:
        if actor.project.members.filter(user=username).exists():
            advice = f"{username} is a member already. Change the role in the list of members."
            raise AlreadyExists(advice).about("username")
        members.set_member(actor, username, role)
        return done(request, f"Added {username}.", _members_url(actor))

    form = MemberForm(post_data(request))
    form.fields["role"] = RoleField(actor)
    return form_page(request, form, save, title="Add a member", submit="Add member", cancel_url=_members_url(actor))


@maintainer_form
def change_role(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    member = _get_member(actor, pk)

    def save(role: Role) -> HttpResponse:
        members.set_member(actor, member.user, role)
        stepped_down = member.user_id == actor.user_id and role < Role.MAINTAINER
        back = reverse("operations:project", args=[actor.project.path]) if stepped_down else _members_url(actor)
        return done(request, f"The role of {member.user} is now {role.label}.", back)

    def stored() -> dict[str, int]:
        get_for_update(actor)
        return {"role": _get_member(actor, pk).role}

    form = forms.Form(post_data(request), initial={"role": member.role})
    form.fields["role"] = RoleField(actor)
    return form_page(
        request,
        form,
        save,
        stored=stored,
        consequences=[
            f"A role below {token.get_role_display().lower()} revokes their project token {token}, unless someone "
            "takes it over first, under Tokens."
            for token in _held_tokens(actor, member.user)
            if not member.user.is_superuser
        ],
        title=f"Role of {member.user}",
        submit="Save",
        cancel_url=_members_url(actor),
    )


@maintainer_form
def remove(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    user = _get_member(actor, pk).user
    held = _held_tokens(actor, user)
    offered = [token for token in held if user.pk != actor.user_id and actor.can(Role(token.role or 0))]
    pending = selectors.open_invitations(actor.project).order_by("pk")
    theirs = [each for each in pending if each.created_by_id == user.pk or departures.is_meant_for(each, user)]
    others = {str(each.pk): each for each in pending if each not in theirs and actor.can(Role(each.role))}

    def save(keep_tokens: Collection[Token] = (), revoke: Collection[str] = ()) -> HttpResponse:
        with write_transaction():
            for key in revoke:
                invitations.revoke_invitation(actor, others[key])
            members.remove_member(actor, user, keep_tokens=keep_tokens)
        back = reverse("operations:projects") if user.pk == actor.user_id else _members_url(actor)
        revoked = ", ".join(token.name for token in held if token not in keep_tokens)
        return done(request, f"Removed {user} from {actor.project}.{revoked and f' Revoked: {revoked}.'}", back)

    form = forms.Form(post_data(request))
    if offered:
        form.fields["keep_tokens"] = TakeOverField(offered, "Those that you do not tick are revoked.")
    if others:
        form.fields["revoke"] = forms.MultipleChoiceField(
            label="Other open invitations to revoke",
            choices=[(key, f"For {each}, as {each.get_role_display().lower()}") for key, each in others.items()],
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="Tick any whose link they have. Their account cannot use one, but a new account could.",
        )
    consequences = [
        "They lose their role at once, in the pages and with their personal tokens. What they logged stays.",
        *(f"The open invitation for {each} ends for good." for each in theirs),
        *(_token_ends(token) for token in held if token not in offered),
    ]
    context: dict[str, Any] = {"title": f"Remove {user}?", "submit": "Remove member", "cancel_url": _members_url(actor)}
    return form_page(request, form, save, consequences=consequences, danger=True, **context)


@login_required
def leave(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in_user(request)
    if (member := user.memberships.filter(project=pk).first()) is None:
        raise NotFound("You are not a member of that project.")
    actor = selectors.actor_for_user(user, member.project)
    back = reverse("projects:account")

    def save() -> HttpResponse:
        members.remove_member(actor, user)
        return done(request, f"You have left {actor.project}.", back)

    consequences = [
        "You and your personal tokens lose your role. Only a maintainer can give it back.",
        *map(_token_ends, _held_tokens(actor, user)),
    ]
    return confirm(request, save, *consequences, title=f"Leave {actor.project}?", submit="Leave", cancel_url=back)


@maintainer_form
def invite(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(name: str, days: int, role: Role, address: str = "") -> HttpResponse:
        invitation, secret = invitations.create_invitation(actor, name=name, role=role, days=days)
        link = links.absolute_page_url(request, reverse("projects:invitation", query={"secret": secret}))
        until, problem = f"{invitation.expires_at:%d %b %Y, %H:%M} UTC", ""
        if address:
            text = f"This link makes you a {role.label.lower()} of {actor.project}. It works once, until {until}."
            try:
                mail.send(address, f"{actor.name} invites you to {actor.project}", f"{text}\n\n{link}")
            except mail.NotSent as refusal:
                problem = f"It was not mailed. {refusal} Pass the link on yourself."
            else:
                return done(request, f"Mailed the invitation to {address}.", _members_url(actor))
        return secret_page(
            request,
            title=f"The invitation for {invitation}",
            secret=link,
            problem=problem,
            note=f"Send it privately: whoever opens it first can join as {role.label.lower()}. It works once, until "
            f"{until}.",
            back=_members_url(actor),
        )

    form = InvitationForm(post_data(request))
    if not mail.is_on():
        del form.fields["address"]
    form.fields["role"] = RoleField(actor)
    intro = "You get a link to pass on. With it, someone makes an account, or joins with the one that they have."
    context: dict[str, Any] = {"title": "Invite someone", "intro": intro, "cancel_url": _members_url(actor)}
    return form_page(request, form, save, submit="Create link", **context)


@maintainer_form
def revoke_invitation(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    if (invitation := actor.project.invitations.filter(pk=pk).first()) is None:
        raise NotFound("This project has no such invitation.")

    def save() -> HttpResponse:
        invitations.revoke_invitation(actor, invitation)
        return done(request, f"Revoked the invitation for {invitation}.", _members_url(actor))

    context = {"title": f"Revoke the invitation for {invitation}?", "cancel_url": _members_url(actor)}
    return confirm(request, save, "Its link stops working at once.", submit="Revoke", **context)


def accept_invitation(request: HttpRequest) -> HttpResponse:
    """Join by an invitation. Only the POST uses it up, since chat programs open links to draw a preview.

    The secret travels in the query string, which the log leaves out.
    """
    secret = request.GET.get("secret", "")
    invitation = invitations.check_invitation(secret, request.user if isinstance(request.user, User) else None)
    sign_up = SignUpForm(post_data(request))

    def save(**fields: str) -> HttpResponse:
        user = request.user if isinstance(request.user, User) else sign_up.save(commit=False)
        invitations.accept_invitation(secret, user)
        if not request.user.is_authenticated:
            login(request, user, "django.contrib.auth.backends.ModelBackend")
        project = invitation.project
        return done(request, f"You are a member of {project}.", reverse("operations:project", args=[project.path]))

    form = forms.Form(post_data(request)) if request.user.is_authenticated else sign_up
    response = form_page(request, form, save, "projects/invitation.html", invitation=invitation)
    response["Cache-Control"] = "no-store"
    return response


def _held_tokens(actor: Actor, user: User) -> list[Token]:
    return list(selectors.tokens_held_by(user).filter(project=actor.project))


def _token_ends(token: Token) -> str:
    return f"The project token {token} is revoked, unless someone else takes it over first, under Settings > Tokens."


def _get_member(actor: Actor, pk: int) -> Member:
    if member := actor.project.members.select_related("user").filter(pk=pk).first():
        return member
    raise NotFound("This project has no such member.")


def _members_url(actor: Actor) -> str:
    return reverse("projects:members", args=[actor.project.path])
