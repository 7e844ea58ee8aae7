"""Whole tables: reading them as of one moment, walking them in flat memory, and replacing their rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeVar

from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Model, QuerySet

from database.statements import fetch, placeholders

Row = TypeVar("Row", bound=Model)


def models_by_table(apps: Apps) -> dict[str, type[Model]]:
    """Return every model that has a table of its own, those behind many-to-many fields too."""
    found = [model for model in apps.get_models(include_auto_created=True) if model._meta.can_migrate(connection)]
    return {model._meta.db_table: model for model in sorted(found, key=lambda model: model._meta.db_table)}


def in_batches(rows: QuerySet[Row], size: int = 500) -> Iterator[list[Row]]:
    """Yield the rows by primary key. No cursor stays open in between, so the caller may write, or take its time."""
    rows = rest = rows.order_by("pk")
    while batch := list(rest[:size]):
        rest = rows.filter(pk__gt=batch[-1].pk)
        yield batch


@contextmanager
def snapshot() -> Iterator[None]:
    """Make all reads in the block see the database as it was at the first of them. Writers go on meanwhile."""
    connection.ensure_connection()
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "postgresql":
        with transaction.atomic():
            _execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    else:
        sqlite: Any = connection
        usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            sqlite.transaction_mode = usual


@contextmanager
def schema_transaction() -> Iterator[None]:
    """Open a transaction in which migrations can run."""
    # SQLite changes a schema only with its key checks off, and cannot switch them inside a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


def lock_tables(tables: Iterable[str]) -> None:
    """Keep all others from these tables until the transaction ends. On SQLite, a transaction is the only writer."""
    if connection.vendor == "postgresql":
        _execute(f"LOCK TABLE {', '.join(map(_quoted, tables))}")


def drop(tables: Iterable[str]) -> None:
    for table in tables:
        _execute(f"DROP TABLE {_quoted(table)}{' CASCADE' if connection.vendor == 'postgresql' else ''}")


@contextmanager
def refilling(tables: list[str]) -> Iterator[None]:
    """Empty the tables, and check their foreign keys once, when the block has filled them. Needs a transaction."""
    for statement in connection.ops.sql_flush(no_style(), tables, reset_sequences=True):
        _execute(statement)
    if connection.vendor == "postgresql":
        # Even deferred, a key is checked row by row, which takes many times longer than the load.
        keys = fetch(
            "SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid) FROM pg_constraint "
            "WHERE contype = 'f' AND conrelid = ANY(%s::regclass[])",
            [list(map(_quoted, tables))],
        )
        for table, name, _ in keys:
            _execute(f"ALTER TABLE {table} DROP CONSTRAINT {_quoted(name)}")
        yield
        for table, name, definition in keys:
            _execute(f"ALTER TABLE {table} ADD CONSTRAINT {_quoted(name)} {definition}")
        _execute(f"ANALYZE {', '.join(map(_quoted, tables))}")
    else:
        yield
        connection.check_constraints(tables)


def load(table: str, columns: Sequence[str], batches: Iterable[Sequence[Sequence[Any]]]) -> None:
    """Insert the rows by the quickest way that the database has."""
    target = f"{_quoted(table)} ({', '.join(map(_quoted, columns))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in chain.from_iterable(batches):
                    copy.write_row(row)
        else:
            # Given an iterator, Django's executemany keeps every row that it has seen.
            for batch in batches:
                cursor.executemany(f"INSERT INTO {target} VALUES ({placeholders(columns)})", batch)


def last_id(model: type[Model]) -> int | None:
    """Return the highest id that the table has ever given out, if it gives out any."""
    if (field := model._meta.auto_field) is None:
        return None
    if connection.vendor == "postgresql":
        sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
        found = fetch(sql, [_quoted(model._meta.db_table), field.column])
    else:
        found = fetch("SELECT seq FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
    return (found[0][0] or None) if found else None


def set_last_id(model: type[Model], value: int) -> None:
    table, field = model._meta.db_table, model._meta.auto_field
    if field is None:
        return
    if connection.vendor == "postgresql":
        fetch("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [_quoted(table), field.column, value])
    else:
        fetch("DELETE FROM sqlite_sequence WHERE name = %s", [table])
        fetch("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, value])


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)


def _execute(sql: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql)
