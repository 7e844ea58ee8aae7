"""The admin of tokens and invitations. It shows no digest, and a secret only as it is made."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from projects.models import (
    Invitation,
    Role,
    Token,
)
from projects.services import (
    invitations,
    tokens,
)
from web import links
from web.admin import ProjectFilter, ReadOnlyAdmin, ServiceAdmin, actor_in, service_action
from web.pages import signed_in_user


def _revoke(request: HttpRequest, token: Token) -> None:
    if token.project:
        tokens.revoke_project_token(actor_in(request, token.project), token)
    else:
        tokens.revoke_personal_token(signed_in_user(request), token)


@admin.display(boolean=True)
def active(row: Token | Invitation) -> bool:
    return row.is_active


@admin.register(Token)
class TokenAdmin(ServiceAdmin):
    list_display = ["name", "user", "project", "role", "scope", active, "expires_at", "last_used_on"]
    list_filter = [ProjectFilter, "scope", "role", ("revoked_at", admin.EmptyFieldListFilter)]
    search_fields = ["name", "user__username", "project__path"]
    autocomplete_fields = ["project", "user"]
    exclude = ["created_by", "taken_over_by", "revoked_at"]
    readonly_fields = ["created_by", "taken_over_by", "created_at", "revoked_at", "last_used_on"]
    actions = [
        service_action(
            "revoke", "Revoke", _revoke, done="Revoked", warning="Whatever uses these tokens stops working at once."
        )
    ]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        kwargs["help_texts"] = {"user": "For a personal token.", "project": "For a project token, with a role."}
        return super().get_form(request, obj, change, **kwargs)

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        options: dict[str, Any] = {"name": obj.name, "scope": obj.scope, "expires_at": obj.expires_at}
        if obj.project and obj.role:
            token, secret = tokens.create_project_token(actor_in(request, obj.project), role=Role(obj.role), **options)
            secret = links.export_lines(links.request_origin(request), obj.project, secret)
        else:
            token, secret = tokens.create_personal_token(
                form.cleaned_data["user"], by=signed_in_user(request), **options
            )
        obj.pk, request.META["shortlist.secret"] = token.pk, secret

    def response_add(self, request: HttpRequest, obj: Token, post_url_continue: Any = None) -> HttpResponse:
        """Show the secret on a page, since a message would put it into a cookie."""
        context = {"title": f"The token {obj}", "opts": self.opts, "secret": request.META.pop("shortlist.secret")}
        return TemplateResponse(request, "admin/new_token.html", self.admin_site.each_context(request) | context)


@admin.register(Invitation)
class InvitationAdmin(ReadOnlyAdmin):
    list_display = ["name", "project", "role", active, "created_by", "expires_at", "accepted_by"]
    list_filter = [ProjectFilter, "role", ("accepted_at", admin.EmptyFieldListFilter)]
    search_fields = ["name", "project__path", "created_by__username"]
    actions = [
        service_action(
            "revoke",
            "Revoke",
            lambda request, row: invitations.revoke_invitation(actor_in(request, row.project), row),
            done="Revoked",
        )
    ]
