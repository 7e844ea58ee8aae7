"""Webhooks. A source does not give out their secrets, so they come disabled; from then on they are the project's."""

from database.transactions import write_transaction
from imports.models import Origin
from imports.records import WebhookRecord
from imports.writer.context import ImportContext
from notifications.services import webhooks
from notifications.webhooks.events import FIELDS


def write_webhook(context: ImportContext, record: WebhookRecord) -> None:
    """Create a webhook, disabled, unless it has come before."""
    what = f"the webhook '{record.name}'"
    origin = context.origin(Origin.Kind.WEBHOOK, record.id)
    if context.was_purged(origin, what):
        return
    if origin.pk or context.actor.project.webhooks.filter(eid=record.id).exists():
        context.report.count("webhooks", "unchanged")
        return
    # With none that is known, the service says why.
    events = [event for event in record.events if event in FIELDS] or record.events
    with write_transaction():
        origin.webhook = webhooks.create_webhook(
            context.actor,
            eid=record.id,
            name=record.name,
            description=record.description,
            url=record.url,
            events=events,
            is_active=False,
        )
        origin.save()
    context.report.count("webhooks", "new")
    context.report.note(
        f"Disabled: {what} came without its secret. Give it one, and enable it, in Settings > Webhooks."
    )
    if unknown := [event for event in record.events if event not in events]:
        context.report.fail(f"some events of {what}", f"Shortlist has no {', '.join(unknown)}.")
