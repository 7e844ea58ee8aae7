"""Gives the room of deleted rows in SQLite's file back to the disk. PostgreSQL's autovacuum looks after itself."""

import shutil
from collections.abc import Callable
from pathlib import Path

from django.db import OperationalError, connection

from database.statements import fetch
from database.writer_queue import sqlite_write_lock

# Frames of metrics come and go all the time, and reuse this much.
SPARE_BYTES = 8 * 1024**2
PAGES_PER_STEP = 256
# A rewrite of less is over before anyone would wonder.
QUIET_BYTES = 32 * 1024**2
_INCREMENTAL = 2


def shrink_step() -> bool:
    """Give back up to a megabyte, in a turn of its own among the writers. Return whether it did."""
    if connection.vendor != "sqlite" or connection.in_atomic_block or needs_rewrite():
        return False
    if (excess := _pragma("freelist_count") - SPARE_BYTES // _pragma("page_size")) <= 0:
        return False
    with sqlite_write_lock(connection.settings_dict["NAME"]), connection.wrap_database_errors:
        # Only a script is sure to be run to its end. A cursor may stop after the first page.
        connection.connection.executescript(f"PRAGMA incremental_vacuum({min(excess, PAGES_PER_STEP)})")
    # The file is cut when its log is copied into it.
    fetch("PRAGMA wal_checkpoint(PASSIVE)")
    return True


def needs_rewrite() -> bool:
    """Return whether the file is of the kind that cannot shrink in steps, as SQLite makes it and 0.1.0 left it."""
    return connection.vendor == "sqlite" and _pragma("auto_vacuum") != _INCREMENTAL


def rewrite(say: Callable[[str], None]) -> None:
    """Rewrite the file as one that can shrink, if the disk has room. No one can write meanwhile.

    It is one transaction: if it fails or is killed, the file stays as it was.
    """
    path = Path(connection.settings_dict["NAME"])
    size = (_pragma("page_count") - _pragma("freelist_count")) * _pragma("page_size")
    later = "It works as it is, but cannot shrink. The next `shortlist migrate` or `serve` tries again."
    # A temporary copy, the same again in the log, and some to spare for others on the disk.
    if shutil.disk_usage(path.parent).free < (needed := size * 5 // 2):
        say(f"The database was not compacted, since that needs {needed // 1024**2 + 1:,} MB of free space. {later}")
        return
    if size > QUIET_BYTES:
        say("Compacting the database. This happens once.")
    try:
        with sqlite_write_lock(connection.settings_dict["NAME"]):
            fetch(f"PRAGMA auto_vacuum={_INCREMENTAL}")
            fetch("VACUUM")
    except OperationalError as error:
        say(f"The database was not compacted: {error}. {later}")
    fetch("PRAGMA wal_checkpoint(PASSIVE)")
    # The last connection to close removes the log, which is as large as the database now.
    connection.close()


def _pragma(name: str) -> int:
    return int(fetch(f"PRAGMA {name}")[0][0])
