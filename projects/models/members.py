"""Roles in a project: a person's own, and those that groups give."""

from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from database.fields import ByteOrderedText
from projects.models.people import User
from projects.models.projects import Project


class Role(models.IntegerChoices):
    """GitLab's roles, with its numbers. Each includes the ones before it."""

    GUEST = 10
    REPORTER = 20
    DEVELOPER = 30
    MAINTAINER = 40
    OWNER = 50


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
