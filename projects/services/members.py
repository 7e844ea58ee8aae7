"""Who belongs to a project. Nobody grants or takes away a role above their own."""

from collections.abc import Collection

from database.transactions import locked, write_transaction
from projects import roles
from projects.actors import Actor
from projects.models import Action, Member, Project, Role, Subject, Token, User
from projects.services import departures, history
from protocol.errors import Conflict, InvalidParameter, NotFound


@write_transaction()
def add_member(actor: Actor, user: User, role: Role) -> Member:
    """Add someone who is not a member yet."""
    if _is_member(actor, user):
        raise Conflict(f"{user} is a member already. Change their role instead.").about("username")
    if not user.is_active:
        raise InvalidParameter(f"The account of {user} is deactivated.").about("username")
    return set_member(actor, user, role)


@write_transaction()
def change_member(actor: Actor, user: User, role: Role) -> Member:
    """Change the role of someone who is a member."""
    if not _is_member(actor, user):
        raise NotFound("This project has no such member.")
    return set_member(actor, user, role)


@write_transaction()
def set_member(actor: Actor, user: User, role: Role) -> Member:
    """Add the user to the project, or change their role. A lower one ends the tokens and invitations above it."""
    actor.require(max(Role.MAINTAINER, role))
    previous = _check_change(actor, user, role)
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
    previous = _check_change(actor, user, None)
    Member.objects.filter(project=actor.project, user=user).delete()
    record_role(actor, user, None, previous)
    departures.end_access(actor, user, roles.role_of(user, actor.project), keep_tokens)


def record_role(actor: Actor, user: User, role: Role | None, previous: Role | None) -> None:
    """Add a change of role to the history. None stands for not being a member."""
    if role != previous:
        action = Action.MEMBER_CHANGED if role and previous else Action.MEMBER_ADDED if role else Action.MEMBER_REMOVED
        history.record(actor, action, Subject.MEMBER, user.pk, user.username, **history.role_details(role, previous))


def _is_member(actor: Actor, user: User) -> bool:
    """Lock the project for a maintainer, and say whether the user has a role of their own in it."""
    actor.require(Role.MAINTAINER)
    return _lock_project(actor).members.filter(user=user).exists()


def _lock_project(actor: Actor) -> Project:
    actor.require_person("change members")
    if project := locked(Project.objects.filter(pk=actor.project.pk)).first():
        return project
    raise NotFound("The project has been removed.")


def _check_change(actor: Actor, user: User, role: Role | None) -> Role | None:
    """Refuse a change that the owners' rules forbid, and return the user's own role as it is now.

    A group does not count as another owner, since it can be emptied without asking the project.
    """
    # The lock keeps two owners from removing each other at once.
    project = _lock_project(actor)
    owners = dict(project.members.filter(role=Role.OWNER).values_list("user", "user__is_active"))
    if user.pk in owners and role != Role.OWNER:
        actor.require(Role.OWNER)
        is_active = owners.pop(user.pk)
        if not owners or (is_active and not any(owners.values())):
            which = "only active" if owners else "only"
            aside = " A group does not count." if project.group_roles.filter(role=Role.OWNER).exists() else ""
            raise InvalidParameter(
                f"{user} is the {which} owner of {project}. Make someone else an owner first.{aside}"
            )
    return next(map(Role, project.members.filter(user=user).values_list("role", flat=True)), None)
