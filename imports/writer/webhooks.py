"""Webhooks. A source does not give out their secrets, so they come disabled; from then on they are the project's."""

from database.transactions import write_transaction
from imports.models import Origin
from imports.records import WebhookRecord
from imports.writer.job import Job
from notifications.services import webhooks
from notifications.webhooks.events import FIELDS


def write_webhook(job: Job, record: WebhookRecord) -> None:
    what = f"the webhook '{record.name}'"
    origin = job.origin(Origin.Kind.WEBHOOK, record.id)
    if job.was_purged(origin, what):
        return
    if origin.pk or job.actor.project.webhooks.filter(eid=record.id).exists():
        job.report.count("webhooks", "unchanged")
        return
    # With none that is known, the service says why.
    events = [event for event in record.events if event in FIELDS] or record.events
    with write_transaction():
        origin.webhook = webhooks.create_webhook(
            job.actor,
            eid=record.id,
            name=record.name,
            description=record.description,
            url=record.url,
            events=events,
            is_active=False,
        )
        origin.save()
    job.report.count("webhooks", "new")
    job.report.note(f"Disabled: {what} came without its secret. Give it one, and enable it, in Settings > Webhooks.")
    if unknown := [event for event in record.events if event not in events]:
        job.report.fail(f"some events of {what}", f"Shortlist has no {', '.join(unknown)}.")
