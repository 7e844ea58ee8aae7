"""The thread in each of `serve`'s workers that sends webhooks' deliveries.

It alone talks to the database. Each attempt has a thread of its own, so a slow receiver holds up nobody else.
"""

import logging
import threading
from concurrent.futures import wait

from django.db import InterfaceError, OperationalError, connection

from database.connections import drop_pooled_connections, release_connection
from database.fields import now_ms
from notifications.models import Delivery, DeliveryState
from notifications.services import deliveries
from notifications.webhooks.exchange import Exchange, Outcome

# A worker's own changes wake it at once. It looks this often for what other processes have queued or left behind.
POLL_SECONDS = 5
AT_ONCE = 128
STOPPING_SECONDS = 1
_INTERRUPTED = Outcome(error="The server stopped.")

logger = logging.getLogger("shortlist.webhooks")


class Sender(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="webhooks", daemon=True)
        self._running: dict[Exchange, Delivery] = {}
        self._is_stopping = False

    def stop(self) -> None:
        """Attempts get a moment to end. Those that need longer are cut, and left for the next server to send."""
        self._is_stopping = True
        deliveries.work_arrived.set()
        self.join(STOPPING_SECONDS + 2)

    def run(self) -> None:
        is_away = False
        while True:
            deliveries.work_arrived.clear()
            is_last, seconds = self._is_stopping, float(POLL_SECONDS)
            try:
                if is_last:
                    self._interrupt()
                self._finish_ended()
                if not is_last:
                    seconds = self._start_due()
                is_away = False
            except (OperationalError, InterfaceError) as error:
                if not is_away:
                    logger.error("Webhooks wait for the database: %s", error)
                is_away = True
                drop_pooled_connections()
            except Exception:
                logger.exception("Sending webhooks failed")
            if is_last:
                connection.close()
                return
            release_connection()
            deliveries.work_arrived.wait(seconds)

    def _start_due(self) -> float:
        """Gives the seconds until there may be more to do."""
        for due_ms, webhook_pk in deliveries.next_turns():
            if (seconds := (due_ms - now_ms()) / 1000) > 0:
                return min(seconds, POLL_SECONDS)
            if len(self._running) >= AT_ONCE or self._is_stopping:
                break
            if leased := deliveries.lease(webhook_pk):
                exchange = Exchange(*leased)
                self._running[exchange] = leased[0]
                exchange.outcome.add_done_callback(lambda _: deliveries.work_arrived.set())
        return POLL_SECONDS

    def _finish_ended(self) -> None:
        for exchange in [each for each in self._running if each.outcome.done()]:
            outcome = exchange.outcome.result()
            delivery = deliveries.finish(self._running[exchange], None if outcome is _INTERRUPTED else outcome)
            del self._running[exchange]
            if delivery and delivery.state == DeliveryState.FAILED:
                cause = outcome.error or f"The receiver answered {outcome.status}."
                logger.warning("Gave up the delivery %s of webhook %s: %s", delivery.eid, delivery.webhook.eid, cause)

    def _interrupt(self) -> None:
        wait([exchange.outcome for exchange in self._running], STOPPING_SECONDS)
        for exchange in self._running:
            exchange.end(_INTERRUPTED)
