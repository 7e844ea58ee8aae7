"""Asks the database and the storage at each scrape. One that does not answer in time counts as down."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from queue import SimpleQueue

from django.db import connection
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from database.connections import drop_pooled_connections, release_connection, wait_for_connection
from database.fields import now_ms
from notifications.selectors import earliest_due_ms
from packages_app.storage import StorageOutage, blob_storage
from packages_app.storage.folder import FolderStorage

# Prometheus gives a scrape 10 s.
TIMEOUT_SECONDS = 3

logger = logging.getLogger("shortlist.monitoring")


class Probe:
    """Runs a check in a thread of its own, one at a time. So a check that hangs holds no scrape, and only one thread.

    An executor would do, but Python waits for its threads at the exit.
    """

    def __init__(self, name: str, check: Callable[[], list[Metric]]) -> None:
        self.name, self._check = name, check
        self._lock = threading.Lock()
        self._asked: SimpleQueue[Future[list[Metric] | None]] = SimpleQueue()
        self._latest: Future[list[Metric] | None] | None = None

    def ask(self) -> Future[list[Metric] | None]:
        """Start a check, or join the one that is running. Its result is None if it failed."""
        with self._lock:
            if self._latest is None:
                threading.Thread(target=self._answer, name=f"probe_{self.name}", daemon=True).start()
            if self._latest is None or self._latest.done():
                self._latest = Future()
                self._asked.put(self._latest)
            return self._latest

    def _answer(self) -> None:
        while answer := self._asked.get():
            try:
                answer.set_result(self._check())
            except Exception as error:
                if not isinstance(error, StorageOutage):  # The storage has logged it.
                    logger.error("The %s failed: %s", self.name, error)
                answer.set_result(None)


def _check_database() -> list[Metric]:
    try:
        wait_for_connection(TIMEOUT_SECONDS - 1)
        due_ms = earliest_due_ms()
    except Exception:
        drop_pooled_connections()
        raise
    finally:
        release_connection()
    lag = 0 if due_ms is None else max(0, now_ms() - due_ms) / 1000
    found: list[Metric] = [
        GaugeMetricFamily("shortlist_webhook_lag_seconds", "How long the longest due delivery has waited.", lag)
    ]
    if connection.vendor == "sqlite":
        found.append(_free_bytes("database", str(connection.settings_dict["NAME"])))
    return found


def _check_storage() -> list[Metric]:
    storage = blob_storage()
    storage.check()
    return [_free_bytes("storage", str(storage))] if isinstance(storage, FolderStorage) else []


def _free_bytes(name: str, path: str) -> Metric:
    free = shutil.disk_usage(path).free
    return GaugeMetricFamily(f"shortlist_{name}_free_bytes", f"Room left on the disk of the {name}.", free)


PROBES = [Probe("database", _check_database), Probe("storage", _check_storage)]


def collect() -> Iterator[Metric]:
    """Yield whether each is up, and what those that are had to say."""
    answers = {probe.name: probe.ask() for probe in PROBES}
    wait(answers.values(), TIMEOUT_SECONDS)
    for name, answer in answers.items():
        found = answer.result() if answer.done() else None
        yield GaugeMetricFamily(f"shortlist_{name}_up", f"Whether the {name} answered this scrape.", found is not None)
        yield from found or ()
