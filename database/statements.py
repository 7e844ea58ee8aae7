"""Plain SQL for the busy paths, where the ORM would cost more than the database does."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from django.db import connection

ROWS_PER_STATEMENT = 500


def fetch(sql: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        rows: list[tuple[Any, ...]] = cursor.fetchall()
        return rows


def insert(sql: str, rows: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """Runs an INSERT that has `{rows}` after VALUES, and gives the rows of its RETURNING clause, if it has one."""
    returned = []
    with connection.cursor() as cursor:
        for batch in batches(rows):
            values = ",".join([f"({placeholders(batch[0])})"] * len(batch))
            cursor.execute(sql.format(rows=values), list(chain.from_iterable(batch)))
            if "RETURNING" in sql:
                returned += cursor.fetchall()
    return returned


def placeholders(values: Sequence[Any]) -> str:
    return ",".join(["%s"] * len(values))


def batches(rows: Sequence[Any]) -> Iterator[Sequence[Any]]:
    for start in range(0, len(rows), ROWS_PER_STATEMENT):
        yield rows[start : start + ROWS_PER_STATEMENT]
