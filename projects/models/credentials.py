"""Tokens and invitations. Of each one's secret, only the SHA-256 is stored."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from projects.models.members import Role
from projects.models.people import User
from projects.models.projects import Project


class Scope(models.TextChoices):
    API = "api", "api"
    READ_API = "read_api", "read_api"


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
