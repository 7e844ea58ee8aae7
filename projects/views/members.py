"""Who belongs to a project, in which role, and inviting someone by a link."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import UserCreationForm
from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from database.patterns import contains
from database.transactions import write_transaction
from projects import mail, roles, selectors
from projects.actors import Actor
from projects.models import Group, Member, Role, Token, User
from projects.services import departures, invitations, members
from projects.services.projects import get_for_update
from projects.views.tokens import take_over_form
from protocol.errors import InvalidParameter, NotFound
from web import links
from web.forms import RoleField, confirm, done, explain_new_password, form_page, post_data, secret_page
from web.pages import maintainer_form, paginate, project_page, search_text, signed_in_user


class UsernameField(forms.CharField):
    """Cleans to the active user with the typed name. `advice` is what to do if there is none."""

    def __init__(self, *, advice: str = "Check its spelling.", **options: Any) -> None:
        super().__init__(**options)
        self._advice = advice

    def clean(self, value: Any) -> User:
        try:
            return selectors.get_user(super().clean(value))
        except NotFound as refusal:
            raise forms.ValidationError(f"{refusal} {self._advice}") from None
        except InvalidParameter as refusal:
            raise forms.ValidationError(str(refusal)) from None


class MemberForm(forms.Form):
    username = UsernameField(
        help_text="Of someone who has an account here. Invite anyone else.",
        advice="Check its spelling, or send an invitation.",
    )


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


@project_page(get=Role.MAINTAINER)
def member_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    shared = actor.project.group_roles
    higher = shared.filter(group__members__user=OuterRef("user"), role__gt=OuterRef("role")).order_by("-role", "pk")
    found = actor.project.members.select_related("user").order_by("-role", "user__username")
    found = found.annotate(higher_group=Subquery(higher.values("group__name")[:1]))
    groups = shared.select_related("group").annotate(size=Count("group__members")).order_by("-role", "group__name")
    if query := search_text(request):
        found = found.filter(contains("user__username", query))
    pending = selectors.open_invitations(actor.project)
    context = {
        "tab": "members",
        "query": query,
        "page": paginate(request, found),
        "has_groups": Group.objects.exists(),
        "group_roles": paginate(request, groups, "groups"),
        "invitations": paginate(request, pending.select_related("created_by").order_by("-pk"), "invitations"),
    }
    return render(request, "projects/members.html", context)


@maintainer_form
def add(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(username: User, role: Role) -> HttpResponse:
        members.add_member(actor, username, role)
        return done(request, f"Added {username}.", members_url(actor))

    form = MemberForm(post_data(request))
    form.fields["role"] = RoleField(actor)
    return form_page(request, form, save, title="Add a member", submit="Add member", cancel_url=members_url(actor))


@maintainer_form
def change_role(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    member = _get_member(actor, pk)

    def save(role: Role) -> HttpResponse:
        members.change_member(actor, member.user, role)
        highest = roles.role_of(member.user, actor.project) or 0
        stepped_down = member.user_id == actor.user_id and highest < Role.MAINTAINER
        back = reverse("operations:project", args=[actor.project.path]) if stepped_down else members_url(actor)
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
            for token in selectors.tokens_relying_on_own_role(member.user, actor.project)
            if not member.user.is_superuser
        ],
        title=f"Role of {member.user}",
        submit="Save",
        cancel_url=members_url(actor),
    )


@maintainer_form
def remove(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    user = _get_member(actor, pk).user
    held = selectors.tokens_relying_on_own_role(user, actor.project)
    offered = [token for token in held if user.pk != actor.user_id and actor.can(Role(token.role or 0))]
    pending = selectors.open_invitations(actor.project).order_by("pk")
    kept = roles.highest_group_role(user, actor.project)
    left = Role(kept.role) if kept else None
    theirs = [each for each in pending if departures.ends_with_role(each, user, left)]
    others = {str(each.pk): each for each in pending if each not in theirs and actor.can(Role(each.role))}

    def save(keep_tokens: Collection[Token] = (), revoke: Collection[str] = ()) -> HttpResponse:
        with write_transaction():
            for key in revoke:
                invitations.revoke_invitation(actor, others[key])
            members.remove_member(actor, user, keep_tokens=keep_tokens)
        back = reverse("operations:projects") if user.pk == actor.user_id else members_url(actor)
        revoked = ", ".join(token.name for token in held if token not in keep_tokens)
        return done(request, f"Removed {user} from {actor.project}.{revoked and f' Revoked: {revoked}.'}", back)

    form = take_over_form(request, offered)
    if others:
        form.fields["revoke"] = forms.MultipleChoiceField(
            label="Other open invitations to revoke",
            choices=[(key, f"For {each}, as {each.get_role_display().lower()}") for key, each in others.items()],
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="Tick any whose link they have. Their account cannot use one, but a new account could.",
        )
    consequences = [
        f"They lose their own role, but stay {kept.get_role_display().lower()} through the group {kept.group}."
        if kept
        else "They lose their role at once, in the pages and with their personal tokens. What they logged stays.",
        *(f"The open invitation for {each} ends for good." for each in theirs),
        *(_token_ends(token) for token in held if token not in offered),
    ]
    context: dict[str, Any] = {"title": f"Remove {user}?", "submit": "Remove member", "cancel_url": members_url(actor)}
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
        f"You lose your own role, but stay {kept.get_role_display().lower()} through the group {kept.group}."
        if (kept := roles.highest_group_role(user, actor.project))
        else "You and your personal tokens lose your role. Only a maintainer can give it back.",
        *map(_token_ends, selectors.tokens_relying_on_own_role(user, actor.project)),
    ]
    return confirm(request, save, *consequences, title=f"Leave {actor.project}?", submit="Leave", cancel_url=back)


@maintainer_form
def invite(request: HttpRequest, actor: Actor) -> HttpResponse:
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
def revoke_invitation(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    if (invitation := actor.project.invitations.filter(pk=pk).first()) is None:
        raise NotFound("This project has no such invitation.")

    def save() -> HttpResponse:
        invitations.revoke_invitation(actor, invitation)
        return done(request, f"Revoked the invitation for {invitation}.", members_url(actor))

    context = {"title": f"Revoke the invitation for {invitation}?", "cancel_url": members_url(actor)}
    return confirm(request, save, "Its link stops working at once.", submit="Revoke", **context)


@never_cache
def accept_invitation(request: HttpRequest) -> HttpResponse:
    """Join by an invitation. Only the POST uses it up, since chat programs open links to draw a preview.

    The secret travels in the query string, which the log leaves out.
    """
    secret = request.GET.get("secret", "")
    invitation = invitations.check_invitation(secret, request.user if isinstance(request.user, User) else None)
    if settings.OIDC_ISSUER and not request.user.is_authenticated:
        return render(request, "projects/invitation_by_sign_on.html", {"invitation": invitation, "secret": secret})
    sign_up = SignUpForm(post_data(request))

    def save(**fields: str) -> HttpResponse:
        user = request.user if isinstance(request.user, User) else sign_up.save(commit=False)
        invitations.accept_invitation(secret, user)
        if not request.user.is_authenticated:
            login(request, user, "django.contrib.auth.backends.ModelBackend")
        project = invitation.project
        return done(request, f"You are a member of {project}.", reverse("operations:project", args=[project.path]))

    form = forms.Form(post_data(request)) if request.user.is_authenticated else sign_up
    return form_page(request, form, save, "projects/invitation.html", invitation=invitation)


def _token_ends(token: Token) -> str:
    return f"The project token {token} is revoked, unless someone else takes it over first, under Settings > Tokens."


def _get_member(actor: Actor, pk: int) -> Member:
    if member := actor.project.members.select_related("user").filter(pk=pk).first():
        return member
    raise NotFound("This project has no such member.")


def members_url(actor: Actor) -> str:
    return reverse("projects:members", args=[actor.project.path])
