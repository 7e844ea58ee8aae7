"""Webhooks, and the log of what was sent to them."""

import uuid

from django.db import models
from django.db.models import Q
from urllib3.util import parse_url

from database.fields import now_ms
from projects.models import Project


def new_id() -> str:
    return str(uuid.uuid4())


class Webhook(models.Model):
    """A URL that is told of some of a project's events."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="webhooks", db_index=False)
    eid = models.CharField("webhook id", default=new_id)
    name = models.CharField()
    description = models.TextField(blank=True)
    url = models.CharField("URL")
    events = models.JSONField(help_text="Such as model_version.created.")
    topics = models.JSONField(default=list, db_default=[], blank=True, help_text="Such as run.failed.")
    is_chat = models.BooleanField(default=False, db_default=False, help_text="It is sent text, as Slack takes it.")
    # Signing needs the secret itself, so it cannot be hashed. No form and no admin shows a field that is not editable.
    secret = models.CharField(blank=True, editable=False)
    is_active = models.BooleanField(default=True)
    is_paused = models.BooleanField(default=False, help_text="Since a restore. Its deliveries wait.")
    leased_until = models.DateTimeField(null=True, blank=True, help_text="Until then, one process is sending to it.")
    author = models.CharField(blank=True)
    created_ms = models.BigIntegerField(default=now_ms)
    updated_ms = models.BigIntegerField(default=now_ms)

    class Meta:
        db_table = "registry_webhook"
        constraints = [models.UniqueConstraint(fields=["project", "eid"], name="webhook_id_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def subscriptions(self) -> list[str]:
        return [*self.events, *self.topics]

    @property
    def host(self) -> str:
        return str(parse_url(self.url).netloc)

    @property
    def shown_url(self) -> str:
        """The URL without the password that it may hold."""
        url = parse_url(self.url)
        return str(url._replace(auth="***")) if url.auth else self.url


class DeliveryState(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"
    STOPPED = "stopped"


class Delivery(models.Model):
    """One event for one webhook, with the outcome of its last attempt. These rows are both the queue and its log."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    eid = models.CharField("delivery id", default=new_id)
    event = models.CharField()
    body = models.TextField(help_text="The same text is sent at every attempt.")
    subject = models.CharField(blank=True, help_text="The model or prompt, with the version and alias or tag.")
    is_test = models.BooleanField(default=False)
    state = models.CharField(choices=DeliveryState, default=DeliveryState.PENDING)
    created_ms = models.BigIntegerField(default=now_ms)
    due_ms = models.BigIntegerField(null=True, blank=True)

    attempts = models.IntegerField(default=0)
    earlier_attempts = models.IntegerField(default=0, help_text="Those made before it was last sent again.")
    attempted_ms = models.BigIntegerField(null=True, blank=True)
    response_status = models.IntegerField(null=True, blank=True)
    response_body = models.TextField(blank=True)
    error = models.TextField(blank=True)

    class Meta:
        db_table = "registry_delivery"
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(fields=["webhook", "id"], name="delivery_log"),
            models.Index(fields=["webhook", "due_ms", "id"], condition=Q(due_ms__isnull=False), name="delivery_queue"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(state="pending", due_ms__isnull=False) | ~Q(state="pending") & Q(due_ms=None),
                name="pending_delivery_is_due",
            )
        ]

    def __str__(self) -> str:
        return f"{self.event} {self.eid}"


class DeliveryAttempt(models.Model):
    """The outcome of one attempt. It stays as long as its delivery."""

    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="log", db_index=False)
    number = models.IntegerField()
    attempted_ms = models.BigIntegerField()
    response_status = models.IntegerField(null=True, blank=True)
    response_body = models.TextField(blank=True)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["delivery", "number"], name="delivery_attempt_unique")]

    def __str__(self) -> str:
        return f"Attempt {self.number}"
