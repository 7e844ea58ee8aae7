"""Fills the groups that follow one of the provider's. Members who were added by hand stay as they are.

Someone whom the provider lists counts as the provider's from then on, so leaving the group there always ends the role.
"""

from collections.abc import Collection

from django.db.models import Q

from database.transactions import write_transaction
from projects import selectors
from projects.models import Action, Group, GroupRole, Identity, User
from projects.services import groups, history, locks
from protocol import limits
from protocol.errors import InvalidParameter


@write_transaction()
def set_provider_group(by: User | None, group: Group, name: str) -> Group:
    """Have the group follow the provider's group of this name, or none, going by what the provider last said."""
    group, name = groups.get_for_update(by, group), limits.check_text("provider_group", name.strip(), 255)
    if name == group.provider_group:
        return group
    history.record_for_group(by, Action.GROUP_MAPPED, group, key=name, previous=group.provider_group)
    group.provider_group = name
    group.save(update_fields=["provider_group"])
    listed = [each.user for each in Identity.objects.select_related("user").order_by("user") if name in each.groups]
    present = group.members.filter(is_from_provider=True).select_related("user").order_by("user")
    leaving = [member.user for member in present if member.user not in listed]
    # A slip of the keyboard must not stop a pipeline for good.
    if ending := [token for token in selectors.tokens_relying_on(group) if token.holder in leaving]:
        names = ", ".join(f"{token} ({token.project})" for token in ending)
        message = f"This would revoke the project tokens {names}. Take them over or revoke them first."
        raise InvalidParameter(message).about("provider_group")
    groups.add_members(by, group, [user for user in listed if user.is_active], from_provider=True)
    groups.remove_members(by, group, leaving, from_provider=True)
    return group


def follow_person(user: User, names: Collection[str]) -> None:
    """Put the user into the groups that follow these names, and out of the others. The caller locks the account."""
    held = set(user.group_memberships.filter(is_from_provider=True).values_list("group", flat=True))
    if held == {group.pk for group in Group.objects.exclude(provider_group="") if group.provider_group in names}:
        return
    followed = lock_followed_groups()
    # Joining comes first, so that a move between two groups revokes nothing that both allow.
    for group in followed:
        if group.provider_group in names and user.is_active:
            groups.add_members(None, group, [user], from_provider=True)
    for group in followed:
        if group.provider_group not in names:
            groups.remove_members(None, group, [user], from_provider=True)


def lock_followed_groups() -> list[Group]:
    """Lock and return the groups that follow the provider, and lock their projects: each kind in one order."""
    followed = locks.lock_groups(~Q(provider_group=""))
    reached = GroupRole.objects.filter(group__in=followed).values("project")
    locks.lock_projects(Q(pk__in=reached))
    return followed
