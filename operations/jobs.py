"""The instance's own background work."""

from django.db import connection

from database.connections import close_sqlite_connection
from database.statements import fetch
from database.writer_queue import checkpoint_is_due
from jobs.registry import job
from operations import nodes
from operations.storage import upkeep
from packages_app.services.blobs import merge_is_due


@job(every=30, exclusive=False)
def keep_serving_lock() -> None:
    """Take the nodes' lock again if nobody has it, as after a restart of PostgreSQL."""
    if not nodes.is_any_serving(grace=0):
        nodes.hold_serving_lock()


@job(every=3600, exclusive=False, woken=checkpoint_is_due)
def checkpoint_log() -> None:
    """Copy SQLite's log into its file. A commit would do that once the log is long, with all other writers waiting."""
    if connection.vendor == "sqlite":
        fetch("PRAGMA wal_checkpoint(PASSIVE)")


@job(every=3600, woken=merge_is_due, on_stop=upkeep.record_progress)
def tend_storage() -> None:
    """Apply the retention rules, free unused bytes, shrink SQLite's file and merge duplicates."""
    try:
        upkeep.tend(tend_storage.stopping)
    finally:
        # Its cache would take up memory for the hour.
        close_sqlite_connection()
