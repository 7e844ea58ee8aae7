"""Ends all the access that one person has, in every project and group at once."""

from collections.abc import Collection

from django.db.models import Q, QuerySet

from database.transactions import write_transaction
from projects import selectors
from projects.models import Action, Invitation, Member, Project, Role, Token, User
from projects.services import accounts, departures, groups, history, locks, members, tokens
from protocol.errors import InvalidParameter


@write_transaction()
def end_all_access(by: User, user: User, *, successor: User | None = None, keep_tokens: Collection[Token] = ()) -> None:
    """Deactivate the account, and take away its roles, groups, tokens, sessions and invitations.

    `successor`, or else `by`, becomes an owner wherever the user is the last one. `by` takes over `keep_tokens`.
    """
    user = accounts.get_other_for_update(by, user)
    their_groups = locks.lock_groups(Q(pk__in=user.group_memberships.values("group")))
    projects = accounts.lock_projects_of(user, also=[each.project_id for each in invitations_of(user)])
    successor = successor or by
    for project in projects_needing_an_owner(user):
        if successor == user or not successor.is_active:
            raise InvalidParameter(f"{project} needs an owner who stays.").about("successor")
        members.set_member(history.administrator(by, project), successor, Role.OWNER)
    for project in projects:
        departures.end_access(history.administrator(by, project), user, None, keep_tokens)
    user.is_active = user.is_superuser = False
    accounts.save_account(by, user)
    # An account that was switched off in another way may still have these.
    accounts.end_sessions(user)
    tokens.end_personal_tokens(by, user)
    for group in their_groups:
        groups.remove_members(by, group, [user])
    for member in user.memberships.select_related("project").order_by("project"):
        members.remove_member(history.administrator(by, member.project), user)
    history.record_for_account(by, Action.ACCOUNT_ENDED, user, key="")


def projects_needing_an_owner(user: User) -> QuerySet[Project]:
    """Return the projects that the user owns, and that have no other active owner among their own members."""
    owners = Member.objects.filter(role=Role.OWNER)
    others = owners.filter(user__is_active=True).exclude(user=user)
    owned = Project.objects.filter(pk__in=owners.filter(user=user).values("project"))
    return owned.exclude(pk__in=others.values("project")).order_by("path")


def invitations_of(user: User) -> list[Invitation]:
    """Return the open invitations, in any project, that the user made or that are made out to them."""
    found = selectors.open_invitations().select_related("project", "created_by").order_by("pk")
    return [each for each in found if departures.ends_with_role(each, user, None)]
