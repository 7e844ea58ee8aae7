"""Locks accounts, groups and projects until the transaction ends, and returns them as they are now.

Take them in that order, or two writers could wait for each other on PostgreSQL.
"""

from django.db.models import Q

from database.transactions import locked
from projects.models import Group, Project, User
from protocol.errors import NotFound


def lock_user(user: User) -> User:
    return locked(User.objects.all()).get(pk=user.pk)


def lock_group(group: Group) -> Group:
    if found := locked(Group.objects.filter(pk=group.pk)).first():
        return found
    raise NotFound(f"The group {group} has been deleted.")


def lock_groups(*conditions: Q) -> list[Group]:
    return list(locked(Group.objects.filter(*conditions)).order_by("pk"))


def lock_project(project: Project) -> Project:
    if found := locked(Project.objects.filter(pk=project.pk)).first():
        return found
    raise NotFound("The project has been removed.")


def lock_projects(*conditions: Q) -> list[Project]:
    return list(locked(Project.objects.filter(*conditions)).order_by("pk"))
