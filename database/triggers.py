"""Triggers, which a model declares in its `triggers` attribute, and which are made anew by every run of migrations.

SQLite rebuilds a table to alter it, and refuses to while a trigger names that table. So no migration deals with
triggers: they are dropped before each one, and made again after the last, all in one transaction.
"""

from collections.abc import Iterator
from typing import NamedTuple

from django.apps import apps
from django.db import connection

from database.statements import fetch

# The name of each trigger, its table, and whether it fires.
_EXISTING = {
    "sqlite": "SELECT name, tbl_name, true FROM sqlite_schema WHERE type = 'trigger'",
    "postgresql": "SELECT tgname, tgrelid::regclass::text, tgenabled <> 'D' FROM pg_trigger "
    "WHERE NOT tgisinternal AND pg_table_is_visible(tgrelid)",
}


class Trigger(NamedTuple):
    name: str
    vendor: str
    sql: str
    """Makes the trigger, and whatever it calls. `{name}` and `{table}` are filled in."""


def drop_triggers() -> None:
    """Drop the declared triggers, on whichever table they are. An operator's own stay."""
    declared = {trigger.name for trigger, _ in _declared()}
    with connection.cursor() as cursor:
        for name, table, _ in fetch(_EXISTING[connection.vendor]):
            if name in declared:
                cursor.execute(f"DROP TRIGGER {name}" + (f" ON {table}" if connection.vendor == "postgresql" else ""))


def remake_triggers() -> None:
    """Make the declared triggers anew. After a migration backwards, a table may be missing, and gets none."""
    drop_triggers()
    tables = connection.introspection.table_names()
    with connection.cursor() as cursor:
        for trigger, table in _declared():
            if table in tables:
                cursor.execute(trigger.sql.format(name=trigger.name, table=table))


def missing_triggers() -> list[str]:
    """Return the names of the declared triggers that are gone or switched off."""
    working = {(name, table) for name, table, fires in fetch(_EXISTING[connection.vendor]) if fires}
    return sorted(trigger.name for trigger, table in _declared() if (trigger.name, table) not in working)


def _declared() -> Iterator[tuple[Trigger, str]]:
    for model in apps.get_models():
        for trigger in getattr(model, "triggers", ()):
            if trigger.vendor == connection.vendor:
                yield trigger, model._meta.db_table
