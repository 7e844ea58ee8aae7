"""What goes around every run of Django's migrations."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from django.db import connection
from django.db.migrations.state import ModelState, ProjectState

from database.statistics import write_planner_statistics
from database.tables import schema_transaction
from database.triggers import drop_triggers, remake_triggers


@contextmanager
def migration_run() -> Iterator[None]:
    """Apply the block's migrations all or not at all, and then restore what they leave out: triggers and statistics."""
    with schema_transaction():
        yield
        remake_triggers()
        write_planner_statistics()


def on_progress(action: str, *_: object) -> None:
    """Prepare for each migration. Pass it to `MigrationExecutor` as the progress callback."""
    if action in ("apply_start", "unapply_start"):
        drop_triggers()
    elif action in ("apply_success", "unapply_success") and connection.vendor == "postgresql":
        # It alters no table whose rows still await a deferred check.
        connection.check_constraints()


class GrowingState(ProjectState):
    """The state from which an empty database is migrated. A step that concerns one model builds only its class.

    Django would build all related ones again, which makes a first start three times as long. `is_delayed` has it
    build them all before any `RunPython`.
    """

    def add_model(self, model_state: ModelState) -> None:
        with self._building_only(model_state.app_label, model_state.name_lower):
            super().add_model(model_state)

    def add_field(self, app_label: str, model_name: str, name: str, field: Any, preserve_default: bool) -> None:
        with nullcontext() if field.primary_key else self._building_only(app_label, model_name):
            super().add_field(app_label, model_name, name, field, preserve_default)

    def add_index(self, app_label: str, model_name: str, index: Any) -> None:
        with self._building_only(app_label, model_name):
            super().add_index(app_label, model_name, index)

    def add_constraint(self, app_label: str, model_name: str, constraint: Any) -> None:
        with self._building_only(app_label, model_name):
            super().add_constraint(app_label, model_name, constraint)

    @contextmanager
    def _building_only(self, app_label: str, model_name: str) -> Iterator[None]:
        apps = self.__dict__.pop("apps", None)  # Without this cached property, Django builds no class.
        yield
        if apps:
            # The tables behind its many-to-many fields are built with it.
            for name, model in list(apps.all_models[app_label].items()):
                owner = model._meta.auto_created or model
                if owner._meta.model_name == model_name:
                    apps.unregister_model(app_label, name)
            apps.render_multiple([self.models[app_label, model_name]])
            self.apps, self.is_delayed = apps, True
