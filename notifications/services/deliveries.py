"""The queue of deliveries. Each is leased to one process, and tried until it succeeds or is given up."""

import threading
import time
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Now

from database.connections import release_connection
from database.fields import now_ms
from database.statements import batches
from database.transactions import locked, write_transaction
from jobs.registry import wake_on_commit
from notifications import news
from notifications.models import Delivery, DeliveryState, Topic, Webhook
from notifications.services import webhooks
from notifications.webhooks import events
from notifications.webhooks.attempts import TIMEOUT_SECONDS, Attempt, Outcome
from projects.actors import Actor
from projects.models import Role
from protocol.errors import Conflict, NotFound, TooManyRequests

RETRY_SECONDS = (2, 10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
MAX_RETRY_AFTER_SECONDS = 3600
# It outlasts any attempt, and is read from the database's clock, on which all nodes agree.
LEASE_DURATION = timedelta(seconds=2 * TIMEOUT_SECONDS)

_test_slots = threading.Semaphore(4)


def queue_event(project_id: int, event: str, get_facts: Callable[[], Mapping[str, object]]) -> None:
    """Queue a delivery for each active webhook of the project that wants the event.

    Call it in the transaction of the change, so that neither is stored without the other. `get_facts` gives at least
    the event's `events.FIELDS`, and is called only if someone listens.
    """
    if subscribed := [webhook for webhook in _active_webhooks(project_id) if event in webhook.events]:
        body, now = events.build_body(event, get_facts()), now_ms()
        subject = events.subject_of(body)
        Delivery.objects.bulk_create(
            Delivery(webhook=webhook, event=event, body=body, subject=subject, created_ms=now, due_ms=now)
            for webhook in subscribed
        )
        wake_on_commit("send_deliveries")


def queue_news(whole: news.News) -> None:
    """Queue one delivery for each active webhook that wants some of the news. Call it in the transaction of that."""
    for webhook in _active_webhooks(whole.project.pk):
        if (own := whole.only(webhook.topics)).items:
            _delivery_of(own, webhook, due_ms=now_ms()).save()
            wake_on_commit("send_deliveries")


@write_transaction()
def send_again(actor: Actor, delivery: Delivery) -> None:
    """Queue the delivery for a new round of attempts, with the same id and body. Its earlier attempts stay."""
    webhook = webhooks.lock_webhook(actor, delivery.webhook)
    if not webhook.is_active:
        raise Conflict(f"The webhook {webhook} is disabled. Enable it first.")
    row = webhook.deliveries.filter(pk=delivery.pk)
    if not row.update(state=DeliveryState.PENDING, due_ms=now_ms(), earlier_attempts=F("attempts")):
        raise NotFound("There is no such delivery here.")
    wake_on_commit("send_deliveries")


def send_test(actor: Actor, webhook: Webhook, event: str | None = None) -> Delivery:
    """Send an example at once, and only once, even to a disabled webhook. The caller waits for the answer."""
    actor.require(Role.MAINTAINER)
    if (event := event or webhook.subscriptions[0]) in Topic.values:
        delivery = _delivery_of(news.example(actor.project, Topic(event)), webhook, is_test=True)
    else:
        body = events.build_example_body(events.validate([event])[0])
        delivery = Delivery(webhook=webhook, event=event, body=body, subject=events.subject_of(body), is_test=True)
    if not _test_slots.acquire(blocking=False):
        raise TooManyRequests("Other webhooks are being tested. Try again in a few seconds.")
    try:
        release_connection()
        outcome = Attempt(delivery, time.monotonic()).outcome.result()
    finally:
        _test_slots.release()
    with write_transaction():
        webhooks.lock_webhook(actor, webhook)
        _record_outcome(delivery, outcome, may_retry=False)
    return delivery


def next_due_times() -> list[tuple[int, int]]:
    """Return (time of the next delivery, webhook's key) for each webhook without a lease, the earliest first."""
    first = _pending_deliveries().filter(webhook=OuterRef("pk")).values("due_ms")[:1]
    waiting = _unleased_webhooks().annotate(due_ms=Subquery(first)).filter(due_ms__isnull=False)
    return sorted(waiting.values_list("due_ms", "pk"))


@write_transaction()
def lease_next(webhook_pk: int) -> tuple[Delivery, float] | None:
    """Lease the webhook, and return its longest due delivery and the monotonic time at which the lease began.

    Return None if nothing is due or another process has the lease, so a webhook gets one delivery at a time.
    """
    if not locked(_unleased_webhooks().filter(pk=webhook_pk)).first():
        return None
    if not (delivery := _pending_deliveries().filter(webhook=webhook_pk, due_ms__lte=now_ms()).first()):
        return None
    started = time.monotonic()
    Webhook.objects.filter(pk=webhook_pk).update(leased_until=Now() + LEASE_DURATION)
    delivery.webhook = Webhook.objects.get(pk=webhook_pk)
    return delivery, started


@write_transaction()
def finish_attempt(leased: Delivery, outcome: Outcome | None) -> Delivery | None:
    """End the lease, store the outcome and return the delivery. Without an outcome, the attempt does not count."""
    webhook = locked(Webhook.objects.filter(pk=leased.webhook_id)).first()
    # The lease has passed to another process if the database was away for long.
    if not webhook or webhook.leased_until != leased.webhook.leased_until:
        return None
    Webhook.objects.filter(pk=webhook.pk).update(leased_until=None)
    delivery = locked(Delivery.objects.filter(pk=leased.pk)).first()
    if delivery and outcome:
        _record_outcome(delivery, outcome, may_retry=delivery.state == DeliveryState.PENDING)
        if outcome.is_success:
            _stop_overtaken(delivery)
    return delivery


def pause_after_restore() -> None:
    """Keep a restored instance from calling the original's receivers, until someone says that it is no mere copy."""
    webhooks.stop_pending(Delivery.objects.all(), "This was pending in a backup, and may have been delivered since.")
    Webhook.objects.filter(is_active=True).update(is_paused=True)


@write_transaction()
def resume_webhooks() -> int:
    """Let the webhooks that a restore paused send what has waited, and count them."""
    return Webhook.objects.filter(is_paused=True).update(is_paused=False)


def _active_webhooks(project_id: int) -> list[Webhook]:
    # The lock keeps a webhook from being deleted or disabled under the change, and holds up nobody else.
    lock = " FOR KEY SHARE" if connection.vendor == "postgresql" else ""
    wanted = f"id, url, events, topics, is_chat FROM {Webhook._meta.db_table} WHERE project_id = %s AND is_active"
    return list(Webhook.objects.raw(f"SELECT {wanted} ORDER BY id{lock}", [project_id]))


def _delivery_of(own: news.News, webhook: Webhook, **fields: Any) -> Delivery:
    body = own.chat_body(webhook.url) if webhook.is_chat else own.webhook_body()
    return Delivery(webhook=webhook, event=news.EVENT, body=body, subject=own.title, **fields)


def _stop_overtaken(delivered: Delivery) -> None:
    """Stop the retries of older news about the same alias or tag, which would make a receiver go back in time."""
    if delivered.event != news.EVENT and (target := events.target_of(delivered.body)):
        entity, name, *_ = target
        older = _pending_deliveries().filter(
            webhook=delivered.webhook_id, pk__lt=delivered.pk, event__startswith=f"{entity}.", subject__startswith=name
        )
        overtaken = [pk for pk, body in older.values_list("pk", "body") if events.target_of(body) == target]
        for batch in batches(overtaken):
            webhooks.stop_pending(older.filter(pk__in=batch), "A later change was delivered first, so this is stale.")


def _unleased_webhooks() -> QuerySet[Webhook]:
    return Webhook.objects.filter(Q(leased_until=None) | Q(leased_until__lt=Now()), is_active=True, is_paused=False)


def _pending_deliveries() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due_ms__isnull=False).order_by("due_ms", "pk")


def _record_outcome(delivery: Delivery, outcome: Outcome, *, may_retry: bool) -> None:
    """Save the outcome on the delivery and in its log, and schedule a retry if one is left and may help."""
    delivery.response_status, delivery.response_body, delivery.error = outcome.status, outcome.body, outcome.error
    delivery.attempted_ms = now = now_ms()
    in_this_round = delivery.attempts - delivery.earlier_attempts
    if outcome.is_success:
        delivery.state, delivery.due_ms = DeliveryState.DELIVERED, None
    elif may_retry and not outcome.is_final and in_this_round < len(RETRY_SECONDS):
        seconds = max(RETRY_SECONDS[in_this_round], min(outcome.retry_after, MAX_RETRY_AFTER_SECONDS))
        delivery.due_ms = now + seconds * 1000
    else:
        delivery.state, delivery.due_ms = DeliveryState.FAILED, None
    delivery.attempts += 1
    delivery.save()
    delivery.log.create(
        number=delivery.attempts,
        attempted_ms=now,
        response_status=outcome.status,
        response_body=outcome.body,
        error=outcome.error,
    )
