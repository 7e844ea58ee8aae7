"""Finds webhooks within one project, and measures the instance's queue of deliveries."""

from django.db.models import Min, OuterRef, Subquery

from notifications.models import Delivery, Webhook
from projects.models import Project
from protocol.errors import NotFound, shorten


def get_webhook(project: Project, eid: str) -> Webhook:
    if webhook := project.webhooks.filter(eid=eid).first():
        return webhook
    raise webhook_not_found(eid)


def webhook_not_found(eid: str) -> NotFound:
    return NotFound(f"Webhook with ID {shorten(eid)} not found.")


def count_pending_deliveries() -> int:
    return Delivery.objects.filter(due_ms__isnull=False).count()


def earliest_due_ms() -> int | None:
    """Return when the first delivery is or was due, of the webhooks that may send. It reads one row for each."""
    queue = Delivery.objects.filter(webhook=OuterRef("pk"), due_ms__isnull=False).order_by("due_ms")
    sending = Webhook.objects.filter(is_active=True, is_paused=False)
    due_ms: int | None = sending.aggregate(first=Min(Subquery(queue.values("due_ms")[:1])))["first"]
    return due_ms
