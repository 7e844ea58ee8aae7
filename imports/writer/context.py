"""What the parts of the writer share during one import."""

from dataclasses import dataclass, field
from typing import TypeVar

from django.db.models import Model as AnyRow
from django.db.models import QuerySet

from database.transactions import locked
from imports.models import Origin
from imports.records import Source
from imports.report import Report, Unreadable
from projects.actors import Actor
from protocol.errors import Conflict
from tracking.models import Experiment

Row = TypeVar("Row", bound=AnyRow)


@dataclass
class WriteContext:
    """Who writes, from where, and whom to tell, whatever the kind of source."""

    actor: Actor
    source_name: str
    report: Report

    def origins(self, kind: Origin.Kind) -> QuerySet[Origin]:
        return Origin.objects.filter(project=self.actor.project, kind=kind)

    def origin(self, kind: Origin.Kind, key: str) -> Origin:
        """Return what earlier imports remember of a thing. It is unsaved if the thing has not come before."""
        try:
            origin = Origin.objects.get(project=self.actor.project, kind=kind, key=key)
        except Origin.DoesNotExist:
            return self.new_origin(kind, key)
        origin.source = self.source_name
        return origin

    def new_origin(self, kind: Origin.Kind, key: str) -> Origin:
        return Origin(project=self.actor.project, kind=kind, key=key, source=self.source_name)

    def was_purged(self, origin: Origin, what: str) -> bool:
        """Say whether the thing came before and was purged since, and note that in the report."""
        if is_gone := origin.pk is not None and getattr(origin, f"{origin.kind}_id") is None:
            self.report.note(f"Left out: {what} was purged from this project.")
        return is_gone


@dataclass
class ImportContext(WriteContext):
    """That of an import from MLflow or GitLab."""

    source: Source
    experiment_numbers: dict[str, int] = field(default_factory=dict)
    """By the source's id."""
    model_experiments: dict[str, Experiment | None] = field(default_factory=dict)
    """By the source's name for the model."""
    incomplete: set[str] = field(default_factory=set)
    """The runs and logged models of which some file did not come."""


def lock_row(table: type[Row], pk: int | None) -> Row:
    """Return the row as it is now, locked. Unlike `get_for_update`, it also takes one in the trash."""
    if row := locked(table._default_manager.filter(pk=pk)).first():
        return row
    raise Conflict("it was purged during the import.")


def require_experiment(experiment: Experiment | None) -> Experiment:
    """Return the experiment that something new goes into, unless it was purged."""
    if experiment is None:
        raise Unreadable("its experiment was purged from this project.")
    return experiment
