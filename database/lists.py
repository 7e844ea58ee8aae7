"""Hands plain SQL a list of any length."""

from collections.abc import Collection, Sequence
from itertools import chain

import msgspec
from django.db import connection

from database.lookups import MAX_BOUND_VALUES
from database.statements import placeholders


def ids_table(ids: Collection[int]) -> tuple[str, str]:
    """Return SQL for a table `ids` with the column `value`, and its one parameter."""
    listed = msgspec.json.encode(sorted(ids)).decode()
    if connection.vendor == "sqlite":
        return "json_each(%s) ids", listed
    return "unnest(%s::int8[]) ids(value)", f"{{{listed[1:-1]}}}"


def among(column: str, ids: Collection[int]) -> tuple[str, str]:
    """Return SQL that tests a column against any number of ids, and its one parameter."""
    table, value = ids_table(ids)
    on_sqlite = connection.vendor == "sqlite"
    return f"{column} IN (SELECT value FROM {table})" if on_sqlite else f"{column} = ANY(%s::int8[])", value


def pairs_table(pairs: Sequence[tuple[int, int]]) -> tuple[str, list[int]]:
    """Return SQL for a table `pairs` with the columns `first` and `second`, and its parameters. It is for a batch."""
    values = ",".join(["(%s,%s)"] * len(pairs))
    return f"(SELECT column1 AS first, column2 AS second FROM (VALUES {values}) v) pairs", [*chain.from_iterable(pairs)]


def key_condition(column: str, keys: Collection[str]) -> tuple[str, list[str]]:
    """Return SQL that tests a column against these keys, and its parameters."""
    # No key is empty. A second one also keeps SQLite from the key-first index, which spans every project.
    listed = [*keys, ""]
    if len(listed) > MAX_BOUND_VALUES and connection.vendor == "sqlite":
        return f"{column} IN (SELECT value FROM json_each(%s))", [msgspec.json.encode(listed).decode()]
    return f"{column} IN ({placeholders(listed)})", listed
