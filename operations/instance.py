"""Brings an instance from nothing, or from an older release, to ready. Several processes may do so at once."""

import fcntl
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from database.transactions import write_transaction
from operations.projects import create_project
from projects.actors import Actor
from projects.models import Project, User
from projects.services import tokens

FIRST_USER = "admin"
FIRST_PROJECT = "default"
_ADVISORY_LOCK = int.from_bytes(b"shortlst")


@dataclass
class FirstStart:
    """What `serve` made because it was missing. The secrets are known only now."""

    admin_password: str | None = None
    project: Project | None = None
    token: str | None = None


def make_data_folder() -> None:
    if settings.DATA_DIR.is_dir():
        return
    try:
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"The data folder (SHORTLIST_DATA_DIR) cannot be made: {error}") from None
    print(f"Made the data folder {settings.DATA_DIR}", file=sys.stderr)


def migrate() -> None:
    with alone():
        executor = MigrationExecutor(connection)
        graph, applied = executor.loader.graph, executor.loader.applied_migrations
        own_apps = {app for app, _ in graph.nodes if app in settings.INSTALLED_APPS}
        known = {*graph.nodes, *(old for each in executor.loader.replacements.values() for old in each.replaces)}
        if any(key not in known for key in applied if key[0] in own_apps):
            raise ImproperlyConfigured("The database was written by a newer Shortlist. Install that version.")
        if executor.migration_plan(graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def make_first_things() -> FirstStart:
    made = FirstStart()
    with alone(), write_transaction():
        if not User.objects.filter(is_superuser=True).exists():
            if User.objects.filter(username=FIRST_USER).exists():
                raise ImproperlyConfigured(f"No superuser exists, and '{FIRST_USER}' is taken. Run createsuperuser.")
            made.admin_password = settings.ADMIN_PASSWORD or secrets.token_urlsafe(15)
            User.objects.create_superuser(FIRST_USER, password=made.admin_password)
        if not Project.objects.exists():
            made.project = create_project(FIRST_PROJECT)
            made.token = tokens.create_project_token(Actor.operator(made.project), name="first-start")[1]
    return made


@contextmanager
def alone() -> Iterator[None]:
    """Excludes the other processes on this data folder and, on PostgreSQL, the other nodes."""
    with (settings.DATA_DIR / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if connection.vendor != "postgresql":
            yield
            return
        # The pool would wait out its time, and then hide why it cannot connect.
        with connection.wrap_database_errors:
            parameters = connection.get_connection_params()
            with connection.Database.connect(**parameters) as own:  # type: ignore[attr-defined]
                own.execute(f"SELECT pg_advisory_lock({_ADVISORY_LOCK})")
                yield
