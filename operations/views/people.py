"""For superusers: everyone on the server, and one page with all that a person has, which can end it."""

from typing import Any

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from database.patterns import contains
from operations import leavers
from projects import selectors
from projects.models import User
from projects.services import accounts
from projects.services.leavers import invitations_of, projects_needing_an_owner
from projects.views.account import held_roles
from projects.views.members import UsernameField
from projects.views.tokens import TakeOverField
from protocol.errors import NotFound
from web.forms import RowsField, done, form_page, post_data
from web.history import history_rows
from web.pages import paginate, search_text, superuser_page


@superuser_page
@require_safe
def people_list(request: HttpRequest, by: User) -> HttpResponse:
    found = User.objects.select_related("identity").order_by("-is_active", "username")
    found = found.prefetch_related("group_memberships__group")
    if query := search_text(request):
        columns = ("username", "first_name", "last_name", "email")
        found = found.filter(Q(*(contains(column, query) for column in columns), _connector=Q.OR))
    return render(
        request, "operations/people.html", {"tab": "people", "page": paginate(request, found), "query": query}
    )


@superuser_page
def person(request: HttpRequest, by: User, pk: int) -> HttpResponse:
    if (user := User.objects.filter(pk=pk).first()) is None:
        raise NotFound("There is no such person.")
    has: dict[str, Any] = {
        "held_roles": held_roles(user),
        "groups": list(user.group_memberships.select_related("group").order_by("group__name")),
        "personal_tokens": list(selectors.working(user.tokens.order_by("pk"))),
        "project_tokens": list(selectors.tokens_held_by(user)),
        "invitations": invitations_of(user),
        "release_requests": list(leavers.waiting_requests_of(user)),
        "webhooks": list(leavers.webhooks_of(user)),
        "sessions": len(accounts.sessions_of(user)),
    }

    def save(**choices: Any) -> HttpResponse:
        leavers.end_all(by, user, **choices)
        return done(request, f"Ended all access of {user}.", reverse("operations:person", args=[user.pk]))

    entries = paginate(request, selectors.account_history(user), "history_page")
    can_end = user != by and (user.is_active or user.is_superuser or any(has.values()))
    context: dict[str, Any] = {"person": user, "can_end": can_end, "entries": entries, "rows": history_rows(entries)}
    return form_page(request, _ending_form(request, by, user, has), save, "operations/person.html", **has, **context)


def _ending_form(request: HttpRequest, by: User, user: User, has: dict[str, Any]) -> forms.Form:
    """Return a form that asks only about what this person has."""
    form = forms.Form(post_data(request))
    if paths := ", ".join(project.path for project in projects_needing_an_owner(user)):
        help_text = f"{user} is the last active owner of {paths}."
        form.fields["successor"] = UsernameField(label="New owner", initial=by.username, help_text=help_text)
        form.fields["successor"].widget.attrs["autocomplete"] = "off"
    if tokens := has["project_tokens"]:
        form.fields["keep_tokens"] = TakeOverField(tokens, "Those that you do not tick are revoked.")
    if requests := has["release_requests"]:
        form.fields["keep_requests"] = RowsField(
            {each: f"{each.model} in {each.project}: {each.summary}" for each in requests},
            label="Release requests to keep",
            help_text="Those that you do not tick are withdrawn.",
        )
    if webhooks := has["webhooks"]:
        form.fields["keep_webhooks"] = RowsField(
            {each: f"{each} in {each.project}, which posts to {each.host}" for each in webhooks},
            label="Webhooks to keep",
            help_text="Those that you do not tick are disabled. A maintainer can enable them again.",
        )
    return form
