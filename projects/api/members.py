"""GitLab's routes for a project's members, and for the groups that it is shared with."""

from collections.abc import Mapping

from django.db.models import QuerySet
from django.http import HttpResponse
from rest_framework.request import Request

from projects import roles, selectors
from projects.api.shapes import (
    AddMember,
    Grant,
    ListMembers,
    SetRole,
    find_user,
    name_contains,
    render_group_role,
    render_member,
)
from projects.models import Role, User
from projects.services import group_roles, members
from protocol.errors import InvalidParameter
from web.api.base import ProjectAPIView
from web.api.numbered_pages import paginated_response
from web.api.responses import json_response


class ShareProject(Grant, kw_only=True):
    group_id: int | str
    group_access: Role


def named_user(given: AddMember) -> User:
    """Return whom a request to add a member names."""
    given.check()
    if (given.user_id == "") == (given.username == ""):
        raise InvalidParameter("Give either 'user_id' or 'username'.")
    return selectors.get_user(given.username) if given.username else find_user(User.objects.all(), given.user_id)


class MemberView(ProjectAPIView):
    """Reads the project's own members, or `with_groups` everyone who holds a role in it."""

    roles = {"GET": Role.MAINTAINER}
    with_groups = False

    def people(self) -> tuple[QuerySet[User], Mapping[int, int]]:
        """Return the people, and their roles by id."""
        project = self.actor.project
        held = dict(roles.roles_in(project) if self.with_groups else project.members.values_list("user", "role"))
        return User.objects.filter(pk__in=list(held)), held

    def get(self, request: Request, project: str, user_id: str = "") -> HttpResponse:
        people, held = self.people()
        if user_id:
            user = find_user(people, user_id, "Member")
            return json_response(render_member(user, held[user.pk]))
        query = self.parse(ListMembers)
        found = people.filter(name_contains(query.query))
        return paginated_response(request, found, "pk", query, lambda user: render_member(user, held[user.pk]))


class AllMembers(MemberView):
    with_groups = True


class MemberList(MemberView):
    roles = {"GET": Role.MAINTAINER, "POST": Role.MAINTAINER}

    def post(self, request: Request, project: str) -> HttpResponse:
        given = self.parse(AddMember)
        member = members.add_member(self.actor, named_user(given), given.access_level)
        return json_response(render_member(member.user, member.role), 201)


class MemberDetail(MemberView):
    roles = {"GET": Role.MAINTAINER, "PUT": Role.MAINTAINER, "DELETE": Role.MAINTAINER}

    def put(self, request: Request, project: str, user_id: str) -> HttpResponse:
        given = self.parse(SetRole)
        given.check()
        member = members.change_member(self.actor, find_user(User.objects.all(), user_id, "Member"), given.access_level)
        return json_response(render_member(member.user, member.role))

    def delete(self, request: Request, project: str, user_id: str) -> HttpResponse:
        members.remove_member(self.actor, find_user(self.people()[0], user_id, "Member"))
        return HttpResponse(status=204)


class Share(ProjectAPIView):
    roles = {"POST": Role.MAINTAINER}

    def post(self, request: Request, project: str) -> HttpResponse:
        given = self.parse(ShareProject)
        given.check()
        held = group_roles.add_role(self.actor, selectors.get_group(given.group_id), given.group_access)
        link = {"id": held.pk, "project_id": held.project_id, "group_access": int(held.role)}
        return json_response(render_group_role(held) | link, 201)


class Unshare(ProjectAPIView):
    roles = {"DELETE": Role.MAINTAINER}

    def delete(self, request: Request, project: str, group_id: str) -> HttpResponse:
        group_roles.remove_role(self.actor, selectors.get_group(group_id))
        return HttpResponse(status=204)
