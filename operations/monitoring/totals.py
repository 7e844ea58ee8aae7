"""Figures that take a pass over a table. A job measures them for the whole node, and a scrape only reads the result."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from django.db import connection
from django.db.models import Count, Sum
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from database.locks import file_lock, refuse_to_wait
from database.statements import fetch
from notifications.selectors import count_pending_deliveries
from operations.monitoring.folder import node_folder
from packages_app.models import Blob
from tracking.series.rows import count_unfolded_points

EVERY_SECONDS = 60
# On a database so large that measuring is slow, it is done more rarely.
MAX_SHARE_OF_TIME = 0.01

MEANINGS = {
    "shortlist_storage_bytes": "Bytes in the file storage, with the trash and what gc would free.",
    "shortlist_storage_blobs": "Blobs in the file storage.",
    "shortlist_database_bytes": "Size of the database.",
    "shortlist_unfolded_points": "Points of metrics that are not yet folded into chunks.",
    "shortlist_webhook_pending_deliveries": "Deliveries that wait for a first or a further attempt.",
}


class Totals(msgspec.Struct):
    values: dict[str, int]
    measured_at: float
    due_at: float


def measure_totals() -> float:
    """Measure the totals if they are due, and return the seconds until they are due again."""
    with file_lock(node_folder() / "totals.lock", on_wait=refuse_to_wait):
        totals = _stored()
        if totals is None or totals.due_at <= time.monotonic():
            connection.ensure_connection()  # The wait for it is not the cost of measuring.
            started = time.monotonic()
            values = _measure()
            pause = max(EVERY_SECONDS, (time.monotonic() - started) / MAX_SHARE_OF_TIME)
            totals = Totals(values, started, started + pause)
            draft = _file().with_suffix(".draft")
            draft.write_bytes(msgspec.json.encode(totals))
            draft.replace(_file())
    return max(0, totals.due_at - time.monotonic())


def collect() -> Iterator[Metric]:
    """Yield the last totals with their age, or nothing before the first."""
    if totals := _stored():
        for name, value in totals.values.items():
            yield GaugeMetricFamily(name, MEANINGS[name], value)
        age = time.monotonic() - totals.measured_at
        yield GaugeMetricFamily("shortlist_totals_age_seconds", "How long ago the totals were measured.", age)


def _measure() -> dict[str, int]:
    blobs = Blob.objects.filter(is_pending=False).aggregate(bytes=Sum("size", default=0), count=Count("*"))
    return {
        "shortlist_storage_bytes": blobs["bytes"],
        "shortlist_storage_blobs": blobs["count"],
        "shortlist_database_bytes": _database_bytes(),
        "shortlist_unfolded_points": count_unfolded_points(),
        "shortlist_webhook_pending_deliveries": count_pending_deliveries(),
    }


def _database_bytes() -> int:
    if connection.vendor == "postgresql":
        return int(fetch("SELECT pg_database_size(current_database())")[0][0])
    return int(fetch("PRAGMA page_count")[0][0] * fetch("PRAGMA page_size")[0][0])


def _stored() -> Totals | None:
    with suppress(FileNotFoundError):
        return msgspec.json.decode(_file().read_bytes(), type=Totals)
    return None


def _file() -> Path:
    return node_folder() / "totals.json"
