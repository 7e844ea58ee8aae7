"""The instance as a whole: its first start, and what it knows about itself. Several processes may start at once."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model

from database.tables import models_by_table
from database.transactions import write_transaction
from operations.models import Fact
from operations.nodes import setup_lock
from operations.projects import create_project
from projects.actors import Actor
from projects.models import Project, User
from projects.services import tokens
from projects.usernames import find_look_alike
from protocol.errors import Conflict

FIRST_USER = "admin"
FIRST_PROJECT = "default"
DEMO_PROJECT = "demo"


@dataclass
class Bootstrap:
    """What `serve` made because it was missing. The secrets are known only now."""

    admin_password: str | None = None
    project: Project | None = None
    token: str | None = None


def bootstrap_instance(keep: Callable[[Bootstrap], None] = lambda made: None) -> Bootstrap:
    """Make the first superuser, project and token, where they are missing. If `keep` fails, none is made."""
    made = Bootstrap()
    with setup_lock(), write_transaction():
        check_not_restoring()
        is_new = not (User.objects.exists() or Project.objects.exists())
        if not User.objects.filter(is_superuser=True).exists():
            if find_look_alike(FIRST_USER, User.objects.values_list("username", flat=True)):
                raise ImproperlyConfigured(f"No superuser exists, and '{FIRST_USER}' is taken. Run createsuperuser.")
            made.admin_password = settings.ADMIN_PASSWORD or secrets.token_urlsafe(15)
            User.objects.create_superuser(FIRST_USER, password=made.admin_password)
        # `demo` may have run before the first start, and its project is no place for a newcomer's own work.
        is_first = made.admin_password is not None
        if not (Project.objects.exclude(path=DEMO_PROJECT) if is_first else Project.objects).exists():
            made.project = create_project(FIRST_PROJECT)
            made.token = tokens.create_project_token(Actor.operator(made.project), name="first-start")[1]
        if is_new:
            Fact(Fact.FIRST_START, {name: model._base_manager.count() for name, model in _user_data_tables()}).save()
        keep(made)
    return made


def signs_of_use() -> list[str]:
    """Name the kinds of thing of which there are more than the first start made."""
    first = Fact.value_of(Fact.FIRST_START) or {}
    return [
        str(model._meta.verbose_name_plural)
        for name, model in _user_data_tables()
        if model._base_manager.all()[first.get(name, 0) :].exists()
    ]


def check_not_restoring() -> None:
    if path := Fact.value_of(Fact.RESTORING):
        raise Conflict(f"The restore of {path} into this instance has not finished. If it has stopped, run it again.")


def _user_data_tables() -> list[tuple[str, type[Model]]]:
    """List the tables, but not those that Django fills by itself, or when someone merely signs in."""
    automatic = (
        "axes",
        "contenttypes",
        "sessions",
        "web",
        "auth.Permission",
        "operations.Fact",
        "packages_app.StorageIdentity",
    )
    return [
        (name, model)
        for name, model in models_by_table(apps).items()
        if model._meta.app_label not in automatic and model._meta.label not in automatic
    ]
