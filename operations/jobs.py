"""The instance's own background work."""

from django.db import connection

from database.statements import fetch
from database.writer_queue import checkpoint_is_due
from jobs.registry import job
from operations import nodes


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
