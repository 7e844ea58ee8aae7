"""The admin of people, groups, members, tokens, invitations, flags and the history. It shows no secret or digest."""

from typing import Any

from axes.models import AccessAttempt
from axes.utils import reset
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth import models as auth_models
from django.contrib.auth.forms import UserChangeForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from projects import selectors
from projects.models import (
    Change,
    Counter,
    Feature,
    FeatureFlag,
    Group,
    GroupMember,
    GroupRole,
    Identity,
    Invitation,
    Member,
    Project,
    Role,
    Token,
    User,
)
from projects.services import (
    accounts,
    features,
    group_roles,
    groups,
    identities,
    invitations,
    members,
    provider_groups,
    tokens,
)
from projects.views.tokens import TakeOverField
from web import links
from web.admin import Action, ProjectFilter, ReadOnlyAdmin, ServiceAdmin, actor_in, admin_url, service_action
from web.pages import signed_in_user

# Rights come from roles in projects.
admin.site.unregister(auth_models.Group)


_TAKE_OVER_HELP = "Clearing Active revokes the unticked ones; clearing Superuser status, those above their own role."


class AccountForm(UserChangeForm):  # type: ignore[type-arg]
    keep_tokens = TakeOverField([], _TAKE_OVER_HELP)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["keep_tokens"] = TakeOverField(selectors.tokens_held_by(self.instance), _TAKE_OVER_HELP)
        if "is_active" in self.fields:
            self.fields["is_active"].help_text = "Clearing it ends their sessions, tokens and invitations for good."


@admin.register(User)
class UserAdmin(ReadOnlyAdmin, auth_admin.UserAdmin):  # type: ignore[type-arg]
    """People are deactivated, never deleted, so that no project loses its only owner."""

    can_add = can_change = True
    form = AccountForm
    list_display = ["username", "first_name", "last_name", "is_active", "is_superuser", "last_login"]
    list_filter = ["is_active", "is_superuser"]
    ordering = ["username"]
    filter_horizontal = ()
    readonly_fields = ["last_login", "date_joined", "invited_by", "related"]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["is_active", "is_superuser", "last_login", "date_joined", "invited_by", "related"]}),
    ]

    def view_on_site(self, obj: User) -> str:
        return reverse("operations:person", args=[obj.pk])

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        accounts.check_may_have_password(self.get_object(request, id))
        return super().user_change_password(request, id, form_url)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """Keep people from shutting themselves out, so that there is always a superuser."""
        own = ["is_active", "is_superuser"] if obj == request.user else []
        return [*super().get_readonly_fields(request, obj), *own]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        has_tokens = obj and obj != request.user and selectors.tokens_held_by(obj).exists()
        return [
            *super().get_fieldsets(request, obj),
            *([("If they leave", {"fields": ["keep_tokens"]})] * bool(has_tokens)),
        ]

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        by = signed_in_user(request)
        held = list(selectors.tokens_held_by(obj)) if change else []
        if not change:
            obj.invited_by = by
        accounts.save_account(by, obj, keep_tokens=form.cleaned_data.get("keep_tokens") or ())
        revoked = Token.objects.filter(pk__in=[token.pk for token in held]).exclude(revoked_at=None)
        if names := ", ".join(f"{token} ({token.project})" for token in revoked):
            messages.warning(request, f"Revoked the project tokens {names}.")


@admin.register(Identity)
class IdentityAdmin(ReadOnlyAdmin):
    list_display = ["login", "user", "subject", "pause", "confirmed_at", "problem"]
    list_filter = ["pause", "is_invited", "confirmed_at"]
    search_fields = ["login", "user__username", "subject__exact"]
    actions = [
        service_action(
            "unlink",
            "Unlink from the provider",
            lambda request, row: identities.unlink_account(signed_in_user(request), row.user),
            done="Unlinked",
            warning="They are signed out, and have no way in until you set a password. "
            "While sign-on is on, they leave the provider's groups. "
            "The provider no longer has a say in their tokens. Those that are paused are revoked.",
        )
    ]


@admin.register(AccessAttempt)
class FailedSignInAdmin(ReadOnlyAdmin):
    list_display = ["username", "ip_address", "failures_since_start", "attempt_time"]
    fields = ["username", "ip_address", "user_agent", "failures_since_start", "attempt_time"]
    list_filter = ["attempt_time"]
    search_fields = ["username", "ip_address"]
    actions = [
        service_action(
            "unlock",
            "Let them try again",
            lambda request, attempt: reset(ip=attempt.ip_address, username=attempt.username),
            done="Unlocked",
        )
    ]


def _revokes(ending: list[Token]) -> str:
    return f"Revokes {', '.join(map(str, ending))}." if ending else ""


def _tokens_of(member: Member) -> str:
    return _revokes(selectors.tokens_relying_on_own_role(member.user, member.project))


@admin.register(Member)
class MemberAdmin(ServiceAdmin):
    can_change = True
    list_display = ["id", "user", "project", "role", "created_at"]
    list_filter = [ProjectFilter, "role"]
    search_fields = ["user__username", "project__path"]
    autocomplete_fields = ["project", "user"]
    readonly_fields = ["project", "user", "created_at"]
    actions = [
        service_action(
            "remove",
            "Remove from the project",
            lambda request, member: members.remove_member(actor_in(request, member.project), member.user),
            done="Removed",
            warning="They lose their role at once, in the pages and with their personal tokens. Their invitations end, "
            "and their project tokens are revoked, unless someone first takes them over in the project's settings.",
            note=_tokens_of,
        )
    ]

    def save_model(self, request: HttpRequest, obj: Member, form: Any, change: bool) -> None:
        obj.pk = members.set_member(actor_in(request, obj.project), obj.user, Role(obj.role)).pk


