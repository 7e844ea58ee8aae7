"""The history: one table for all that is done in projects, and to groups and accounts."""

from django.db import models

from database.fields import ByteOrderedText, now_ms
from projects.models.projects import Project
from projects.triggers import HISTORY_TRIGGERS


class Subject(models.TextChoices):
    """What an entry of the history is about. A version, an alias and a request belong to their model or prompt."""

    MODEL = "model"
    PROMPT = "prompt"
    MEMBER = "member"
    GROUP = "group"
    TOKEN = "token"
    INVITATION = "invitation"
    ACCOUNT = "account"
    PROJECT = "project"
    WEBHOOK = "webhook"


class Action(models.TextChoices):
    MODEL_CREATED = "model.created"
    MODEL_DESCRIBED = "model.described"
    MODEL_RENAMED = "model.renamed"
    MODEL_DELETED = "model.deleted"
    MODEL_RESTORED = "model.restored"
    MODEL_PURGED = "model.purged"
    MODEL_TAG_SET = "model_tag.set"
    MODEL_TAG_DELETED = "model_tag.deleted"
    VERSION_CREATED = "version.created"
    VERSION_DESCRIBED = "version.described"
    VERSION_LOCKED = "version.locked"
    VERSION_DELETED = "version.deleted"
    VERSION_RESTORED = "version.restored"
    VERSION_PURGED = "version.purged"
    VERSION_TAG_SET = "version_tag.set"
    VERSION_TAG_DELETED = "version_tag.deleted"
    ALIAS_SET = "alias.set"
    ALIAS_DELETED = "alias.deleted"
    STAGE_SET = "stage.set"
    PROTECTION_SET = "protection.set"
    PROTECTION_LIFTED = "protection.lifted"
    POLICY_SET = "policy.set"
    REQUEST_CREATED = "request.created"
    REQUEST_REPEATED = "request.repeated"
    REQUEST_PARTLY_APPROVED = "request.partly_approved"
    REQUEST_APPROVED = "request.approved"
    REQUEST_REJECTED = "request.rejected"
    REQUEST_WITHDRAWN = "request.withdrawn"
    REQUEST_OUTDATED = "request.outdated"
    REQUEST_EMERGENCY = "request.emergency"
    REQUEST_ACKNOWLEDGED = "request.acknowledged"
    MEMBER_ADDED = "member.added"
    MEMBER_CHANGED = "member.changed"
    MEMBER_REMOVED = "member.removed"
    MEMBER_DEACTIVATED = "member.deactivated"
    MEMBER_REACTIVATED = "member.reactivated"
    MEMBER_LOWERED = "member.lowered"
    GROUP_CREATED = "group.created"
    GROUP_RENAMED = "group.renamed"
    GROUP_DESCRIBED = "group.described"
    GROUP_MAPPED = "group.mapped"
    GROUP_DELETED = "group.deleted"
    GROUP_JOINED = "group.joined"
    GROUP_LEFT = "group.left"
    GROUP_ROLE_ADDED = "group_role.added"
    GROUP_ROLE_CHANGED = "group_role.changed"
    GROUP_ROLE_REMOVED = "group_role.removed"
    ACCOUNT_ENDED = "account.ended"
    ADDRESS_REQUESTED = "address.requested"
    ADDRESS_SET = "address.set"
    ADDRESS_REMOVED = "address.removed"
    PASSWORD_RESET = "password.reset"
    NOTIFICATIONS_CHANGED = "notifications.changed"
    ACCOUNT_LINKED = "account.linked"
    ACCOUNT_UNLINKED = "account.unlinked"
    ACCOUNT_PAUSED = "account.paused"
    ACCOUNT_RESUMED = "account.resumed"
    SIGN_IN_LINK_CREATED = "sign_in_link.created"
    SIGN_IN_LINK_USED = "sign_in_link.used"
    TOKEN_CREATED = "token.created"
    TOKEN_TAKEN_OVER = "token.taken_over"
    TOKEN_REVOKED = "token.revoked"
    INVITATION_CREATED = "invitation.created"
    INVITATION_REVOKED = "invitation.revoked"
    PROJECT_MOVED = "project.moved"
    PROJECT_DESCRIBED = "project.described"
    VISIBILITY_SET = "visibility.set"
    FEATURE_SET = "feature.set"
    PRICE_SET = "price.set"
    PRICE_DELETED = "price.deleted"
    PRICES_REAPPLIED = "prices.reapplied"
    QUOTA_SET = "quota.set"
    RETENTION_CREATED = "retention.created"
    RETENTION_PAUSED = "retention.paused"
    RETENTION_RESUMED = "retention.resumed"
    RETENTION_DELETED = "retention.deleted"
    RETENTION_APPLIED = "retention.applied"
    WEBHOOK_CREATED = "webhook.created"
    WEBHOOK_CHANGED = "webhook.changed"
    WEBHOOK_DELETED = "webhook.deleted"


# As functions, so that a new action or subject needs no migration.
def action_choices() -> list[tuple[str, str]]:
    return [(action.value, action.label) for action in Action]


def subject_choices() -> list[tuple[str, str]]:
    return [(subject.value, subject.label) for subject in Subject]


class Change(models.Model):
    """One entry of the history. Triggers refuse to change it, or to delete it before its project.

    It holds names and plain ids, not foreign keys, so that it outlives its author and what it is about.
    """

    project = models.ForeignKey(
        Project, models.DO_NOTHING, null=True, blank=True, related_name="changes", help_text="None for an account."
    )
    created_ms = models.BigIntegerField(default=now_ms)
    action = models.CharField(max_length=50, choices=action_choices)
    author = models.CharField(blank=True)
    user_id = models.BigIntegerField(null=True, blank=True)
    token_id = models.BigIntegerField(null=True, blank=True)
    subject_type = models.CharField(max_length=20, choices=subject_choices)
    subject_id = models.BigIntegerField()
    subject = models.CharField(help_text="Its name at the time.")
    version = models.BigIntegerField(null=True, blank=True, help_text="The version's number.")
    key = ByteOrderedText(blank=True, help_text="The alias, the stage, the tag's key or the personal token's name.")
    details = models.JSONField(default=dict, blank=True)

    triggers = HISTORY_TRIGGERS

    class Meta:
        verbose_name = "history entry"
        verbose_name_plural = "history"
        indexes = [models.Index(fields=["subject_type", "subject_id", "id"], name="change_of_subject")]

    def __str__(self) -> str:
        return f"{self.action} of {self.subject}"
