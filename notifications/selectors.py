"""Finds webhooks within one project."""

from notifications.models import Webhook
from projects.models import Project
from protocol.errors import NotFound, shorten


def get_webhook(project: Project, eid: str) -> Webhook:
    if webhook := project.webhooks.filter(eid=eid).first():
        return webhook
    raise webhook_not_found(eid)


def webhook_not_found(eid: str) -> NotFound:
    return NotFound(f"Webhook with ID {shorten(eid)} not found.")
