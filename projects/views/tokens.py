"""A project's tokens and a person's own. A secret is shown once."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django import forms
from django.contrib.auth.decorators import login_required
from django.core.paginator import Page
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from database.fields import parse_id
from projects import roles, selectors
from projects.actors import Actor
from projects.models import Identity, Role, Scope, Token, User
from projects.services import tokens
from protocol.errors import NotFound
from web import links
from web.forms import RoleField, RowsField, confirm, done, form_page, post_data, secret_page
from web.pages import maintainer_form, paginate, project_page, signed_in_user


class TokenForm(forms.Form):
    name = forms.CharField(help_text="Where it is used, such as laptop or nightly-training.")
    scope = forms.ChoiceField(
        choices=[(Scope.API.value, "api: reads and writes"), (Scope.READ_API.value, "read_api: only reads")],
        initial=Scope.API.value,
        widget=forms.RadioSelect,
    )
    expires_at = forms.ChoiceField(
        label="Expires",
        choices=[(7, "In 7 days"), (30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), ("", "Never")],
        initial=365,
        required=False,
    )

    def clean_expires_at(self) -> datetime | None:
        days = self.cleaned_data["expires_at"]
        return timezone.now() + timedelta(days=int(days)) if days else None


class TakeOverField(RowsField):
    """A checkbox for each project token of someone who leaves. It cleans to the ticked tokens."""

    default_error_messages = {
        "invalid_choice": "A token that you ticked has since been revoked or taken over. Check these, and send again."
    }

    def __init__(self, held: Iterable[Token], help_text: str) -> None:
        super().__init__(
            {token: self._describe(token) for token in held},
            label="Project tokens to take over",
            help_text=f"{help_text} A ticked one keeps working with the same secret, which they may still know.",
        )

    @staticmethod
    def _describe(token: Token) -> str:
        used = f"last used on {token.last_used_on:%d %b %Y}" if token.last_used_on else "never used"
        return f"{token} ({token.get_role_display().lower()} in {token.project}, {used})"


def take_over_form(request: HttpRequest, ending: list[Token]) -> forms.Form:
    """Return the form of a confirmation, which offers to keep the project tokens that would end."""
    form = forms.Form(post_data(request))
    if ending:
        form.fields["keep_tokens"] = TakeOverField(ending, "Those that you do not tick are revoked.")
    return form


def paginate_tokens(request: HttpRequest, found: QuerySet[Token]) -> Page[Token]:
    ordered = found.select_related("created_by", "taken_over_by").order_by(
        F("revoked_at").desc(nulls_first=True), "-pk"
    )
    return paginate(request, ordered)


@project_page(get=Role.MAINTAINER)
def token_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    page = paginate_tokens(request, actor.project.tokens.all())
    present = User.objects.filter(Q(is_superuser=True) | Q(pk__in=roles.people_in(actor.project)), is_active=True)
    holders = Identity.objects.filter(user__in=[token.holder for token in page if token.holder])
    context = {"tab": "tokens", "page": page, "present": set(present.values_list("pk", flat=True))}
    context["paused"] = {each.user_id for each in holders if each.is_paused}
    return render(request, "projects/tokens.html", context)


@maintainer_form
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    back = reverse("projects:tokens", args=[actor.project.path])

    def save(**fields: Any) -> HttpResponse:
        token, secret = tokens.create_project_token(actor, **fields)
        lines = links.export_lines(links.request_origin(request), actor.project, secret)
        note = "With these lines in your shell, the MLflow client and the wandb client log to this project."
        return secret_page(request, title=f"The token {token}", secret=lines, note=note, back=back)

    form = TokenForm(post_data(request))
    form.fields["role"] = RoleField(actor)
    intro = "It works in this project alone, with a role of its own, so it suits CI and shared machines."
    intro += " If you leave the project, it is revoked unless someone takes it over."
    return form_page(
        request, form, save, title="New project token", intro=intro, submit="Create token", cancel_url=back
    )


@maintainer_form
def revoke(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    back = reverse("projects:tokens", args=[actor.project.path])
    return _revoke(request, actor.project.tokens.filter(pk=pk), partial(tokens.revoke_project_token, actor), back)


@maintainer_form
def take_over(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    back = reverse("projects:tokens", args=[actor.project.path])
    if (token := actor.project.tokens.filter(pk=pk).first()) is None:
        raise NotFound("There is no such token here.")

    def save() -> HttpResponse:
        tokens.take_over_token(actor, token)
        return done(request, f"You have taken over {token}.", back)

    consequences = (
        "It keeps working until you leave the project, whoever else does.",
        "Its secret stays the same, so whoever made it may still use it. To stop that, revoke it and make a new one.",
        "Like its maker, you cannot approve the releases that it asks for.",
    )
    return confirm(
        request, save, *consequences, title=f"Take over {token}?", submit="Take over", cancel_url=back, danger=False
    )


@login_required
def new_personal(request: HttpRequest) -> HttpResponse:
    """Create a personal token. `?project=` says which project the `export` lines are for."""
    user = signed_in_user(request)
    back = reverse("projects:account")

    def save(**fields: Any) -> HttpResponse:
        token, secret = tokens.create_personal_token(user, **fields)
        note = "Set MLFLOW_TRACKING_TOKEN or WANDB_API_KEY to it. Each project's home page has the address."
        visible = selectors.visible_projects(user)
        asked = visible.filter(pk=parse_id(request.GET.get("project"))).first()
        if project := asked or roles.projects_of(user).order_by("path").first() or visible.first():
            secret = links.export_lines(links.request_origin(request), project, secret)
            note = f"These lines are for {project}. The same token works with any other project's tracking URI."
        return secret_page(request, title=f"The token {token}", secret=secret, note=note, back=back)

    intro = "It acts as you, in every project, with the role that you have there at the time."
    context: dict[str, Any] = {"title": "New personal token", "intro": intro, "cancel_url": back}
    return form_page(request, TokenForm(post_data(request)), save, submit="Create token", **context)


@login_required
def revoke_personal(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in_user(request)
    back = reverse("projects:account")
    return _revoke(request, user.tokens.filter(pk=pk), partial(tokens.revoke_personal_token, user), back)


def _revoke(
    request: HttpRequest, found: QuerySet[Token], service: Callable[[Token], object], back: str
) -> HttpResponse:
    if (token := found.first()) is None:
        raise NotFound("There is no such token here.")

    def save() -> HttpResponse:
        service(token)
        return done(request, f"Revoked {token}.", back)

    consequence = "Every script and job that uses it stops working at once."
    return confirm(request, save, consequence, title=f"Revoke {token}?", submit="Revoke", cancel_url=back)
