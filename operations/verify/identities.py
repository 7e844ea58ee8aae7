"""Checks each account's link to the provider against the history, and the provider's members against its word."""

from collections.abc import Iterator

from operations.verify.references import finding
from projects.models import Action, Change, GroupMember, Identity, Subject, User


def links() -> Iterator[str]:
    entries = Change.objects.filter(
        subject_type=Subject.ACCOUNT, action__in=[Action.ACCOUNT_LINKED, Action.ACCOUNT_UNLINKED]
    )
    told = {
        entry.subject_id: f"{entry.key} at {entry.details['issuer']}" if entry.action == Action.ACCOUNT_LINKED else None
        for entry in entries.order_by("pk")
    }
    stored = {each.user_id: f"{each.subject} at {each.issuer}" for each in Identity.objects.all()}
    for user in User.objects.filter(pk__in=list(told | stored)).order_by("pk"):
        now, then = stored.get(user.pk) or "nobody", told.get(user.pk) or "nobody"
        if now != then:
            yield finding(user, f"it is linked to {now}, but by its history to {then}")


def memberships() -> Iterator[str]:
    listed = dict(Identity.objects.values_list("user", "groups"))
    for member in GroupMember.objects.filter(is_from_provider=True).select_related("group").order_by("pk"):
        if member.group.provider_group not in listed.get(member.user_id, ()):
            yield finding(member, "it is from the provider, which does not list them in that group")
