"""Removes things from the trash for good. Their blobs are freed a day later.

Each thing goes in a transaction of its own: a purge that is stopped leaves nothing half gone, and other writers get
their turn.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import ProtectedError, Q, QuerySet

from database.statements import batches
from database.tables import in_batches
from database.transactions import write_transaction
from operations.purge_plan import DELETED, IN_TRASH, Plan, Purgeable
from operations.trash import KINDS
from projects.actors import Actor
from projects.models import Project, Role
from protocol.errors import InvalidParameter
from traces.services.deletion import drop_traces

ActorIn = Callable[[Project], Actor]


@dataclass
class Outcome:
    purged: int
    kept: list[str]
    """What stays and why, a sentence each."""

    def __add__(self, other: "Outcome") -> "Outcome":
        return Outcome(self.purged + other.purged, self.kept + other.kept)


def purge(actor: Actor, thing: Purgeable) -> Outcome:
    """Purge a thing in the trash, with all that it holds or that went with it. What is gone already is no error."""
    actor.require(Role.MAINTAINER)
    if thing.project_id != actor.project.pk:
        raise InvalidParameter(f"That is not in {actor.project}.")
    table = type(thing)
    if table.objects.filter(pk=thing.pk).exclude(IN_TRASH[table]).exists():
        raise InvalidParameter(f"{thing} is not in the trash. Delete it first.")
    keys = [*KINDS[table].nested([thing]).get(thing.pk, ()), thing.pk]
    return sum((_purge_all(actor, Plan({table: Q(pk__in=batch)})) for batch in batches(keys)), Outcome(0, []))


def empty_trash(actor: Actor, tables: Iterable[type[Purgeable]] = IN_TRASH, until: datetime | None = None) -> Outcome:
    """Purge everything of these kinds that is in the project's trash, or only what was there at `until`."""
    actor.require(Role.MAINTAINER)
    deleted = Q(deleted_at__lte=until) if until else DELETED
    return _purge_all(actor, Plan(dict.fromkeys(tables, deleted & Q(project=actor.project))))


def run_plan(plan: Plan, actor_in: ActorIn) -> Iterator[int]:
    """Purge what the plan names, and yield the number of things that went in each transaction."""
    for rows in (plan.versions, plan.artifacts, plan.candidates, plan.logged_models, plan.datasets):
        yield from _remove_each(plan, rows, actor_in)
    for experiment in plan.emptied_experiments.all():
        drop_traces(plan.traces.filter(experiment=experiment))
    for holders in (plan.models, plan.experiments):
        yield from _remove_each(plan, holders, actor_in)


def _purge_all(actor: Actor, plan: Plan) -> Outcome:
    kept = [sentence for _, sentence in plan.kept()]
    return Outcome(sum(run_plan(plan, lambda _: actor)), kept)


def _remove_each(plan: Plan, rows: QuerySet[Any], actor_in: ActorIn) -> Iterator[int]:
    kind = KINDS[rows.model]
    for thing in (thing for batch in in_batches(rows) for thing in batch):
        try:
            with write_transaction():
                kind.lock(thing)
                # It may have been restored or registered meanwhile.
                found = rows.filter(pk=thing.pk).first()
                count = kind.purge(actor_in(found.project), found, plan) if found else 0
        except ProtectedError:
            # Something that needs it has come into the trash since that kind had its turn.
            continue
        yield count
