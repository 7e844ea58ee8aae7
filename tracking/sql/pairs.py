"""Writes tags and params, of any owner."""

from collections.abc import Mapping

from database.statements import insert
from protocol.floats import as_number
from tracking.models import KeyValue, KeyValueNumber


def insert_tags(table: type[KeyValue], owner_id: int, tags: Mapping[str, str], *, replace: bool) -> None:
    """Insert tags. Without `replace`, a key that the owner already has keeps its value."""
    insert(
        f"INSERT INTO {table._meta.db_table} (owner_id, key, value) VALUES {{rows}} "
        f"ON CONFLICT (owner_id, key) DO {'UPDATE SET value = excluded.value' if replace else 'NOTHING'}",
        [(owner_id, key, value) for key, value in tags.items()],
    )


def insert_params(table: type[KeyValueNumber], owner_id: int, params: Mapping[str, str]) -> set[str]:
    """Insert the new params, and return the keys that were there already."""
    inserted = insert(
        f"INSERT INTO {table._meta.db_table} (owner_id, key, value, number) VALUES {{rows}} "
        "ON CONFLICT (owner_id, key) DO NOTHING RETURNING key",
        [(owner_id, key, value, as_number(value)) for key, value in params.items()],
    )
    return params.keys() - {key for (key,) in inserted}
