"""What goes around every run of Django's migrations."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from database.statistics import describe_indexes
from database.tables import schema_transaction
from database.triggers import drop_triggers, remake_triggers


@contextmanager
def migration_run() -> Iterator[None]:
    """Apply the block's migrations all or not at all, and then restore what they leave out: triggers and statistics."""
    with schema_transaction():
        yield
        remake_triggers()
        describe_indexes()


def on_progress(action: str, *_: object) -> None:
    """Prepare for each migration. Pass it to `MigrationExecutor` as the progress callback."""
    if action in ("apply_start", "unapply_start"):
        drop_triggers()
    elif action in ("apply_success", "unapply_success") and connection.vendor == "postgresql":
        # It alters no table whose rows still await a deferred check.
        connection.check_constraints()
