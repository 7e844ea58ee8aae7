"""Write transactions, and the locks on rows that they hold."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from django.db import DEFAULT_DB_ALIAS, OperationalError, connections, models, transaction

from database.writer_queue import sqlite_write_lock

Row = TypeVar("Row", bound=models.Model)


class _Commits(threading.local):
    count = 0


_commits = _Commits()


@contextmanager
def write_transaction() -> Iterator[None]:
    """Open a service's transaction. Use it as a decorator or in a `with`; it nests."""
    database = connections[DEFAULT_DB_ALIAS]
    is_outermost = not database.in_atomic_block
    queue = is_outermost and database.vendor == "sqlite"
    may_be_stored = False
    try:
        with sqlite_write_lock(database.settings_dict["NAME"]) if queue else nullcontext(), transaction.atomic():
            yield
            may_be_stored = is_outermost
    except OperationalError as error:
        # Then SQLite's log lacks the commit. One that reports any other error may still have happened.
        if getattr(error.__cause__, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
            may_be_stored = False
        raise
    finally:
        _commits.count += may_be_stored


def possible_commits() -> int:
    """Return how many of this thread's write transactions were stored, or may have been."""
    return _commits.count


def locked(rows: models.QuerySet[Row]) -> models.QuerySet[Row]:
    """Lock these rows against other writers until the transaction ends. On SQLite there is no other writer.

    Take locks in this order: dataset, model, experiment, candidate, logged model, trace, collection, package.
    """
    return rows.select_for_update(of=["self"], no_key=True)
