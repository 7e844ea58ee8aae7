"""Who belongs to a project. Nobody grants or takes away a role above their own."""

from database.transactions import locked, write_transaction
from projects.actors import Actor
from projects.models import Member, Project, Role, User
from protocol.errors import InvalidParameter


@write_transaction()
def set_member(actor: Actor, user: User, role: Role) -> Member:
    actor.require(max(Role.MAINTAINER, role))
    _check_change(actor, user, role)
    return Member.objects.update_or_create(project=actor.project, user=user, defaults={"role": role})[0]


@write_transaction()
def remove_member(actor: Actor, user: User) -> None:
    """Anyone may leave."""
    if user.pk != actor.user_id:
        actor.require(Role.MAINTAINER)
    _check_change(actor, user, None)
    Member.objects.filter(project=actor.project, user=user).delete()


def _check_change(actor: Actor, user: User, role: Role | None) -> None:
    # The lock keeps two owners from removing each other at once.
    project = locked(Project.objects.all()).get(pk=actor.project.pk)
    owners = set(project.members.filter(role=Role.OWNER).values_list("user", flat=True))
    if user.pk in owners and role != Role.OWNER:
        actor.require(Role.OWNER)
        if len(owners) == 1:
            raise InvalidParameter(f"{user} is the only owner of {project}. Make someone else an owner first.")
