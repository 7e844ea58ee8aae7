"""The one way into an instance: a command finds it ready, starts a new one, or upgrades it.

Only a command that is meant to may start or upgrade one. Any other, run from the wrong folder or by a newer release,
would otherwise report on an empty instance, or change the schema under a running server.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from database import requirements, tables, vacuum
from database.transactions import write_transaction
from operations import nodes, progress, upgrades
from operations.models import Fact
from tracking.series import conversion


def require_instance(*, may_start: bool = False, may_be_older: bool = False) -> None:
    """Refuse unless there is an instance of this release. With `may_start`, make one if there is none."""
    with _explained_failures():
        if has_instance():
            if _missing_migrations() and not may_be_older:
                raise ImproperlyConfigured(
                    f"{describe_database()} is from an older Shortlist than this one, {settings.RELEASE}. To upgrade "
                    "it, make a backup with the older one, stop its server, and run `shortlist migrate` or `serve`."
                )
            if not may_be_older and conversion.is_needed():
                raise ImproperlyConfigured(
                    f"{describe_database()} is not fully upgraded: its metrics are still to be converted. "
                    "Unless that is going on now, run `shortlist migrate` or `serve`."
                )
        elif may_start:
            upgrade_instance()
        else:
            raise ImproperlyConfigured(
                f"There is no Shortlist here. {describe_database()} is missing or empty. Run this command in the "
                "server's folder, or with its SHORTLIST_DATA_DIR and SHORTLIST_DATABASE_URL. `shortlist serve` "
                "starts a new instance."
            )


def upgrade_instance(check: Callable[[], None] = lambda: None) -> None:
    """Start an instance or upgrade it, if need be. If `check` raises on the upgraded one, it stays as it was."""
    with schema_change() as plan:
        if plan and upgrades.applied_migrations():
            with progress.bar("Upgrading tables", len(plan), " steps") as bar:
                upgrades.migrate(on_applied=bar.update)
            check()
        elif plan:
            upgrades.create_tables(plan)
    finish_upgrade()


def finish_upgrade() -> None:
    """Convert the metrics of 0.1.0, and make SQLite's file one that can shrink, where either is still to do.

    This takes long, so it is outside the migrations, and goes on where it stopped.
    """
    with _explained_failures(), nodes.setup_lock(on_wait=_say_waiting):
        if conversion.is_needed():
            progress.say("Converting the metrics of 0.1.0. If this is stopped, the next start goes on with it.")
            with progress.bar("Converting metrics", conversion.remaining(), " points") as bar:
                for converted in conversion.convert():
                    bar.update(converted)
        if Fact.value_of(Fact.CONVERTING_BACKUP):
            with write_transaction():
                Fact.objects.filter(name=Fact.CONVERTING_BACKUP).delete()
        if vacuum.needs_rewrite() and not nodes.is_any_serving(grace=0):
            vacuum.rewrite(say=progress.say)


@contextmanager
def schema_change() -> Iterator[upgrades.Plan]:
    """Give the missing migrations to a block that applies them, alone and all or not at all. SQLite is copied first."""
    with _explained_failures():
        _make_data_folder()
        with nodes.setup_lock(on_wait=_say_waiting):
            plan = _missing_migrations()
            if plan and upgrades.applied_migrations():
                if nodes.is_any_serving():
                    raise ImproperlyConfigured("The database needs an upgrade, but a server uses it. Stop that first.")
                progress.say(
                    f"Upgrading the tables to Shortlist {settings.RELEASE}. If this is stopped, they stay as they were."
                )
                _copy_sqlite_file()
            with tables.schema_transaction():
                yield plan


def has_instance() -> bool:
    """Return whether the database has Shortlist's tables. It makes no file."""
    if connection.vendor == "sqlite" and not _sqlite_file().is_file():
        return False
    return bool(upgrades.applied_migrations())


def describe_database() -> str:
    if connection.vendor == "sqlite":
        return f"The database {_sqlite_file()}"
    name, host = connection.settings_dict["NAME"], connection.settings_dict["HOST"] or "localhost"
    return f"The PostgreSQL database {name} at {host}"


def _missing_migrations() -> upgrades.Plan:
    """Return the migrations that the database lacks. One that is too new, or will not do at all, is refused."""
    requirements.check_database()
    executor = MigrationExecutor(connection)
    if unknown := upgrades.unknown_migration(executor.loader.applied_migrations):
        raise ImproperlyConfigured(
            f"The database was written by a newer Shortlist than this one, {settings.RELEASE}: it has the "
            f"migration {unknown}. Install that version, or restore an older backup into an empty instance."
        )
    return executor.migration_plan(executor.loader.graph.leaf_nodes())


def _make_data_folder() -> None:
    if settings.DATA_DIR.is_dir():
        return
    try:
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"The data folder (SHORTLIST_DATA_DIR) cannot be made: {error}") from None
    progress.say(f"Made the data folder {settings.DATA_DIR}")


def _copy_sqlite_file() -> None:
    """Keep the database as it is before the upgrade. It replaces the copy of the upgrade before, once it is whole."""
    if connection.vendor != "sqlite":
        return
    copy, draft = (Path(f"{_sqlite_file()}.{suffix}") for suffix in ("before-upgrade", "copying"))
    progress.say(f"The old database is kept in {copy}, until you delete that.")
    try:
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft)) as target:
            connection.connection.backup(target)
        draft.replace(copy)
    except (OSError, sqlite3.Error) as error:
        raise ImproperlyConfigured(f"Nothing was upgraded, since the database cannot be copied: {error}") from None
    finally:
        draft.unlink(missing_ok=True)


def _say_waiting() -> None:
    progress.say("Waiting for another process, which is starting, upgrading or restoring this instance.")


def _sqlite_file() -> Path:
    return Path(connection.settings_dict["NAME"])


@contextmanager
def _explained_failures() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ImproperlyConfigured(f"The data folder or the database's folder cannot be used: {error}") from None
    except DatabaseError as error:
        raise ImproperlyConfigured(f"The database cannot be used (see SHORTLIST_DATABASE_URL): {error}") from None