_LOSS_OF_ROLES = (
    "The roles that this gave end at once, with the invitations and project tokens that needed them. "
    "To keep a token, first take it over in its project's settings."
)


@admin.register(Group)
class GroupAdmin(ServiceAdmin):
    can_change = True
    list_display = ["name", "description", "provider_group", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["name"]
    readonly_fields = ["created_at", "related"]
    actions = [
        service_action(
            "delete",
            "Delete",
            lambda request, group: groups.delete_group(signed_in_user(request), group),
            done="Deleted",
            warning=_LOSS_OF_ROLES,
            note=lambda group: _revokes(selectors.tokens_relying_on(group)),
        )
    ]

    def view_on_site(self, obj: Group) -> str:
        return reverse("projects:group", args=[obj.pk])

    def save_model(self, request: HttpRequest, obj: Group, form: Any, change: bool) -> None:
        if change:
            groups.update_group(signed_in_user(request), obj, name=obj.name, description=obj.description)
        else:
            obj.pk = groups.create_group(signed_in_user(request), obj.name, obj.description).pk
        provider_groups.set_provider_group(signed_in_user(request), obj, obj.provider_group)


@admin.register(GroupMember)
class GroupMemberAdmin(ServiceAdmin):
    list_display = ["id", "user", "group", "is_from_provider", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["user__username", "group__name"]
    autocomplete_fields = ["group", "user"]
    actions = [
        service_action(
            "remove",
            "Remove from the group",
            lambda request, row: groups.remove_members(signed_in_user(request), row.group, [row.user]),
            done="Removed",
            warning=_LOSS_OF_ROLES,
            note=lambda row: _revokes(selectors.tokens_relying_on(row.group, user=row.user)),
        )
    ]

    def save_model(self, request: HttpRequest, obj: GroupMember, form: Any, change: bool) -> None:
        groups.add_members(signed_in_user(request), obj.group, [obj.user])
        obj.pk = obj.group.members.get(user=obj.user).pk


@admin.register(GroupRole)
class GroupRoleAdmin(ServiceAdmin):
    can_change = True
    list_display = ["id", "group", "project", "role", "created_at"]
    list_filter = [ProjectFilter, "role"]
    search_fields = ["group__name", "project__path"]
    autocomplete_fields = ["project", "group"]
    readonly_fields = ["project", "group", "created_at"]
    actions = [
        service_action(
            "remove",
            "Remove from the project",
            lambda request, row: group_roles.remove_role(actor_in(request, row.project), row.group),
            done="Removed",
            warning=_LOSS_OF_ROLES,
            note=lambda row: _revokes(selectors.tokens_relying_on(row.group, project=row.project)),
        )
    ]

    def save_model(self, request: HttpRequest, obj: GroupRole, form: Any, change: bool) -> None:
        obj.pk = group_roles.set_role(actor_in(request, obj.project), obj.group, Role(obj.role)).pk


@admin.register(Counter)
class CounterAdmin(ReadOnlyAdmin):
    list_display = ["name", "project", "value"]
    search_fields = ["name", "project__path"]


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


def set_feature(request: HttpRequest, project: Project | None, name: str, enabled: bool) -> None:
    """Switch a feature for the project or, with None, for the whole instance."""
    if project:
        features.set_project_feature(actor_in(request, project), Feature(name), enabled=enabled)
    else:
        features.set_instance_feature(Feature(name), enabled=enabled, by=signed_in_user(request))


def _switch_flags(state: str) -> Action:
    return service_action(
        f"switch_{state}",
        f"Switch {state}",
        lambda request, flag: set_feature(request, flag.project, flag.name, state == "on"),
        done=f"Switched {state}",
    )


@admin.register(FeatureFlag)
class FeatureFlagAdmin(ServiceAdmin):
    list_display = ["name", "project", "enabled"]
    list_filter = ["name", "enabled", ProjectFilter]
    search_fields = ["name", "project__path"]
    autocomplete_fields = ["project"]
    empty_value_display = "all projects"
    actions = [_switch_flags("on"), _switch_flags("off")]

    def save_model(self, request: HttpRequest, obj: FeatureFlag, form: Any, change: bool) -> None:
        set_feature(request, obj.project, obj.name, obj.enabled)

    def response_add(self, request: HttpRequest, obj: FeatureFlag, post_url_continue: Any = None) -> HttpResponse:
        """Go back to the list: a project that agrees with the instance needs no row, so there may be none to show."""
        messages.success(request, f"{obj} is {'on' if obj.enabled else 'off'}.")
        return redirect(admin_url(FeatureFlag, "changelist"))


@admin.register(Change)
class ChangeAdmin(ReadOnlyAdmin):
    list_display = ["id", "created_ms", "project", "author", "action", "subject", "version", "key"]
    list_filter = [ProjectFilter, "subject_type", "action"]
    search_fields = ["subject", "author", "key__exact"]
    search_help_text = "Part of a name or an author, or a whole alias, stage or key."
