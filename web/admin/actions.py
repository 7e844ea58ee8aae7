"""Turns a call of a service into an action of the admin."""

from collections.abc import Callable
from typing import Any, cast

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from projects.actors import Actor
from projects.models import Project, Role, User
from protocol.errors import Refusal

MAX_SELECTED = 500
MAX_NAMED = 10

Action = Callable[[Any, HttpRequest, QuerySet[Any]], HttpResponse | None]


def superuser(request: HttpRequest) -> User:
    return cast(User, request.user)


def actor_in(request: HttpRequest, project: Project) -> Actor:
    """Return the superuser as the project's owner, who looks after its rows even while a feature is off."""
    return Actor(project, Role.OWNER, request.user.get_username(), user_id=request.user.pk)


def service_action(
    name: str, label: str, call: Callable[[HttpRequest, Any], object], *, done: str, warning: str = ""
) -> Action:
    """Make an action that calls a service for each selected row, and asks first if there is a `warning`.

    A refusal stops that row alone.
    """

    @admin.action(description=label)
    def action(model_admin: Any, request: HttpRequest, selected: QuerySet[Any]) -> HttpResponse | None:
        rows = list(selected[: MAX_SELECTED + 1])
        if len(rows) > MAX_SELECTED:
            messages.error(request, f"Select at most {MAX_SELECTED} at a time. Nothing was changed.")
            return None
        if warning and "confirmed" not in request.POST:
            return confirmation_page(model_admin, request, rows, title=label, warning=warning)
        refusals = []
        for row in rows:
            try:
                call(request, row)
            except Refusal as refusal:
                refusals.append(str(refusal))
            else:
                model_admin.log_change(request, row, f"{done}.")
        if len(refusals) < len(rows):
            messages.success(request, f"{done}: {len(rows) - len(refusals)} of {len(rows)}.")
        for reason in refusals[:MAX_NAMED]:
            messages.error(request, reason)
        if len(refusals) > MAX_NAMED:
            messages.error(request, f"{len(refusals) - MAX_NAMED} more were refused.")
        return None

    action.__name__ = name
    return action


def confirmation_page(model_admin: Any, request: HttpRequest, rows: list[Any], **context: Any) -> HttpResponse:
    """Ask before an action. It names the selected rows only: a tree of all that they hold could have millions."""
    context |= {"rows": rows, "opts": model_admin.opts, "action": request.POST["action"]}
    return TemplateResponse(
        request, "admin/confirm_action.html", model_admin.admin_site.each_context(request) | context
    )
