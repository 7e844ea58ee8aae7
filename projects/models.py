"""People and their identities, groups, projects and their roles, tokens, invitations, feature flags and the history."""

from datetime import datetime, timedelta
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone

from database.fields import ByteOrderedText, now_ms
from database.transactions import locked, write_transaction
from projects.triggers import HISTORY_TRIGGERS
from projects.usernames import find_look_alike


class Role(models.IntegerChoices):
    """GitLab's roles, with its numbers. Each includes the ones before it."""

    GUEST = 10
    REPORTER = 20
    DEVELOPER = 30
    MAINTAINER = 40
    OWNER = 50


class Visibility(models.TextChoices):
    PRIVATE = "private"
    INTERNAL = "internal"
    PUBLIC = "public"


class Scope(models.TextChoices):
    API = "api", "api"
    READ_API = "read_api", "read_api"


class Feature(models.TextChoices):
    TRACKING = "ml_experiment_tracking", "Model experiments"
    REGISTRY = "model_registry", "Model Registry"


class User(AbstractUser):
    invited_by = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="+", help_text="Or the superuser who added them."
    )

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Save the account. A new password, whoever sets it, lifts the lockout that wrong ones have caused."""
        has_new_password = getattr(self, "_password", None) is not None
        with write_transaction():
            # Here, and not in a service, since Django's own command and forms make accounts too.
            if "username" in (kwargs.get("update_fields") or ["username"]):
                # Everyone locks the oldest account, so that two look-alikes cannot be saved at once.
                locked(User.objects.order_by("pk")).first()
                self.check_username()
            super().save(*args, **kwargs)
        if has_new_password:
            AccessAttempt.objects.filter(username=self.username).delete()

    @property
    def is_linked(self) -> bool:
        return hasattr(self, "identity")

    @property
    def is_paused(self) -> bool:
        """Whether the account waits for its provider's word. It can do nothing meanwhile, and loses nothing."""
        return self.is_linked and self.identity.is_paused

    def has_usable_password(self) -> bool:
        """Say whether a password opens the account. None does once it is linked, whoever sets one."""
        return settings.PASSWORDS and super().has_usable_password() and not self.is_linked

    def check_password(self, raw_password: str | None) -> bool:
        return super().check_password(raw_password) and self.has_usable_password()

    def clean(self) -> None:
        super().clean()
        try:
            self.check_username()
        except ValidationError as error:
            raise ValidationError({"username": error}) from None

    def check_username(self) -> None:
        """Refuse a new name that could be taken for another account's. An account keeps the name that it has."""
        names = dict(User.objects.values_list("username", "pk"))
        # The very same name is for the unique constraint to refuse.
        if self.username and self.username not in names:
            others = (name for name, pk in names.items() if pk != self.pk)
            if other := find_look_alike(self.username, others):
                raise ValidationError(f"This name could be taken for {other}, which exists. Choose another.")


class Pause(models.TextChoices):
    """Why the provider's last word on someone was a no."""

    REFUSED = "refused", "The provider has ended their sign-in."
    NOT_ALLOWED = "not_allowed", "The server's rules no longer let them in."


