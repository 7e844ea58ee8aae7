"""Who belongs to a project. Nobody grants or takes away a role above their own."""

from collections.abc import Collection

from database.transactions import write_transaction
from projects import roles
from projects.actors import Actor
from projects.models import Action, Member, Role, Subject, Token, User
from projects.services import departures, history, locks
from protocol.errors import Conflict, InvalidParameter, NotFound


@write_transaction()
def add_member(actor: Actor, user: User, role: Role) -> Member:
    """Add someone who is not a member yet."""
    actor.require(Role.MAINTAINER)
    if _lock_member(actor, user):
        raise Conflict(f"{user} is a member already. Change their role instead.").about("username")
    if not user.is_active:
        raise InvalidParameter(f"The account of {user} is deactivated.").about("username")
    return set_member(actor, user, role)


@write_transaction()
def change_member(actor: Actor, user: User, role: Role) -> Member:
    """Change the role of someone who is a member."""
    actor.require(Role.MAINTAINER)
    if not _lock_member(actor, user):
        raise NotFound("This project has no such member.")
    return set_member(actor, user, role)


@write_transaction()
def set_member(actor: Actor, user: User, role: Role) -> Member:
    """Add the user to the project, or change their role. A lower one ends the tokens and invitations above it."""
    actor.require(max(Role.MAINTAINER, role))
    previous = _lock_member(actor, user)
    check_owners(actor, user, role)
    highest = roles.role_of(user, actor.project)
    member, _ = Member.objects.update_or_create(project=actor.project, user=user, defaults={"role": role})
    record_role(actor, user, role, previous)
    departures.follow_role(actor, user, roles.role_of(user, actor.project), highest)
    return member


@write_transaction()
def remove_member(actor: Actor, user: User, *, keep_tokens: Collection[Token] = ()) -> None:
    """Remove the user from the project, with their project tokens and invitations. The actor takes over `keep_tokens`.

    Anyone but the last active owner may leave. They keep the role that a group gives them, and what it covers.
    """
    if user.pk == actor.user_id and keep_tokens:
        raise InvalidParameter("Only someone who stays can take over a token.")
    if user.pk != actor.user_id:
        actor.require(Role.MAINTAINER)
    previous = _lock_member(actor, user)
    check_owners(actor, user, None)
    Member.objects.filter(project=actor.project, user=user).delete()
    record_role(actor, user, None, previous)
    departures.end_access(actor, user, roles.role_of(user, actor.project), keep_tokens)


def check_owners(actor: Actor, user: User, role: Role | None) -> None:
    """Refuse to give an owner this role, or none, unless an owner asks and another one stays.

    A group does not count as another owner, since it can be emptied without asking the project.
    """
    project = actor.project
    owners = dict(project.members.filter(role=Role.OWNER).values_list("user", "user__is_active"))
    if user.pk not in owners or role == Role.OWNER:
        return
    actor.require(Role.OWNER)
    is_active = owners.pop(user.pk)
    if not owners or (is_active and not any(owners.values())):
        which = "only active" if owners else "only"
        aside = " A group does not count." if project.group_roles.filter(role=Role.OWNER).exists() else ""
        raise InvalidParameter(f"{user} is the {which} owner of {project}. Make someone else an owner first.{aside}")


def record_role(actor: Actor, user: User, role: Role | None, previous: Role | None) -> None:
    """Add a change of role to the history. None stands for not being a member."""
    if role != previous:
        action = Action.MEMBER_CHANGED if role and previous else Action.MEMBER_ADDED if role else Action.MEMBER_REMOVED
        history.record(actor, action, Subject.MEMBER, user.pk, user.username, **history.role_details(role, previous))


def _lock_member(actor: Actor, user: User) -> Role | None:
    """Lock the project, so that two owners cannot remove each other at once, and return the user's own role in it."""
    actor.require_person("change members")
    member = locks.lock_project(actor.project).members.filter(user=user).first()
    return Role(member.role) if member else None
