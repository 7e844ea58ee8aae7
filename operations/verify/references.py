"""Follows every foreign key of every table, and checks what the keys alone do not say."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.apps import apps
from django.core.exceptions import ObjectDoesNotExist
from django.db import connection
from django.db.models import Exists, F, ForeignKey, Model, OuterRef

from database.statements import fetch
from database.tables import models_by_table
from notifications.models import Delivery
from packages_app.models import PackageFile
from projects.models import Project
from registry.models import Alias, Version


def database_file() -> Iterator[str]:
    if connection.vendor == "sqlite":
        yield from (f"The database file: {line}" for (line,) in fetch("PRAGMA integrity_check") if line != "ok")


def foreign_keys() -> Iterator[str]:
    for model in models_by_table(apps).values():
        for key in _keys(model):
            target, rows = key.related_model, model._base_manager.filter(**{f"{key.attname}__isnull": False})
            found = target._base_manager.filter(**{key.target_field.attname: OuterRef(key.attname)})
            for row in rows.filter(~Exists(found)).iterator():
                yield finding(row, f"its {key.verbose_name}, {getattr(row, key.attname)}, does not exist")
            if _has_project(model) and _has_project(target):
                for row in rows.filter(Exists(found.exclude(project=OuterRef("project")))).iterator():
                    yield finding(row, f"its {key.verbose_name} is in another project")


def rules() -> Iterator[str]:
    for rows, fault in (
        (PackageFile.objects.filter(blob__is_pending=True), "its upload never finished"),
        (Version.objects.filter(package__is_read_only=False), "it is locked, but its files can be changed"),
        (Alias.objects.exclude(version__model=F("model")), "it names a version of another model"),
        (Alias.objects.filter(version__deleted_at__isnull=False), "it names a deleted version"),
        (Delivery.objects.filter(due_ms__isnull=False, webhook__is_active=False), "it waits for a disabled webhook"),
    ):
        yield from (finding(row, fault) for row in rows.iterator())


def finding(row: Model, fault: str) -> str:
    """Word a fault of this row, with its project and name."""
    name = ""
    with suppress(ObjectDoesNotExist):
        name = f" ({str(row)[:200]})"
    return f"{_project_of(row) or 'No project'}: {row._meta.verbose_name} {row.pk}{name}: {fault}."


def _project_of(row: Model) -> Project | None:
    if isinstance(row, Project):
        return row
    for key in _keys(type(row)):
        with suppress(ObjectDoesNotExist):
            if not key.null and (project := _project_of(getattr(row, key.name))):
                return project
    return None


def _keys(model: type[Model]) -> "list[ForeignKey[Any, Any]]":
    return [field for field in model._meta.local_fields if isinstance(field, ForeignKey)]


def _has_project(model: type[Model]) -> bool:
    return any(key.name == "project" and not key.null for key in _keys(model))