class Identity(models.Model):
    """Who an account's owner is at the sign-on provider, and what the provider last said of them."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.CharField()
    subject = models.CharField(max_length=255)
    login = models.CharField(max_length=255, blank=True, help_text="Their name at the provider. It is only shown.")
    groups = models.JSONField(default=list, blank=True)
    needs_id_token = models.BooleanField(default=False, help_text="Userinfo lacks some of what the ID token says.")
    is_invited = models.BooleanField(default=False, help_text="No rule let them in, but an invitation or an account.")
    refresh_token = models.TextField(blank=True, editable=False, help_text="Encrypted with the secret key.")
    may_be_spent = models.BooleanField(default=False, help_text="The refresh token was sent, and no answer came.")
    confirmed_at = models.DateTimeField(default=timezone.now, help_text="When the provider last vouched for them.")
    checked_at = models.DateTimeField(default=timezone.now, help_text="When it was last asked.")
    pause = models.CharField(max_length=20, choices=Pause, blank=True)
    problem = models.TextField(blank=True, help_text="What went wrong when it was last asked.")

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="identity_unique")]

    def __str__(self) -> str:
        return self.login or self.subject

    @property
    def confirmed_until(self) -> datetime:
        return self.confirmed_at + timedelta(hours=settings.OIDC_MAX_HOURS)

    @property
    def is_paused(self) -> bool:
        """Whether the provider said no, or has said nothing for too long. `sql.find_grant` asks the same."""
        return bool(self.pause) or self.confirmed_until <= timezone.now()


class Project(models.Model):
    # A project's pages start with its path, and the server's own with these.
    RESERVED_ROOTS = "admin|api|health|projects|static|users"
    # In the API, these follow a project's path and end the address.
    RESERVED_ENDS = r"(?:members(?:/all)?(?:/\d+)?|access_tokens(?:/\d+(?:/rotate)?)?|share(?:/\d+)?)"

    path = ByteOrderedText(max_length=255)
    description = models.TextField(blank=True)
    visibility = models.CharField(max_length=10, choices=Visibility, default=Visibility.PRIVATE)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(Lower("path"), name="project_path_unique")]

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Member(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="member_unique")]

    def __str__(self) -> str:
        return f"{self.user} in {self.project}"


class Group(models.Model):
    """A set of people that holds roles in projects. It is not a part of any project's path."""

    name = ByteOrderedText(max_length=150)
    description = models.TextField(blank=True)
    provider_group = models.CharField(
        max_length=255, blank=True, default="", db_default="", help_text="The sign-on provider's group that fills it."
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Lower("name"),
                name="group_name_unique",
                violation_error_message="A group with this name already exists.",
            )
        ]

    def __str__(self) -> str:
        return self.name


class GroupMember(models.Model):
    group = models.ForeignKey(Group, models.CASCADE, related_name="members", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="group_memberships")
    is_from_provider = models.BooleanField(default=False, db_default=False, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["group", "user"], name="group_member_unique")]

    def __str__(self) -> str:
        return f"{self.user} in {self.group}"


class GroupRole(models.Model):
    """The role that everyone in a group has in a project, unless they have a higher one in another way."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="group_roles", db_index=False)
    group = models.ForeignKey(Group, models.CASCADE, related_name="roles")
    role = models.PositiveSmallIntegerField(choices=Role)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "group"], name="group_role_unique")]

    def __str__(self) -> str:
        return f"{self.group} in {self.project}"


class Token(models.Model):
    """A personal token acts as its user. A project token has a project and a role instead."""

    name = models.CharField(max_length=150)
    digest = models.CharField(max_length=64, editable=False)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.API)
    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="tokens")
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="tokens")
    role = models.PositiveSmallIntegerField(choices=Role, null=True, blank=True)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    taken_over_by = models.ForeignKey(
        User,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="It ends when they leave, not its maker.",
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_on = models.DateField(null=True, blank=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["digest"], name="token_digest_unique"),
            models.CheckConstraint(
                condition=Q(user__isnull=False, project=None, role=None)
                | Q(user=None, project__isnull=False, role__isnull=False),
                name="token_is_personal_or_of_a_project",
                violation_error_message="Choose either a user, or a project and a role.",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def holder(self) -> User | None:
        """The person with whose leaving a project token ends. One from the command line has none."""
        return self.taken_over_by or self.created_by

    @property
    def is_active(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > timezone.now())


class Invitation(models.Model):
    """A link that makes one person a member. Only the SHA-256 of its secret is stored."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    name = models.CharField(max_length=150, help_text="Whom it is for.")
    address = models.EmailField(blank=True, default="", db_default="", help_text="Where it was mailed to.")
    role = models.PositiveSmallIntegerField(choices=Role)
    digest = models.CharField(max_length=64, editable=False)
    created_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True, blank=True)
    accepted_at = models.DateTimeField(null=True, blank=True)
    accepted_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest"], name="invitation_digest_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_active(self) -> bool:
        return self.revoked_at is None and self.accepted_at is None and self.expires_at > timezone.now()


class FeatureFlag(models.Model):
    """A project's row wins over the instance's, which has no project. With neither, the feature is on."""

    name = models.CharField(max_length=50, choices=Feature)
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="feature_flags")
    enabled = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["name", "project"], name="project_flag_unique"),
            models.UniqueConstraint(fields=["name"], condition=Q(project=None), name="instance_flag_unique"),
        ]

    def __str__(self) -> str:
        return f"{self.name} in {self.project or 'all projects'}"


class Counter(models.Model):
    """The last number that a project has given to one kind of thing. Unlike max() + 1, it never repeats."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="counters", db_index=False)
    name = models.CharField(max_length=50)
    value = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="counter_unique")]

    def __str__(self) -> str:
        return f"{self.name} of {self.project}"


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
