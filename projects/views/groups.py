"""The pages of groups. Anyone who is signed in reads them, and superusers change them."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from database.patterns import contains
from database.transactions import write_transaction
from projects import selectors
from projects.models import Group, Token, User
from projects.services import groups, provider_groups
from projects.views.tokens import take_over_form
from protocol.errors import InvalidParameter, NotFound
from web.forms import MarkdownField, done, form_page, post_data
from web.history import history_rows
from web.numbers import format_count
from web.pages import paginate, search_text, signed_in_user, superuser_page

MAX_ADDED = 200


class GroupForm(forms.Form):
    name = forms.CharField(help_text="Such as research or contractors.")
    description = MarkdownField(rows=3)
    provider_group = forms.CharField(
        label="Group at the sign-on provider",
        required=False,
        help_text="Its name or id, exactly as the provider sends it. Its people then join and leave by themselves.",
    )

    def __init__(self, data: Any, initial: dict[str, str] | None = None) -> None:
        super().__init__(data, initial=initial)
        if not (settings.OIDC_ISSUER or self.initial.get("provider_group")):
            del self.fields["provider_group"]


class PeopleForm(forms.Form):
    usernames = forms.CharField(
        widget=forms.Textarea({"rows": 5}), help_text="One or many, with spaces, commas or line ends between them."
    )

    def clean_usernames(self) -> list[User]:
        names = re.findall(r"[^\s,;]+", self.cleaned_data["usernames"])
        if not 1 <= len(names) <= MAX_ADDED:
            raise forms.ValidationError(f"Give from 1 to {MAX_ADDED} usernames at a time.")
        users, mistakes = [], []
        for name in dict.fromkeys(names):
            try:
                users.append(selectors.get_user(name))
            except (NotFound, InvalidParameter) as refusal:
                mistakes.append(str(refusal))
        if mistakes:
            raise forms.ValidationError(mistakes)
        return users


@login_required
@require_safe
def group_list(request: HttpRequest) -> HttpResponse:
    found = Group.objects.annotate(size=Count("members")).order_by("name")
    if query := search_text(request):
        found = found.filter(contains("name", query))
    return render(request, "projects/groups.html", {"tab": "groups", "page": paginate(request, found), "query": query})


@login_required
@require_safe
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    user, group = signed_in_user(request), selectors.get_group(pk)
    members = group.members.select_related("user__identity").order_by("user__username")
    if query := search_text(request):
        members = members.filter(contains("user__username", query))
    entries = paginate(
        request, selectors.group_history(group).prefetch_related("project") if user.is_superuser else [], "history_page"
    )
    context = {
        "group": group,
        "query": query,
        "doubt": _doubt_about(group.provider_group) if user.is_superuser and group.provider_group else "",
        "page": paginate(request, members),
        "roles": paginate(request, selectors.visible_group_roles(user, group), "projects"),
        "entries": entries,
        "rows": history_rows(entries),
    }
    return render(request, "projects/group.html", context)


@superuser_page
def new(request: HttpRequest, by: User) -> HttpResponse:
    def save(name: str, description: str, provider_group: str = "") -> HttpResponse:
        with write_transaction():
            group = provider_groups.set_provider_group(by, groups.create_group(by, name, description), provider_group)
        return done(request, f"Created the group {group}.", _url(group))

    intro = "Superusers say who is in it. Each project's maintainers can then give it a role, under Settings > Members."
    context: dict[str, Any] = {"title": "New group", "intro": intro, "cancel_url": reverse("projects:groups")}
    return form_page(request, GroupForm(post_data(request)), save, submit="Create group", **context)


@superuser_page
def edit(request: HttpRequest, by: User, pk: int) -> HttpResponse:
    group = selectors.get_group(pk)

    def save(provider_group: str | None = None, **fields: str) -> HttpResponse:
        groups.update_group(by, group, **fields)
        if provider_group is not None:
            provider_groups.set_provider_group(by, group, provider_group)
        return done(request, "Saved.", _url(group))

    def stored() -> dict[str, str]:
        return _fields_of(groups.get_for_update(by, group))

    form = GroupForm(post_data(request), initial=_fields_of(group))
    return form_page(request, form, save, stored=stored, title=f"Edit {group}", submit="Save", cancel_url=_url(group))


@superuser_page
def delete(request: HttpRequest, by: User, pk: int) -> HttpResponse:
    group = selectors.get_group(pk)

    def save(keep_tokens: Collection[Token] = ()) -> HttpResponse:
        groups.delete_group(by, group, keep_tokens=keep_tokens)
        return done(request, f"Deleted the group {group}.", reverse("projects:groups"))

    size, reach = format_count(group.members.count(), "member"), format_count(group.roles.count(), "project")
    return form_page(
        request,
        take_over_form(request, selectors.tokens_relying_on(group)),
        save,
        title=f"Delete the group {group}?",
        consequences=[
            f"It has {size}, and a role in {reach}.",
            "Those roles end at once. People keep their other ones.",
        ],
        submit="Delete group",
        danger=True,
        cancel_url=_url(group),
    )


@superuser_page
def add_members(request: HttpRequest, by: User, pk: int) -> HttpResponse:
    group = selectors.get_group(pk)

    def save(usernames: list[User]) -> HttpResponse:
        added = groups.add_members(by, group, usernames)
        return done(request, f"Added {format_count(len(added), 'member')} to {group}.", _url(group))

    intro = f"They get the group's roles at once. It has one in {format_count(group.roles.count(), 'project')}."
    context: dict[str, Any] = {"title": f"Add people to {group}", "intro": intro, "cancel_url": _url(group)}
    return form_page(request, PeopleForm(post_data(request)), save, submit="Add", **context)


@superuser_page
def remove_member(request: HttpRequest, by: User, pk: int, user_pk: int) -> HttpResponse:
    group = selectors.get_group(pk)
    if (user := User.objects.filter(pk=user_pk, group_memberships__group=group).first()) is None:
        raise NotFound("This group has no such member.")

    def save(keep_tokens: Collection[Token] = ()) -> HttpResponse:
        groups.remove_members(by, group, [user], keep_tokens=keep_tokens)
        return done(request, f"Removed {user} from {group}.", _url(group))

    return form_page(
        request,
        take_over_form(request, selectors.tokens_relying_on(group, user=user)),
        save,
        check=lambda: groups.check_may_remove(group, [user]),
        title=f"Remove {user} from {group}?",
        consequences=[
            "They lose the group's roles at once, and the invitations that needed them. Their other roles stay."
        ],
        submit="Remove from group",
        danger=True,
        cancel_url=_url(group),
    )


def _fields_of(group: Group) -> dict[str, str]:
    fields = {"name": group.name, "description": group.description}
    return fields | ({"provider_group": group.provider_group} if settings.OIDC_ISSUER or group.provider_group else {})


def _doubt_about(name: str) -> str:
    """Return a warning if the provider has never sent this group's name, with the nearest one that it has."""
    if name in (known := selectors.provider_group_names()):
        return ""
    by_spelling = {each.casefold(): each for each in sorted(known)}
    hint = "".join(f" It does send {by_spelling[each]}." for each in get_close_matches(name.casefold(), by_spelling, 1))
    return f"The provider lists nobody who has an account here in {name}.{hint}"


def _url(group: Group) -> str:
    return reverse("projects:group", args=[group.pk])
