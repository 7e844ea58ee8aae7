"""Giving a group a role in a project, changing it, and taking it away."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from projects import roles, selectors
from projects.actors import Actor
from projects.models import Group, GroupRole, Role, Token
from projects.services import group_roles, locks
from projects.services.projects import get_for_update
from projects.views.members import members_url
from projects.views.tokens import take_over_form
from protocol.errors import NotFound
from web.forms import RoleField, done, form_page, post_data
from web.pages import maintainer_form, signed_in_user


@maintainer_form
def add(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(group: Group, role: Role) -> HttpResponse:
        group_roles.add_role(actor, group, role)
        return done(request, f"Added the group {group}.", members_url(actor))

    form = forms.Form(post_data(request))
    form.fields["group"] = forms.ModelChoiceField(Group.objects.order_by("name"), empty_label="Choose a group")
    form.fields["role"] = RoleField(actor)
    intro = "Everyone who is in the group, now or later, has this role here, unless they have a higher one."
    context: dict[str, Any] = {"title": "Add a group", "intro": intro, "cancel_url": members_url(actor)}
    return form_page(request, form, save, submit="Add group", **context)


@maintainer_form
def change(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    held = _get_role(actor, pk)
    group = held.group

    def save(role: Role) -> HttpResponse:
        group_roles.change_role(actor, group, role)
        return done(request, f"The role of the group {group} is now {role.label}.", _next_page(request, actor))

    def stored() -> dict[str, int]:
        locks.lock_group(group)
        get_for_update(actor)
        return {"role": _get_role(actor, pk).role}

    form = forms.Form(post_data(request), initial={"role": held.role})
    form.fields["role"] = RoleField(actor)
    consequences = [
        f"A role below {token.get_role_display().lower()} revokes {token.holder}'s project token {token}, unless "
        "someone takes it over first, under Tokens."
        for token in selectors.tokens_relying_on(group, project=actor.project)
    ]
    context: dict[str, Any] = {
        "title": f"Role of the group {group}",
        "submit": "Save",
        "cancel_url": members_url(actor),
    }
    return form_page(request, form, save, stored=stored, consequences=consequences, **context)


@maintainer_form
def remove(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    group, user = _get_role(actor, pk).group, signed_in_user(request)
    stays = user.is_superuser or roles.roles_in(actor.project, without=group).get(user.pk) == actor.role
    ending = selectors.tokens_relying_on(group, project=actor.project)

    def save(keep_tokens: Collection[Token] = ()) -> HttpResponse:
        group_roles.remove_role(actor, group, keep_tokens=keep_tokens)
        return done(request, f"Removed the group {group} from {actor.project}.", _next_page(request, actor))

    consequences = ["Its members lose this role at once, and the invitations that needed it. Their other roles stay."]
    if not stays:
        consequences.append("Your own role comes from this group, so you lose it too.")
        consequences += [f"The project token {token} is revoked." for token in ending]
    context: dict[str, Any] = {"title": f"Remove the group {group}?", "cancel_url": members_url(actor), "danger": True}
    form = take_over_form(request, ending if stays else [])
    return form_page(request, form, save, consequences=consequences, submit="Remove group", **context)


def _get_role(actor: Actor, group_pk: int) -> GroupRole:
    if held := actor.project.group_roles.select_related("group").filter(group__pk=group_pk).first():
        return held
    raise NotFound("This project has no such group.")


def _next_page(request: HttpRequest, actor: Actor) -> str:
    """Return the list of members, unless the change has just taken it from its maker."""
    user = signed_in_user(request)
    may_see = user.is_superuser or (roles.role_of(user, actor.project) or 0) >= Role.MAINTAINER
    return members_url(actor) if may_see else reverse("operations:projects")
