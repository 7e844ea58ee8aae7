"""Brings a database to this release's schema: from nothing, from an older release, or by way of an older backup."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.core.management import call_command
from django.core.management.commands import migrate as django_migrate
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from database import migrating, tables

MigrationKey = tuple[str, str]
"""An app's label, and the migration's name."""
Plan = list[tuple[Migration, bool]]
"""Django's list of migrations to run, each with whether it runs backwards."""


class MigrateCommand(django_migrate.Command):
    """Django's command, with the triggers dropped around it."""

    on_applied: Callable[[], object] | None = None

    def handle(self, *args: Any, **options: Any) -> None:
        with nullcontext() if options["plan"] or options["check_unapplied"] else migrating.migration_run():
            super().handle(*args, **options)

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        migrating.on_progress(action)
        super().migration_progress_callback(action, migration, fake)
        if self.on_applied and action == "apply_success":
            self.on_applied()


def migrate(on_applied: Callable[[], object] | None = None) -> None:
    """Apply the migrations that the database lacks, and call `on_applied` after each."""
    command = MigrateCommand()
    command.on_applied = on_applied
    call_command(command, interactive=False, verbosity=0, skip_checks=True)


def create_tables(plan: Plan) -> None:
    """Apply all migrations to an empty database, in a third of the time that `migrate` would take."""
    with migrating.migration_run():
        MigrationExecutor(connection, migrating.on_progress).migrate([], plan, migrating.GrowingState())
        emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


def applied_migrations() -> set[MigrationKey]:
    return set(MigrationRecorder(connection).applied_migrations())


def unknown_migration(applied: Iterable[MigrationKey]) -> str | None:
    """Return the first of these that this release lacks, whatever its app: a later release may have more apps."""
    loader = MigrationLoader(None)
    known = {*loader.disk_migrations, *(old for each in loader.replacements.values() for old in each.replaces)}
    return min((".".join(key) for key in applied if key not in known), default=None)


def rebuild_as_of(migrations: set[MigrationKey]) -> Apps:
    """Replace all tables by the empty ones that these migrations make, and return the models of that day.

    It starts from nothing, since a migration need not be reversible.
    """
    tables.drop(tables.models_by_table(apps))
    recorder = MigrationRecorder(connection)
    recorder.flush()
    # Django chooses between a squashed migration and those that it replaces by what is recorded as applied.
    for key in migrations:
        recorder.record_applied(*key)
    executor = MigrationExecutor(connection, migrating.on_progress)
    recorder.flush()
    every = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    plan = [step for step in every if (step[0].app_label, step[0].name) in executor.loader.applied_migrations]
    state = executor.migrate([], plan, migrating.GrowingState())
    state.clear_delayed_apps_cache()
    return state.apps
