"""Checks groups' members and roles against the history, which has every change to either."""

from collections.abc import Iterator

from operations.verify.references import finding
from projects.models import Action, Change, Group, Project, Role, Subject, User


def histories() -> Iterator[str]:
    for group in Group.objects.order_by("pk"):
        members, roles = _replay(group)
        present = set(group.members.values_list("user", flat=True))
        for user in User.objects.filter(pk__in=present ^ members).order_by("pk"):
            now, told = ("is", "is not") if user.pk in present else ("is not", "is")
            yield finding(group, f"{user} {now} in it, but by its history {told}")
        names = {role.value: role.name.lower() for role in Role}
        held = {project: names.get(role, str(role)) for project, role in group.roles.values_list("project", "role")}
        for project in Project.objects.filter(pk__in=list(held | roles)).order_by("pk"):
            now, told = held.get(project.pk) or "none", roles.get(project.pk) or "none"
            if now != told:
                yield finding(group, f"its role in {project} is {now}, but by the history {told}")


def _replay(group: Group) -> tuple[set[int], dict[int, str | None]]:
    """Return the ids of the group's members, and its role by project, as the history tells them."""
    members: set[int] = set()
    roles: dict[int, str | None] = {}
    for entry in Change.objects.filter(subject_type=Subject.GROUP, subject_id=group.pk).order_by("pk").iterator():
        if entry.project_id:
            roles[entry.project_id] = entry.details["role"]
        elif entry.action == Action.GROUP_JOINED:
            members.add(entry.details["user"])
        elif entry.action == Action.GROUP_LEFT:
            members.discard(entry.details["user"])
    return members, roles
