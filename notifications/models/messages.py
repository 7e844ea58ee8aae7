"""People's inboxes, what they want to hear of, and the mail that waits for them."""

from django.conf import settings
from django.db import models
from django.db.models import Q

from database.fields import now_ms
from notifications.models.webhooks import new_id
from projects.models import Project, User


class Topic(models.TextChoices):
    RUN_FAILED = "run.failed", "A run failed"
    RUN_DIED = "run.died", "A run seems to have died"
    RUN_NAN = "run.nan", "A run's loss went NaN"
    RUN_ALERTED = "run.alerted", "A run raised an alert"
    RUN_FINISHED = "run.finished", "A run finished"
    RELEASE_EMERGENCY = "release.emergency", "A release was rolled back in an emergency"
    RELEASE_WAITS = "release.waits", "A release waits for review"
    RELEASE_DECIDED = "release.decided", "A release was decided"


class Channel(models.IntegerChoices):
    """Each includes the ones before it."""

    NONE = 0, "Nothing"
    INBOX = 1, "Inbox"
    MAIL = 2, "Inbox and mail"


class Preference(models.Model):
    """How someone hears of a topic. Without a row, its default holds."""

    user = models.ForeignKey(User, models.CASCADE, related_name="preferences", db_index=False)
    topic = models.CharField(max_length=30, choices=Topic)
    channel = models.PositiveSmallIntegerField(choices=Channel)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "topic"], name="preference_unique")]

    def __str__(self) -> str:
        return self.topic


class Watch(models.Model):
    """Someone hears of all runs and decided releases of a project, and not only of their own."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="watches", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="watches")

    class Meta:
        verbose_name_plural = "watches"
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="watch_unique")]

    def __str__(self) -> str:
        return f"Watch {self.pk}"


class Message(models.Model):
    """One entry of an inbox."""

    user = models.ForeignKey(User, models.CASCADE, related_name="inbox", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    topic = models.CharField(max_length=30, choices=Topic, help_text="The most pressing of those that it has.")
    title = models.CharField()
    lines = models.JSONField(default=list, blank=True)
    page = models.CharField(help_text="What follows the project's path and /-/, so that the project can move.")
    created_ms = models.BigIntegerField(default=now_ms)
    is_read = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["user", "is_read"], name="inbox"),
            models.Index(fields=["project", "page"], name="messages_by_page"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"{settings.PATH_PREFIX}/{self.project.path}/-/{self.page}"


class Mail(models.Model):
    """A message by mail or, without one, a link to reset a password. Its text is written when it is sent."""

    user = models.ForeignKey(User, models.CASCADE, related_name="mails")
    message = models.OneToOneField(Message, models.CASCADE, null=True, blank=True, related_name="mail")
    eid = models.CharField("mail id", default=new_id)
    created_ms = models.BigIntegerField(default=now_ms)
    due_ms = models.BigIntegerField(null=True, blank=True, help_text="None once it is sent or given up.")
    attempts = models.IntegerField(default=0)
    error = models.TextField(blank=True, help_text="Of the last attempt.")

    class Meta:
        indexes = [models.Index(fields=["due_ms", "id"], condition=Q(due_ms__isnull=False), name="mail_queue")]

    def __str__(self) -> str:
        return self.eid
