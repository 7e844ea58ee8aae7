"""GitLab's routes for projects. python-gitlab fetches one before anything else."""

from collections.abc import Collection
from typing import Literal

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from database.patterns import contains
from database.transactions import write_transaction
from operations.projects import create_project, remove_project
from projects import roles, selectors
from projects.api.shapes import render_group_role
from projects.models import Feature, Project, Role, Visibility
from projects.services.features import set_project_feature
from projects.services.projects import get_for_update, update_project
from protocol.errors import InvalidParameter, invalid_value, missing_value
from protocol.messages import Reply
from web import links
from web.api.base import ProjectAPIView
from web.api.numbered_pages import PageQuery, SearchText, paginated_response
from web.api.responses import json_response
from web.api.server import Caller, ServerAPIView

AccessLevel = Literal["enabled", "disabled"]

_SWITCHES = {Feature.TRACKING: "model_experiments_access_level", Feature.REGISTRY: "model_registry_access_level"}
_ORDERS = {"id": "pk", "name": "path", "path": "path", "created_at": "created_at"}


class ListProjects(PageQuery):
    sort: Literal["asc", "desc"] = "desc"
    order_by: Literal["id", "name", "path", "created_at"] = "created_at"
    search: SearchText = ""
    visibility: Visibility | None = None
    membership: bool = False
    owned: bool = False
    min_access_level: Role | None = None


class CreateProject(Struct):
    path: str = ""
    name: str = ""
    description: str = ""
    visibility: str = Visibility.PRIVATE.value
    namespace_id: int | None = None


class UpdateProject(Struct):
    path: str | None = None
    name: str | None = None
    description: str | None = None
    visibility: Visibility | None = None
    model_experiments_access_level: AccessLevel | None = None
    model_registry_access_level: AccessLevel | None = None


class RemoveProject(Struct):
    full_path: str = ""


class ProjectList(ServerAPIView):
    roles = {"GET": Caller.ANY_TOKEN, "POST": Caller.PERSON}

    def get(self, request: Request) -> HttpResponse:
        query = self.parse(ListProjects)
        found = self._readable().filter(contains("path", query.search) | contains("description", query.search))
        if query.visibility:
            found = found.filter(visibility=query.visibility)
        if least := max(Role.OWNER * query.owned, Role.GUEST * query.membership, query.min_access_level or 0):
            found = found.filter(pk__in=self._with_role(least))
        defaults = selectors.features(None)

        def render(project: Project) -> Reply:
            features = defaults | {Feature(flag.name): flag.enabled for flag in project.feature_flags.all()}
            return _render(request, project, [feature for feature, is_on in features.items() if not is_on])

        return paginated_response(
            request, found.prefetch_related("feature_flags"), _ORDERS[query.order_by], query, render
        )

    def post(self, request: Request) -> HttpResponse:
        given = self.parse(CreateProject)
        if given.namespace_id is not None:
            raise invalid_value(
                "namespace_id", given.namespace_id, "Give the whole path as 'path', such as team/vision."
            )
        if not (path := given.path or given.name):
            raise missing_value("path")
        project = create_project(path, owner=self.user, description=given.description, visibility=given.visibility)
        return json_response(_render(request, project, _disabled_features(project)), 201)

    def _readable(self) -> QuerySet[Project]:
        if self.token.user:
            return selectors.visible_projects(self.token.user)
        return Project.objects.filter(~Q(visibility=Visibility.PRIVATE) | Q(pk=self.token.project_id))

    def _with_role(self, least: int) -> QuerySet[Project]:
        if self.token.user:
            return roles.projects_of(self.token.user, least)
        return Project.objects.filter(tokens=self.token, tokens__role__gte=least)


class ProjectDetail(ProjectAPIView):
    roles = {"GET": Role.GUEST, "PUT": Role.MAINTAINER, "DELETE": Role.OWNER}

    def get(self, request: Request, project: str) -> HttpResponse:
        return self._describe(Project.objects.get(pk=self.actor.project.pk), self.actor.disabled_features)

    def put(self, request: Request, project: str) -> HttpResponse:
        given = self.parse(UpdateProject)
        with write_transaction():
            path = _new_path(get_for_update(self.actor), given)
            visibility = given.visibility and given.visibility.value
            saved = update_project(self.actor, path=path, description=given.description, visibility=visibility)
            for feature, field in _SWITCHES.items():
                if level := getattr(given, field):
                    set_project_feature(self.actor, feature, enabled=level == "enabled")
        return self._describe(saved, _disabled_features(saved))

    def delete(self, request: Request, project: str) -> HttpResponse:
        # GitLab keeps a deleted project for some days, so a script that was written for it expects a way back.
        if not (full_path := self.parse(RemoveProject).full_path):
            raise InvalidParameter("This removes the project for good. To confirm, give its path as 'full_path'.")
        remove_project(self.actor, confirmation=full_path)
        return json_response({"message": "202 Accepted"}, 202)

    def _describe(self, project: Project, disabled: Collection[Feature]) -> HttpResponse:
        described = _render(self.request, project, disabled)
        if self.actor.can(Role.MAINTAINER):
            shared = project.group_roles.select_related("group").order_by("group__name")
            described["shared_with_groups"] = [render_group_role(held) for held in shared]
        return json_response(described)


def _new_path(project: Project, given: UpdateProject) -> str | None:
    """Return the whole path that was asked for. To GitLab, `path` is the last part alone."""
    if given.path is None:
        if given.name not in (None, project.name):
            raise invalid_value("name", given.name, "A project's name is the end of its path. Change 'path'.")
        return None
    if not given.path.strip():
        raise missing_value("path")
    return given.path if "/" in given.path else project.path.removesuffix(project.name) + given.path


def _disabled_features(project: Project) -> list[Feature]:
    return [feature for feature, is_on in selectors.features(project).items() if not is_on]


def _render(request: Request, project: Project, disabled: Collection[Feature]) -> Reply:
    return {
        "id": project.pk,
        "name": project.name,
        "path": project.name,
        "path_with_namespace": project.path,
        "name_with_namespace": project.path.replace("/", " / "),
        "description": project.description,
        "visibility": project.visibility,
        "created_at": project.created_at,
        "web_url": f"{links.site_url(links.request_origin(request._request))}/{project.path}",
        "packages_enabled": True,
        **{field: "disabled" if feature in disabled else "enabled" for feature, field in _SWITCHES.items()},
    }
