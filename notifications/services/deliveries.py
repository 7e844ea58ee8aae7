"""The life of a queued delivery: leased to one process, and tried until it succeeds or is given up."""

import threading
import time
from datetime import timedelta

from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Now

from database.connections import release_connection
from database.fields import now_ms
from database.transactions import locked, write_transaction
from notifications.models import Delivery, DeliveryState, Webhook
from notifications.services import webhooks
from notifications.webhooks import events
from notifications.webhooks.exchange import SECONDS, Exchange, Outcome
from projects.actors import Actor
from projects.models import Role
from protocol.errors import Conflict, NotFound, TooManyRequests

RETRY_SECONDS = (2, 10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
LONGEST_RETRY_AFTER = 3600
# It outlasts any attempt, and is read from the database's clock, on which all nodes agree.
LEASE = timedelta(seconds=2 * SECONDS)

work_arrived = threading.Event()
"""Wakes this process's sender."""

_tests_at_once = threading.Semaphore(4)


@write_transaction()
def send_again(actor: Actor, delivery: Delivery) -> None:
    """With the same id and body, and a new round of attempts."""
    webhook = webhooks.claim(actor, delivery.webhook)
    if not webhook.is_active:
        raise Conflict(f"The webhook {webhook} is disabled. Enable it first.")
    if not webhook.deliveries.filter(pk=delivery.pk).update(state=DeliveryState.PENDING, due_ms=now_ms(), attempts=0):
        raise NotFound("There is no such delivery here.")
    transaction.on_commit(work_arrived.set)


def send_test(actor: Actor, webhook: Webhook, event: str | None = None) -> Delivery:
    """Sends an example at once, and only once, even to a disabled webhook. The caller waits for the answer."""
    actor.require(Role.MAINTAINER)
    (event,) = events.check([event or webhook.events[0]])
    delivery = Delivery(webhook=webhook, event=event, body=events.example_body(event), is_test=True)
    if not _tests_at_once.acquire(blocking=False):
        raise TooManyRequests("Other webhooks are being tested. Try again in a few seconds.")
    try:
        release_connection()
        outcome = Exchange(delivery, time.monotonic()).outcome.result()
    finally:
        _tests_at_once.release()
    with write_transaction():
        webhooks.claim(actor, webhook)
        _note(delivery, outcome, may_retry=False)
    return delivery


def next_turns() -> list[tuple[int, int]]:
    """When each webhook that nobody is sending to has its next delivery, and its key; the earliest first."""
    first = _pending().filter(webhook=OuterRef("pk")).values("due_ms")[:1]
    turns = _free().annotate(due_ms=Subquery(first)).filter(due_ms__isnull=False)
    return sorted(turns.values_list("due_ms", "pk"))


@write_transaction()
def lease(webhook_pk: int) -> tuple[Delivery, float] | None:
    """The webhook's next delivery, unless another process was quicker, and when the lease began.

    A webhook gets one delivery at a time, the longest due first.
    """
    if not locked(_free().filter(pk=webhook_pk)).first():
        return None
    if not (delivery := _pending().filter(webhook=webhook_pk, due_ms__lte=now_ms()).first()):
        return None
    since = time.monotonic()
    Webhook.objects.filter(pk=webhook_pk).update(leased_until=Now() + LEASE)
    delivery.webhook = Webhook.objects.get(pk=webhook_pk)
    return delivery, since


@write_transaction()
def finish(leased: Delivery, outcome: Outcome | None) -> Delivery | None:
    """Gives the lease back, and the delivery as it now stands. Without an outcome, the attempt does not count."""
    webhook = locked(Webhook.objects.filter(pk=leased.webhook_id)).first()
    # The lease has passed to another process if the database was away for long.
    if not webhook or webhook.leased_until != leased.webhook.leased_until:
        return None
    Webhook.objects.filter(pk=webhook.pk).update(leased_until=None)
    delivery = locked(Delivery.objects.filter(pk=leased.pk)).first()
    if delivery and outcome:
        _note(delivery, outcome, may_retry=delivery.state == DeliveryState.PENDING)
    return delivery


def _free() -> QuerySet[Webhook]:
    return Webhook.objects.filter(Q(leased_until=None) | Q(leased_until__lt=Now()), is_active=True)


def _pending() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due_ms__isnull=False).order_by("due_ms", "pk")


def _note(delivery: Delivery, outcome: Outcome, *, may_retry: bool) -> None:
    delivery.response_status, delivery.response_body, delivery.error = outcome.status, outcome.body, outcome.error
    delivery.attempted_ms = now = now_ms()
    if outcome.is_success:
        delivery.state, delivery.due_ms = DeliveryState.DELIVERED, None
    elif may_retry and not outcome.is_final and delivery.attempts < len(RETRY_SECONDS):
        seconds = max(RETRY_SECONDS[delivery.attempts], min(outcome.retry_after, LONGEST_RETRY_AFTER))
        delivery.due_ms = now + seconds * 1000
    else:
        delivery.state, delivery.due_ms = DeliveryState.FAILED, None
    delivery.attempts += 1
    delivery.save()
