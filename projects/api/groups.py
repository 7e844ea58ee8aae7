"""GitLab's routes for groups and their members. A group here is a set of people, and holds no projects."""

from typing import Literal

from django.db.models import QuerySet
from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from database.patterns import contains
from database.transactions import write_transaction
from projects import selectors
from projects.api.members import named_user
from projects.api.shapes import AddMember, ListMembers, find_user, name_contains, render_group, render_member
from projects.models import Group, Role, User
from projects.services import groups, provider_groups
from protocol.errors import Conflict, invalid_value
from protocol.messages import Reply
from web.api.numbered_pages import PageQuery, SearchText, paginated_response
from web.api.responses import json_response
from web.api.server import Caller, ServerAPIView


class ListGroups(PageQuery):
    order_by: Literal["name", "path", "id"] = "name"
    search: SearchText = ""


class CreateGroup(Struct):
    name: str
    description: str = ""
    parent_id: int | None = None
    provider_group: str = ""


class UpdateGroup(Struct):
    name: str | None = None
    description: str | None = None
    provider_group: str | None = None


class GroupView(ServerAPIView):
    def group(self) -> Group:
        return selectors.get_group(self.kwargs["group"])

    def people(self) -> QuerySet[User]:
        return User.objects.filter(group_memberships__group=self.group())


class GroupList(GroupView):
    roles = {"GET": Caller.PERSON, "POST": Caller.SUPERUSER}

    def get(self, request: Request) -> HttpResponse:
        query = self.parse(ListGroups)
        found = Group.objects.filter(contains("name", query.search))
        return paginated_response(request, found, "pk" if query.order_by == "id" else "name", query, render_group)

    def post(self, request: Request) -> HttpResponse:
        given = self.parse(CreateGroup)
        if given.parent_id is not None:
            raise invalid_value("parent_id", given.parent_id, "Groups are not nested here.")
        with write_transaction():
            made = groups.create_group(self.user, given.name, given.description)
            made = provider_groups.set_provider_group(self.user, made, given.provider_group)
        return json_response(render_group(made), 201)


class GroupDetail(GroupView):
    roles = {"GET": Caller.PERSON, "PUT": Caller.SUPERUSER, "DELETE": Caller.SUPERUSER}

    def get(self, request: Request, group: str) -> HttpResponse:
        found = self.group()
        shared = [
            {"id": held.project_id, "path_with_namespace": held.project.path, "group_access_level": held.role}
            for held in selectors.visible_group_roles(self.user, found)
        ]
        return json_response(render_group(found) | {"shared_projects": shared})

    def put(self, request: Request, group: str) -> HttpResponse:
        given = self.parse(UpdateGroup)
        with write_transaction():
            saved = groups.update_group(self.user, self.group(), name=given.name, description=given.description)
            if given.provider_group is not None:
                saved = provider_groups.set_provider_group(self.user, saved, given.provider_group)
        return json_response(render_group(saved))

    def delete(self, request: Request, group: str) -> HttpResponse:
        groups.delete_group(self.user, self.group())
        return json_response({"message": "202 Accepted"}, 202)


class GroupMemberList(GroupView):
    roles = {"GET": Caller.PERSON, "POST": Caller.SUPERUSER}

    def get(self, request: Request, group: str) -> HttpResponse:
        query = self.parse(ListMembers)
        return paginated_response(
            request, self.people().filter(name_contains(query.query)), "pk", query, _render_member
        )

    def post(self, request: Request, group: str) -> HttpResponse:
        given = self.parse(AddMember)
        # In GitLab a lower level caps the roles that the group gives. To ignore one would give more than was asked.
        if given.access_level != Role.OWNER:
            reason = "Every member has the whole of a group's roles, which GitLab calls 50."
            raise invalid_value("access_level", int(given.access_level), reason)
        user = named_user(given)
        if not groups.add_members(self.user, self.group(), [user]):
            raise Conflict(f"{user} is in this group already.")
        return json_response(_render_member(user), 201)


class GroupMemberDetail(GroupView):
    roles = {"GET": Caller.PERSON, "DELETE": Caller.SUPERUSER}

    def get(self, request: Request, group: str, user_id: str) -> HttpResponse:
        return json_response(_render_member(find_user(self.people(), user_id, "Member")))

    def delete(self, request: Request, group: str, user_id: str) -> HttpResponse:
        groups.remove_members(self.user, self.group(), [find_user(self.people(), user_id, "Member")])
        return HttpResponse(status=204)


def _render_member(user: User) -> Reply:
    return render_member(user, Role.OWNER)
