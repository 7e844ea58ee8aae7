"""Plain SQL for the busy paths, where the ORM would cost more than the database does."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

ROWS_PER_STATEMENT = 500


def fetch(sql: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    return _run(sql, params, returns_rows=True)[0]


def change(sql: str, params: Sequence[Any]) -> int:
    """Runs a statement that returns nothing, and gives the number of rows that it wrote."""
    return _run(sql, params, returns_rows=False)[1]


def insert(sql: str, rows: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """Runs an INSERT that has `{rows}` after VALUES, and gives the rows of its RETURNING clause, if it has one."""
    returned = []
    for batch in batches(rows):
        values = ",".join([f"({placeholders(batch[0])})"] * len(batch))
        params = list(chain.from_iterable(batch))
        returned += _run(sql.replace("{rows}", values), params, returns_rows="RETURNING" in sql)[0]
    return returned


def placeholders(values: Sequence[Any]) -> str:
    return ",".join(["%s"] * len(values))


def batches(rows: Sequence[Any], size: int = ROWS_PER_STATEMENT) -> Iterator[Sequence[Any]]:
    for start in range(0, len(rows), size):
        yield rows[start : start + size]


def _run(sql: str, params: Sequence[Any], *, returns_rows: bool) -> tuple[list[tuple[Any, ...]], int]:
    database = connections[DEFAULT_DB_ALIAS]
    is_watched = database.execute_wrappers or database.queries_logged
    if database.vendor == "sqlite" and database.connection and not is_watched:
        # Django's cursor takes longer than SQLite needs for a small statement.
        database.validate_no_broken_transaction()
        with database.wrap_database_errors:
            cursor = database.connection.execute(sql.replace("%s", "?").replace("%%", "%"), params)
            return cursor.fetchall(), cursor.rowcount
    with database.cursor() as cursor:
        cursor.execute(sql, params)
        return cursor.fetchall() if returns_rows else [], cursor.rowcount
