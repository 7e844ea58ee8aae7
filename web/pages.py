"""The base of every page in a project: who is looking, and whether they may.

@project_page(Feature.TRACKING, post=Role.DEVELOPER)
def experiment(request: HttpRequest, actor: Actor, number: int) -> HttpResponse: ...

Its route starts with `<project:project>`. A Refusal that the view lets through becomes an error page.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Page, Paginator
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import register_converter
from django.urls.converters import StringConverter
from django.utils.http import url_has_allowed_host_and_scheme

from projects import selectors
from projects.actors import Actor, require_superuser
from projects.models import Feature, Project, Role, User
from protocol import limits
from protocol.errors import NotFound
from web.errors import error_page

View = Callable[..., HttpResponseBase]

PAGE_SIZE = 50


class ProjectPathConverter(StringConverter):
    """Matches a project's path in a route. No name in a path starts with a dash, so `/-/` ends it."""

    regex = rf"(?!(?:{Project.RESERVED_ROOTS})(?:/|$))\w[\w.-]*(?:/\w[\w.-]*)*"


register_converter(ProjectPathConverter, "project")


def project_page(*features: Feature, get: Role | None = Role.GUEST, post: Role | None = None) -> Callable[[View], View]:
    """Make a decorator that finds the project, checks features and role, and passes the view an Actor.

    `get` and `post` are the roles that these methods need. With None, the method is refused.
    """
    roles = {method: role for method, role in (("GET", get), ("HEAD", get), ("POST", post)) if role}

    def decorate(view: View) -> View:
        @wraps(view)
        def page(request: HttpRequest, project: str, **arguments: Any) -> HttpResponseBase:
            try:
                actor = selectors.actor_for_user(request.user, selectors.get_project(project))
            except NotFound:
                # The same answer for a private project as for none.
                if request.user.is_authenticated:
                    raise NotFound("There is no such project, or you are not a member of it.") from None
                return redirect_to_login(request.get_full_path())
            request.actor = actor  # type: ignore[attr-defined]
            for feature in features:
                if feature in actor.disabled_features:
                    raise NotFound(f"{feature.label} is switched off for this project.")
            if (role := roles.get(str(request.method))) is None:
                response = error_page(request, 405, f"This address takes only {', '.join(roles)}.")
                response["Allow"] = ", ".join(roles)
                return response
            if not actor.can(role) and not request.user.is_authenticated:
                return redirect_to_login(request.get_full_path())
            actor.require(role)
            return view(request, actor, **arguments)

        return page

    return decorate


maintainer_form = project_page(get=Role.MAINTAINER, post=Role.MAINTAINER)


def superuser_page(view: View) -> View:
    """Keep a page outside any project to superusers, and pass the view the one who is looking."""

    @wraps(view)
    def page(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        require_superuser(user := signed_in_user(request))
        return view(request, user, **arguments)

    return login_required(page)


def project_context(request: HttpRequest) -> dict[str, Any]:
    """Add the project, the actor and their rights to the context of every template of a project's page."""
    actor: Actor | None = getattr(request, "actor", None)
    if actor is None:
        return {}
    return {
        "actor": actor,
        "project": actor.project,
        "can_write": actor.can(Role.DEVELOPER),
        "can_manage": actor.can(Role.MAINTAINER),
        "has_tracking": Feature.TRACKING not in actor.disabled_features,
        "has_registry": Feature.REGISTRY not in actor.disabled_features,
    }


def signed_in_user(request: HttpRequest) -> User:
    """Return the user of a view that only signed-in people reach."""
    return cast(User, request.user)


def search_text(request: HttpRequest) -> str:
    """Return what was typed into the page's search box."""
    return request.GET.get("q", "").strip()[: limits.NAME]


class PartCountPaginator(Paginator):  # type: ignore[type-arg]
    """Counts a queryset only up to a limit and one more, since counting a million rows takes longer than a page may."""

    def __init__(self, rows: Any, size: int, limit: int) -> None:
        super().__init__(rows, size)
        self.limit = limit
        self.count = rows.order_by().values("pk")[: limit + 1].count()
        self.has_more = self.count > limit


def paginate(
    request: HttpRequest, rows: Any, parameter: str = "page", size: int = PAGE_SIZE, count_up_to: int | None = None
) -> Page[Any]:
    """Return the page of a queryset or a list that the query string asks for.

    With `count_up_to`, rows are counted that far, or to the end of the next page if that is further.
    """
    asked = request.GET.get(parameter, "")
    if count_up_to is None:
        return Paginator(rows, size).get_page(asked)
    number = int(asked) if asked.isdecimal() and len(asked) < 10 else 1
    return PartCountPaginator(rows, size, max(count_up_to, (number + 1) * size)).get_page(number)


def next_url(request: HttpRequest, default: str) -> str:
    """Return where the form's `next` leads if that is a page of this site, or else `default`."""
    url = request.POST.get("next") or request.GET.get("next", "")
    return url if url.startswith("/") and url_has_allowed_host_and_scheme(url, None) else default
