"""Write transactions, and the locks on rows that they hold."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction

from database.writer_queue import sqlite_write_lock

Row = TypeVar("Row", bound=models.Model)


@contextmanager
def write_transaction() -> Iterator[None]:
    """Open a service's transaction. Use it as a decorator or in a `with`; it nests."""
    database = connections[DEFAULT_DB_ALIAS]
    queue = database.vendor == "sqlite" and not database.in_atomic_block
    with sqlite_write_lock(database.settings_dict["NAME"]) if queue else nullcontext(), transaction.atomic():
        yield


def locked(rows: models.QuerySet[Row]) -> models.QuerySet[Row]:
    """Lock these rows against other writers until the transaction ends. On SQLite there is no other writer.

    Take locks in this order: model, experiment, candidate, logged model, trace, package.
    """
    return rows.select_for_update(of=["self"], no_key=True)
