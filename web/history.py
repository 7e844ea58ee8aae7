"""Entries of the history as sentences, for parts/history.html."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import capfirst

from projects.models import Action, Change, Feature
from protocol.errors import shorten
from protocol.sizes import format_size
from web.numbers import as_datetime

_SENTENCES = {
    Action.MODEL_CREATED: "Created the {subject_type} {subject}",
    Action.MODEL_DESCRIBED: "Changed the description",
    Action.MODEL_RENAMED: "Renamed the {subject_type} from {previous} to {subject}",
    Action.MODEL_DELETED: "Moved the {subject_type} to the trash",
    Action.MODEL_RESTORED: "Restored the {subject_type}",
    Action.MODEL_PURGED: "Purged the {subject_type}",
    Action.MODEL_TAG_SET: "Set the tag {key} to “{value}”",
    Action.MODEL_TAG_DELETED: "Removed the tag {key}",
    Action.VERSION_CREATED: "Registered {version}",
    Action.VERSION_DESCRIBED: "Changed the description of {version}",
    Action.VERSION_LOCKED: "Locked {version}",
    Action.VERSION_DELETED: "Moved {version} to the trash",
    Action.VERSION_RESTORED: "Restored {version}",
    Action.VERSION_PURGED: "Purged {version}",
    Action.VERSION_TAG_SET: "Set the tag {key} of {version} to “{value}”",
    Action.VERSION_TAG_DELETED: "Removed the tag {key} of {version}",
    Action.ALIAS_SET: "Gave @{key} to {version}",
    Action.ALIAS_DELETED: "Removed @{key} from {version}",
    Action.STAGE_SET: "Moved {version} from the stage {previous} to {key}",
    Action.PROTECTION_SET: "Protected the {kind} {key}",
    Action.PROTECTION_LIFTED: "Lifted the protection of the {kind} {key}",
    Action.POLICY_SET: "Changed the policy of the {kind} {key}",
    Action.REQUEST_CREATED: "Made {request}: {summary}",
    Action.REQUEST_REPEATED: "Also asked for {request}: {summary}",
    Action.REQUEST_PARTLY_APPROVED: "Gave approval {approvals} of {needed} to {request}: {summary}",
    Action.REQUEST_APPROVED: "Approved {request}: {summary}",
    Action.REQUEST_REJECTED: "Rejected {request}: {summary}",
    Action.REQUEST_WITHDRAWN: "Withdrew {request}: {summary}",
    Action.REQUEST_OUTDATED: "Outdated {request}: {summary}",
    Action.REQUEST_EMERGENCY: "Made an emergency rollback, with no approval, as {request}: {summary}",
    Action.REQUEST_ACKNOWLEDGED: "Acknowledged the emergency rollback of {request}: {summary}",
    Action.MEMBER_ADDED: "Added {subject} as {role}",
    Action.MEMBER_CHANGED: "Changed the role of {subject} from {previous} to {role}",
    Action.MEMBER_REMOVED: "Removed {subject}, who was {previous}",
    Action.MEMBER_DEACTIVATED: "Deactivated the account of {subject}",
    Action.MEMBER_REACTIVATED: "Reactivated the account of {subject}",
    Action.MEMBER_LOWERED: "Lowered the role of {subject} from {previous} to {role}, through the group {key}",
    Action.GROUP_JOINED: "Added {subject} to the group {key}, and their role here is {role}",
    Action.GROUP_LEFT: "Removed {subject} from the group {key}, and their role here is {role}",
    Action.GROUP_ROLE_ADDED: "Added the group {subject} as {role}",
    Action.GROUP_ROLE_CHANGED: "Changed the role of the group {subject} from {previous} to {role}",
    Action.GROUP_ROLE_REMOVED: "Removed the group {subject}, which was {previous}",
    Action.TOKEN_CREATED: "Created the token {subject}, as {role} with the scope {scope}",
    Action.TOKEN_TAKEN_OVER: "Took over the token {subject} from {previous}",
    Action.TOKEN_REVOKED: "Revoked the token {subject}",
    Action.INVITATION_CREATED: "Invited {subject} as {role}",
    Action.INVITATION_REVOKED: "Revoked the invitation of {subject}",
    Action.PROJECT_MOVED: "Changed the path from {previous} to {value}",
    Action.PROJECT_DESCRIBED: "Changed the description",
    Action.VISIBILITY_SET: "Changed the visibility from {previous} to {value}",
    Action.FEATURE_SET: "Switched {feature} {state}",
    Action.PRICE_SET: "Set the price of {name} to {value}",
    Action.PRICE_DELETED: "Deleted the price of {name}, which was {previous}",
    Action.PRICES_REAPPLIED: "Had all traces priced again",
    Action.QUOTA_SET: "Changed {quota} from {previous} to {value}",
    Action.RETENTION_CREATED: "Set retention rule {key}: {summary}",
    Action.RETENTION_PAUSED: "Paused retention rule {key}: {summary}",
    Action.RETENTION_RESUMED: "Resumed retention rule {key}: {summary}",
    Action.RETENTION_DELETED: "Deleted retention rule {key}: {summary}",
    Action.RETENTION_APPLIED: "{outcome}",
    Action.WEBHOOK_CREATED: "Created the webhook {subject}, which posts to {host}",
    Action.WEBHOOK_CHANGED: "Changed the webhook {subject}",
    Action.WEBHOOK_DELETED: "Deleted the webhook {subject}, which posted to {host}",
}
_FEATURE_LABELS = dict(Feature.choices)
# For the entries of accounts and groups that are in no project.
_SERVER_SENTENCES = {
    Action.GROUP_CREATED: "Created the group {subject}",
    Action.GROUP_RENAMED: "Renamed the group from {previous} to {subject}",
    Action.GROUP_DESCRIBED: "Changed the description",
    Action.GROUP_DELETED: "Deleted the group {subject}",
    Action.GROUP_JOINED: "Added {key}",
    Action.GROUP_LEFT: "Removed {key}",
    Action.GROUP_MAPPED: "Made it follow the provider's group {key}",
    Action.ACCOUNT_ENDED: "Ended all access of {subject}",
    Action.ADDRESS_REQUESTED: "Asked for a link to confirm the mail address {key}",
    Action.ADDRESS_SET: "Set the mail address to {key}",
    Action.ADDRESS_REMOVED: "Removed the mail address {previous}",
    Action.PASSWORD_RESET: "Reset the password by a link to {key}",
    Action.NOTIFICATIONS_CHANGED: "Changed the notifications of {subject}",
    Action.ACCOUNT_LINKED: "Linked the account to {key} at {issuer}",
    Action.ACCOUNT_UNLINKED: "Unlinked the account from {key} at {issuer}",
    Action.ACCOUNT_PAUSED: "Paused the account and its tokens",
    Action.ACCOUNT_RESUMED: "Resumed the account and its tokens",
    Action.SIGN_IN_LINK_CREATED: "Made a link to sign in as {subject}",
    Action.SIGN_IN_LINK_USED: "Signed in by the operator's link",
    Action.TOKEN_CREATED: "Created the token {key}, with the scope {scope}",
    Action.TOKEN_REVOKED: "Revoked the token {key}",
}


@dataclass
class HistoryRow:
    entry: Change
    moment: datetime | None
    sentence: SafeString
    note: str
    roll_back_to: int | None = None
    why_no_roll_back: str = ""


def history_rows(entries: Iterable[Change], urls: Mapping[str, str] | None = None) -> list[HistoryRow]:
    """Put each entry into words. `urls` says where such words as `version 3` and `request 7` lead."""
    return [
        HistoryRow(entry, as_datetime(entry.created_ms), _sentence(entry, urls or {}), _note(entry))
        for entry in entries
    ]


def _sentence(entry: Change, urls: Mapping[str, str]) -> SafeString:
    details = entry.details
    pattern = (_SENTENCES if entry.project_id else _SENTENCES | _SERVER_SENTENCES)[Action(entry.action)]
    values = {**details, "subject_type": entry.subject_type, "subject": entry.subject, "key": entry.key}
    values["role"] = details.get("role") or "none"
    if entry.action == Action.FEATURE_SET:
        values |= {
            "feature": _FEATURE_LABELS.get(entry.key, entry.key),
            "state": "on" if details.get("enabled") else "off",
        }
        pattern += " for the whole server" if details.get("for_server") else ""
    elif entry.action == Action.QUOTA_SET:
        values["quota"] = "the project's own quota" if entry.key == "own_quota" else "the operator's quota"
        for word, size in (("value", details["bytes"]), ("previous", details["previous_bytes"])):
            values[word] = "not set" if size is None else format_size(size)
    words = defaultdict(str, {name: escape(shorten(value, 120)) for name, value in values.items()})
    linked = {"version": f"version {entry.version}", "request": f"request {details.get('request')}"}
    if entry.action == Action.ALIAS_SET and details.get("previous"):
        linked["previous"] = f"version {details['previous']}"
        verb = "Rolled @{key} back" if details.get("rollback") else "Moved @{key}"
        pattern = verb + " from {previous} to {version}"
    elif entry.action == Action.ALIAS_SET and details.get("rollback"):
        pattern = "Rolled @{key} back to {version}, after its removal"
    elif entry.action == Action.GROUP_MAPPED and not entry.key:
        pattern = "Stopped it following the provider's group {previous}"
    elif details.get("weakened"):
        pattern = "Weakened the policy of the {kind} {key}"
    if details.get("emergency"):
        pattern += ", in an emergency"
    if "requester" in details:
        pattern += ", on {request} by {requester}"
    for name, text in linked.items():
        words[name] = format_html('<a href="{}">{}</a>', urls[text], text) if text in urls else escape(text)
    return mark_safe(pattern.format_map(words))


def _note(entry: Change) -> str:
    details, note = entry.details, shorten(entry.details.get("comment", ""))
    if entry.action in (
        Action.MODEL_DESCRIBED,
        Action.VERSION_DESCRIBED,
        Action.MODEL_TAG_SET,
        Action.VERSION_TAG_SET,
        Action.PRICE_SET,
        Action.PROJECT_DESCRIBED,
        Action.GROUP_DESCRIBED,
        Action.ADDRESS_SET,
    ):
        note = f"It was “{shorten(details['previous'], 120)}”." if details.get("previous") else ""
    elif entry.action in (Action.VERSION_CREATED, Action.VERSION_LOCKED) and "digest" in details:
        note = f"Digest {details['digest'][:12]}"
    elif entry.action == Action.POLICY_SET:
        note = f"It is now: {shorten(details['summary'], 600)}" + (f" Reason: {note}" if note else "")
    elif "approvers" in details:
        note = f"Approved by {', '.join(details['approvers'])}. {note}".strip()
    elif entry.action == Action.RETENTION_APPLIED:
        note = f"The rule: {shorten(details['summary'], 600)}"
    elif entry.action in (Action.WEBHOOK_CHANGED, Action.NOTIFICATIONS_CHANGED):
        note = capfirst(f"{'; '.join(details.get('changes', ()))}.")
    return f"By an import. {note}".strip() if details.get("imported") else note
