"""Who holds which role: the highest of their own and their groups'. `sql.find_grant` says the same for a token.

A superuser's rights, and what a project's visibility gives, are not roles that are held. `actors` adds those.
"""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from projects.models import Group, GroupRole, Member, Project, Role, User


def role_of(user: User, project: Project) -> Role | None:
    own = Member.objects.filter(project=project, user=user).values_list("project", "role")
    shared = GroupRole.objects.filter(project=project, group__members__user=user).values_list("project", "role")
    return _highest(own.union(shared, all=True)).get(project.pk)


def roles_of(user: User) -> dict[int, Role]:
    """Return the user's roles, by the project's id."""
    shared = group_roles_of(user).values_list("project", "role")
    return _highest(user.memberships.values_list("project", "role").union(shared, all=True))


def roles_in(project: Project, *, without: Group | None = None) -> dict[int, Role]:
    """Return the roles in the project by the user's id, or what they would be `without` one group."""
    shared = project.group_roles.exclude(group=without.pk if without else 0).values_list("group__members__user", "role")
    return _highest(project.members.values_list("user", "role").union(shared, all=True))


def group_roles_of(user: User) -> QuerySet[GroupRole]:
    return GroupRole.objects.filter(group__members__user=user)


def highest_group_role(user: User, project: Project) -> GroupRole | None:
    return group_roles_of(user).filter(project=project).select_related("group").order_by("-role", "pk").first()


def projects_of(user: User, at_least: int = Role.GUEST) -> QuerySet[Project]:
    """Return the projects in which the user holds this role, or a higher one."""
    own, shared = (
        rows.filter(role__gte=at_least).values("project") for rows in (user.memberships, group_roles_of(user))
    )
    return Project.objects.filter(Q(pk__in=own) | Q(pk__in=shared))


def people_in(project: Project) -> QuerySet[User]:
    """Return everyone who holds a role in the project."""
    shared = project.group_roles.values("group__members__user")
    return User.objects.filter(Q(pk__in=project.members.values("user")) | Q(pk__in=shared))


def _highest(grants: Iterable[tuple[int | None, int]]) -> dict[int, Role]:
    # An empty group gives its role to None.
    return {key: Role(role) for key, role in sorted(grants, key=lambda grant: grant[1]) if key is not None}
