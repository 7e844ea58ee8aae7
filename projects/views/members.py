"""Who belongs to a project, and in which role."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

from django import forms
from django.contrib.auth.decorators import login_required
from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from database.patterns import contains
from database.transactions import write_transaction
from projects import roles, selectors
from projects.actors import Actor
from projects.models import Group, Invitation, Member, Role, Token, User
from projects.services import departures, invitations, members
from projects.services.projects import get_for_update
from projects.views.tokens import take_over_form
from protocol.errors import InvalidParameter, NotFound
from web.forms import RoleField, RowsField, confirm, done, form_page, post_data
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


class RevokeField(RowsField):
    """A checkbox for each open invitation whose link a leaver may have. It cleans to the ticked invitations."""

    default_error_messages = {
        "invalid_choice": "An invitation that you ticked has since been used or has ended. Check these, and send again."
    }

    def __init__(self, pending: Iterable[Invitation]) -> None:
        super().__init__(
            {each: f"For {each}, as {each.get_role_display().lower()}" for each in pending},
            label="Other open invitations to revoke",
            help_text="Tick any whose link they have. Their account cannot use one, but a new account could.",
        )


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
    member = _get_member(actor, pk)
    user = member.user
    held = selectors.tokens_relying_on_own_role(user, actor.project)
    offered = [token for token in held if user.pk != actor.user_id and actor.can(Role(token.role or 0))]
    pending = selectors.open_invitations(actor.project).order_by("pk")
    kept = roles.highest_group_role(user, actor.project)
    left = Role(kept.role) if kept else None
    theirs = [each for each in pending if departures.ends_with_role(each, user, left)]
    others = [each for each in pending if each not in theirs and actor.can(Role(each.role))]

    def save(keep_tokens: Collection[Token] = (), revoke: Collection[Invitation] = ()) -> HttpResponse:
        with write_transaction():
            for invitation in revoke:
                invitations.revoke_invitation(actor, invitation)
            members.remove_member(actor, user, keep_tokens=keep_tokens)
        back = reverse("operations:projects") if user.pk == actor.user_id else members_url(actor)
        revoked = ", ".join(token.name for token in held if token not in keep_tokens)
        return done(request, f"Removed {user} from {actor.project}.{revoked and f' Revoked: {revoked}.'}", back)

    form = take_over_form(request, offered)
    if others:
        form.fields["revoke"] = RevokeField(others)
    consequences = [
        f"They lose their own role, but stay {kept.get_role_display().lower()} through the group {kept.group}."
        if kept
        else "They lose their role at once, in the pages and with their personal tokens. What they logged stays.",
        *(f"The open invitation for {each} ends for good." for each in theirs),
        *(_token_ends(token) for token in held if token not in offered),
    ]
    if member.role >= Role.MAINTAINER:
        consequences.append("Any webhook that they set up keeps posting. See where to, under Settings > Webhooks.")
    context: dict[str, Any] = {"title": f"Remove {user}?", "submit": "Remove member", "cancel_url": members_url(actor)}
    check = partial(members.check_owners, actor, user, None)
    return form_page(request, form, save, check=check, consequences=consequences, danger=True, **context)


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
    context = {"title": f"Leave {actor.project}?", "submit": "Leave", "cancel_url": back}
    return confirm(request, save, *consequences, check=partial(members.check_owners, actor, user, None), **context)


def _token_ends(token: Token) -> str:
    return f"The project token {token} is revoked, unless someone else takes it over first, under Settings > Tokens."


def _get_member(actor: Actor, pk: int) -> Member:
    if member := actor.project.members.select_related("user").filter(pk=pk).first():
        return member
    raise NotFound("This project has no such member.")


def members_url(actor: Actor) -> str:
    return reverse("projects:members", args=[actor.project.path])
