"""Sends mail, and webhooks' deliveries.

Of deliveries, only the job's thread talks to the database. Each attempt has a thread of its own, so a slow receiver
holds up nobody.
"""

import logging
from concurrent.futures import wait

from database.fields import now_ms
from jobs.registry import job
from notifications.models import Delivery, DeliveryState
from notifications.services import deliveries, mails
from notifications.webhooks.attempts import Attempt, Outcome
from projects import mail

MAX_CONCURRENT_ATTEMPTS = 128
STOP_GRACE_SECONDS = 1
_INTERRUPTED = Outcome(error="The server stopped.")

logger = logging.getLogger("shortlist.webhooks")
_running: dict[Attempt, Delivery] = {}


# Each mail is claimed, so there is no need for the job's lock.
@job(every=10, exclusive=False)
def send_mail() -> float | None:
    return mails.send_next() if mail.is_on() else None


def _interrupt_attempts() -> None:
    """Give attempts a moment to end. Cut the rest, and leave them for the next server to send."""
    wait([attempt.outcome for attempt in _running], STOP_GRACE_SECONDS)
    for attempt in _running:
        attempt.end(_INTERRUPTED)
    _finish_ended_attempts()


# Attempts outlast a call, so each webhook has a lease in place of the job's lock.
@job(every=5, exclusive=False, on_stop=_interrupt_attempts)
def send_deliveries() -> float | None:
    """Store the outcomes of ended attempts, start those that are due, and return the seconds until the next."""
    _finish_ended_attempts()
    for due_ms, webhook_pk in deliveries.next_due_times():
        if (seconds := (due_ms - now_ms()) / 1000) > 0:
            return seconds
        if len(_running) >= MAX_CONCURRENT_ATTEMPTS or send_deliveries.stopping.is_set():
            break
        if leased := deliveries.lease_next(webhook_pk):
            attempt = Attempt(*leased)
            _running[attempt] = leased[0]
            attempt.outcome.add_done_callback(lambda _: send_deliveries.woken.set())
    return None


def _finish_ended_attempts() -> None:
    for attempt in [each for each in _running if each.outcome.done()]:
        outcome = attempt.outcome.result()
        delivery = deliveries.finish_attempt(_running[attempt], None if outcome is _INTERRUPTED else outcome)
        del _running[attempt]
        if delivery and delivery.state == DeliveryState.FAILED:
            cause = outcome.error or f"The receiver answered {outcome.status}."
            logger.warning("Gave up the delivery %s of webhook %s: %s", delivery.eid, delivery.webhook.eid, cause)
