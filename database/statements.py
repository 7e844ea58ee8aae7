"""Plain SQL for the busy paths, where the ORM would cost more than the database does.

Even Django's cursor takes longer than a small statement, so these go to the driver itself.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

ROWS_PER_STATEMENT = 500

Rows = list[tuple[Any, ...]]


def fetch(sql: str, params: Sequence[Any] = (), *, prepare: bool = False) -> Rows:
    """Run a statement, and return its rows.

    `prepare` lets PostgreSQL keep the plan. It is for a statement that runs often and finds its rows by a key.
    """
    return _run(sql, params, prepare)[0]


def execute(sql: str, params: Sequence[Any], *, prepare: bool = False) -> int:
    """Run a statement that returns nothing, and return the number of rows that it wrote."""
    return _run(sql, params, prepare)[1]


def insert(sql: str, rows: Sequence[Sequence[Any]]) -> Rows:
    """Run an INSERT that has `{rows}` after VALUES, and return the rows of its RETURNING clause, if it has one."""
    returned = []
    for batch in batches(rows):
        returned += _run(_with_rows(sql, len(batch[0]), len(batch)), list(chain.from_iterable(batch)), prepare=True)[0]
    return returned


def placeholders(values: Sequence[Any]) -> str:
    return ",".join(["%s"] * len(values))


def batches(rows: Sequence[Any], size: int = ROWS_PER_STATEMENT) -> Iterator[Sequence[Any]]:
    for start in range(0, len(rows), size):
        yield rows[start : start + size]


def _run(sql: str, params: Sequence[Any], prepare: bool) -> tuple[Rows, int]:
    database: Any = connections[DEFAULT_DB_ALIAS]
    on_sqlite = database.vendor == "sqlite"
    if database.execute_wrappers or database.force_debug_cursor or not (on_sqlite or prepare):
        with database.cursor() as cursor:
            cursor.execute(sql, params)
            return cursor.fetchall() if cursor.description else [], cursor.rowcount
    if database.connection is None:
        database.ensure_connection()
    database.validate_no_broken_transaction()
    with database.wrap_database_errors:
        if on_sqlite:
            cursor = database.connection.execute(_for_sqlite(sql), params)
            return cursor.fetchall(), cursor.rowcount
        cursor = database.Database.RawCursor(database.connection).execute(_for_postgresql(sql), params)
        return cursor.fetchall() if cursor.pgresult.nfields else [], cursor.rowcount


@lru_cache(256)
def _with_rows(sql: str, width: int, height: int) -> str:
    return sql.replace("{rows}", ",".join([f"({placeholders(range(width))})"] * height))


@lru_cache(256)
def _for_sqlite(sql: str) -> str:
    return re.sub("%[s%]", lambda match: "%" if match[0] == "%%" else "?", sql)


@lru_cache(256)
def _for_postgresql(sql: str) -> str:
    numbers = count(1)
    return re.sub("%[s%]", lambda match: "%" if match[0] == "%%" else f"${next(numbers)}", sql)
