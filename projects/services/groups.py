"""Groups, and who is in them. Joining one gives roles in many projects, so only a superuser changes them.

`add_members` and `remove_members` are the only ways in and out. `by` is the superuser, or None for the operator.
With `from_provider`, they follow the provider's word, and touch nobody who is only there by hand.
"""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

from django.db import IntegrityError
from django.db.models import Q

from database.transactions import write_transaction
from projects import selectors
from projects.actors import require_superuser
from projects.models import Action, Group, GroupMember, Project, Token, User
from projects.services import departures, group_roles, history, locks
from protocol import limits
from protocol.errors import AlreadyExists, InvalidParameter, invalid_value


@write_transaction()
def create_group(by: User | None, name: str, description: str = "") -> Group:
    """Create a group, with no members and no roles."""
    require_superuser(by)
    group = Group()
    _save(group, name, description)
    history.record_for_group(by, Action.GROUP_CREATED, group)
    return group


@write_transaction()
def update_group(by: User | None, group: Group, *, name: str | None = None, description: str | None = None) -> Group:
    """Change the fields that are given."""
    group = get_for_update(by, group)
    old_name, old_description = group.name, group.description
    _save(group, old_name if name is None else name, old_description if description is None else description)
    if group.name != old_name:
        history.record_for_group(by, Action.GROUP_RENAMED, group, previous=old_name)
    if group.description != old_description:
        history.record_for_group(by, Action.GROUP_DESCRIBED, group, previous=old_description)
    return group


@write_transaction()
def delete_group(by: User | None, group: Group, *, keep_tokens: Collection[Token] = ()) -> None:
    """Delete the group, and end what its members had through it. `by` takes over `keep_tokens`."""
    group = get_for_update(by, group)
    for project in _lock_projects_of(group):
        group_roles.remove_role(history.administrator(by, project), group, keep_tokens=keep_tokens)
    history.record_for_group(by, Action.GROUP_DELETED, group)
    group.delete()


@write_transaction()
def add_members(by: User | None, group: Group, users: Collection[User], *, from_provider: bool = False) -> list[User]:
    """Put the users into the group, and return those who were not in it."""
    group = get_for_update(by, group)
    present = set(group.members.values_list("user", flat=True))
    joining = [user for user in dict.fromkeys(users) if user.pk not in present]
    if inactive := [user for user in joining if not user.is_active]:
        raise InvalidParameter(f"The account of {inactive[0]} is deactivated.")
    with _changing_members(by or (history.SIGN_ON if from_provider else None), group, joining, Action.GROUP_JOINED):
        GroupMember.objects.bulk_create(GroupMember(group=group, user=user) for user in joining)
    if from_provider:
        group.members.filter(user__in=users, is_from_provider=False).update(is_from_provider=True)
    return joining


@write_transaction()
def remove_members(
    by: User | None,
    group: Group,
    users: Collection[User],
    *,
    keep_tokens: Collection[Token] = (),
    from_provider: bool = False,
) -> list[User]:
    """Take the users out of the group, and return those who were in it. `by` takes over `keep_tokens`."""
    group = get_for_update(by, group)
    members = group.members.filter(is_from_provider=True) if from_provider else group.members.all()
    present = set(members.values_list("user", flat=True))
    leaving = [user for user in dict.fromkeys(users) if user.pk in present]
    if not from_provider:
        check_may_remove(group, leaving)
    author = by or (history.SIGN_ON if from_provider else None)
    with _changing_members(author, group, leaving, Action.GROUP_LEFT, keep_tokens):
        group.members.filter(user__in=leaving).delete()
    return leaving


def check_may_remove(group: Group, users: Collection[User]) -> None:
    """Refuse to take out by hand someone whom the provider would put back."""
    for member in group.members.filter(user__in=users, is_from_provider=True).select_related("user__identity"):
        if member.user.is_active and not member.user.is_paused:
            raise InvalidParameter(
                f"The sign-on provider lists {member.user} in {group.provider_group}. Remove them there."
            )


def get_for_update(by: User | None, group: Group) -> Group:
    """Check that `by` may change groups, lock this one, and return it as it is now."""
    require_superuser(by)
    return locks.lock_group(group)


@contextmanager
def _changing_members(
    by: history.Author, group: Group, users: list[User], action: Action, keep_tokens: Collection[Token] = ()
) -> Iterator[None]:
    """Write the change in the block to the group's history and to its projects', and end what it takes away."""
    with ExitStack() as stack:
        for project in _lock_projects_of(group) if users else ():
            actor = history.administrator(by, project)
            stack.enter_context(departures.changing_roles(actor, group, users, action, keep_tokens))
        yield
    for user in users:
        history.record_for_group(by, action, group, key=user.username, user=user.pk)


def _lock_projects_of(group: Group) -> list[Project]:
    return locks.lock_projects(Q(pk__in=group.roles.values("project")))


def _save(group: Group, name: str, description: str) -> None:
    group.name = limits.check_name("name", name.strip(), 150)
    group.description = limits.check_text("description", description, limits.DESCRIPTION)
    if group.name.isdecimal():
        raise invalid_value("name", name, "A number would read as a group's id.")
    taken = AlreadyExists(f"The group {group.name} already exists.").about("name")
    if selectors.groups_named(group.name).exclude(pk=group.pk or 0).exists():
        raise taken
    try:
        with write_transaction():
            group.save()
    except IntegrityError:
        raise taken from None
