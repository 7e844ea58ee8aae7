"""Who belongs to a project, and in which role."""

from typing import cast

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from database.patterns import contains
from projects import selectors
from projects.actors import Actor
from projects.models import Member, Role, User
from projects.services import members
from protocol.errors import AlreadyExists, InvalidParameter, NotFound
from web.forms import RoleField, confirm, done, form_page, post_data
from web.pages import maintainer_form, paginate, project_page, search_text


class MemberForm(forms.Form):
    username = forms.CharField(help_text="Of someone who has an account here. Invite anyone else.")

    def clean_username(self) -> User:
        try:
            return selectors.get_user(self.cleaned_data["username"])
        except NotFound as refusal:
            raise forms.ValidationError(f"{refusal} Check its spelling, or send an invitation.") from None
        except InvalidParameter as refusal:
            raise forms.ValidationError(str(refusal)) from None


@project_page(get=Role.MAINTAINER)
def member_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = actor.project.members.select_related("user").order_by("-role", "user__username")
    if query := search_text(request):
        found = found.filter(contains("user__username", query))
    pending = actor.project.invitations.filter(accepted_at=None, revoked_at=None, expires_at__gt=timezone.now())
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
        return done(request, f"Added {username}.", members_url(actor))

    form = MemberForm(post_data(request))
    form.fields["role"] = RoleField(actor)
    return form_page(request, form, save, title="Add a member", submit="Add member", cancel_url=members_url(actor))


@maintainer_form
def change_role(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    member = _get_member(actor, pk)

    def save(role: Role) -> HttpResponse:
        members.set_member(actor, member.user, role)
        stepped_down = member.user_id == actor.user_id and role < Role.MAINTAINER
        back = reverse("operations:project", args=[actor.project.path]) if stepped_down else members_url(actor)
        return done(request, f"The role of {member.user} is now {role.label}.", back)

    form = forms.Form(post_data(request), initial={"role": member.role})
    form.fields["role"] = RoleField(actor)
    return form_page(request, form, save, title=f"Role of {member.user}", submit="Save", cancel_url=members_url(actor))


@maintainer_form
def remove(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    user = _get_member(actor, pk).user

    def save() -> HttpResponse:
        members.remove_member(actor, user)
        back = reverse("operations:projects") if user.pk == actor.user_id else members_url(actor)
        return done(request, f"Removed {user} from {actor.project}.", back)

    return confirm(
        request,
        save,
        "They lose their role at once, in the pages and with their personal tokens. Their open invitations end.",
        "What they logged stays, and so do the project tokens that they made.",
        title=f"Remove {user}?",
        submit="Remove member",
        cancel_url=members_url(actor),
    )


@login_required
def leave(request: HttpRequest, pk: int) -> HttpResponse:
    user = cast(User, request.user)
    if (member := user.memberships.filter(project=pk).first()) is None:
        raise NotFound("You are not a member of that project.")
    actor = selectors.actor_for_user(user, member.project)
    back = reverse("projects:account")

    def save() -> HttpResponse:
        members.remove_member(actor, user)
        return done(request, f"You have left {actor.project}.", back)

    consequence = "You and your personal tokens lose your role. Only a maintainer can give it back."
    return confirm(request, save, consequence, title=f"Leave {actor.project}?", submit="Leave", cancel_url=back)


def members_url(actor: Actor) -> str:
    return reverse("projects:members", args=[actor.project.path])


def _get_member(actor: Actor, pk: int) -> Member:
    if member := actor.project.members.select_related("user").filter(pk=pk).first():
        return member
    raise NotFound("This project has no such member.")
