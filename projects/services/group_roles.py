"""The roles that a project gives to groups. As with members, nobody grants or takes away one above their own."""

from collections.abc import Collection

from database.transactions import write_transaction
from projects import roles
from projects.actors import Actor
from projects.models import Action, Group, GroupRole, Role, Subject, Token, User
from projects.services import departures, history, locks
from projects.services.projects import get_for_update
from protocol.errors import Conflict, InvalidParameter, NotFound


@write_transaction()
def add_role(actor: Actor, group: Group, role: Role) -> GroupRole:
    """Give everyone in the group this role in the project."""
    if _lock(actor, group, role):
        raise Conflict(f"The group {group} has a role here already. Change that one.").about("group")
    return set_role(actor, group, role)


@write_transaction()
def change_role(actor: Actor, group: Group, role: Role) -> GroupRole:
    """Change a role that the group has."""
    if not _lock(actor, group, role):
        raise _no_role(group)
    return set_role(actor, group, role)


@write_transaction()
def set_role(actor: Actor, group: Group, role: Role) -> GroupRole:
    """Give the group a role, or change it. A lower one ends the tokens and invitations that needed the old."""
    previous = _lock(actor, group, role)
    if role != previous:
        _record(actor, Action.GROUP_ROLE_CHANGED if previous else Action.GROUP_ROLE_ADDED, group, role, previous)
    with departures.changing_roles(actor, group, _people(group)):
        return GroupRole.objects.update_or_create(project=actor.project, group=group, defaults={"role": role})[0]


@write_transaction()
def remove_role(actor: Actor, group: Group, *, keep_tokens: Collection[Token] = ()) -> None:
    """Take away the group's role, and end what its members had through it. The actor takes over `keep_tokens`."""
    if not (previous := _lock(actor, group, Role.GUEST)):
        raise _no_role(group)
    is_superuser = User.objects.filter(pk=actor.user_id or 0, is_superuser=True).exists()
    left = roles.roles_in(actor.project, without=group).get(actor.user_id or 0, 0)
    if not is_superuser and any((token.role or 0) > left for token in keep_tokens):
        raise InvalidParameter("Only someone who stays can take over a token.")
    _record(actor, Action.GROUP_ROLE_REMOVED, group, None, previous)
    with departures.changing_roles(actor, group, _people(group), keep_tokens=keep_tokens):
        group.roles.filter(project=actor.project).delete()


def _lock(actor: Actor, group: Group, role: Role) -> Role | None:
    """Lock the group and the project, and return the group's role. The actor needs that one, and `role`."""
    actor.require(max(Role.MAINTAINER, role))
    actor.require_person("change a group's role")
    locks.lock_group(group)
    held = get_for_update(actor).group_roles.filter(group=group).first()
    if held is None:
        return None
    actor.require(Role(held.role))
    return Role(held.role)


def _people(group: Group) -> list[User]:
    return list(User.objects.filter(group_memberships__group=group).order_by("pk"))


def _record(actor: Actor, action: Action, group: Group, role: Role | None, previous: Role | None) -> None:
    history.record(actor, action, Subject.GROUP, group.pk, group.name, **history.role_details(role, previous))


def _no_role(group: Group) -> NotFound:
    return NotFound(f"The group {group} has no role in this project.")
