"""Who belongs to a project. Nobody grants or takes away a role above their own."""

from collections.abc import Collection

from database.transactions import locked, write_transaction
from projects.actors import Actor
from projects.models import Action, Member, Project, Role, Subject, Token, User
from projects.services import departures, history
from protocol.errors import InvalidParameter


@write_transaction()
def set_member(actor: Actor, user: User, role: Role) -> Member:
    """Add the user to the project, or change their role. A lower one ends the tokens and invitations above it."""
    actor.require(max(Role.MAINTAINER, role))
    previous = _check_change(actor, user, role)
    member, _ = Member.objects.update_or_create(project=actor.project, user=user, defaults={"role": role})
    record_role(actor, user, role, previous)
    # A superuser is an owner whatever their role.
    if not user.is_superuser:
        if previous and role < previous:
            departures.end_access(actor, user, role)
        else:
            # Release 0.1.0 only suspended the invitations of someone who lost their role.
            departures.end_invitations_by(actor, user, previous)
    return member


@write_transaction()
def remove_member(actor: Actor, user: User, *, keep_tokens: Collection[Token] = ()) -> None:
    """Remove the user from the project, with their project tokens and invitations. The actor takes over `keep_tokens`.

    Anyone but the last active owner may leave.
    """
    if user.pk == actor.user_id and keep_tokens:
        raise InvalidParameter("Only someone who stays can take over a token.")
    if user.pk != actor.user_id:
        actor.require(Role.MAINTAINER)
    previous = _check_change(actor, user, None)
    Member.objects.filter(project=actor.project, user=user).delete()
    record_role(actor, user, None, previous)
    departures.end_access(actor, user, None, keep_tokens)


def record_role(actor: Actor, user: User, role: Role | None, previous: Role | None) -> None:
    """Add a change of role to the history. None stands for not being a member."""
    if role != previous:
        action = Action.MEMBER_CHANGED if role and previous else Action.MEMBER_ADDED if role else Action.MEMBER_REMOVED
        now, before = (each and each.name.lower() for each in (role, previous))
        history.record(actor, action, Subject.MEMBER, user.pk, user.username, role=now, previous=before)


def _check_change(actor: Actor, user: User, role: Role | None) -> Role | None:
    """Refuse a change that the owners' rules forbid, and return the role that the user has now."""
    # The lock keeps two owners from removing each other at once.
    project = locked(Project.objects.all()).get(pk=actor.project.pk)
    owners = dict(project.members.filter(role=Role.OWNER).values_list("user", "user__is_active"))
    if user.pk in owners and role != Role.OWNER:
        actor.require(Role.OWNER)
        is_active = owners.pop(user.pk)
        if not owners or (is_active and not any(owners.values())):
            which = "only active" if owners else "only"
            raise InvalidParameter(f"{user} is the {which} owner of {project}. Make someone else an owner first.")
    return next(map(Role, project.members.filter(user=user).values_list("role", flat=True)), None)
