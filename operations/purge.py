"""Removes things from the trash for good. Their blobs go with the next `gc`.

Each thing goes in a transaction of its own: a purge that is stopped leaves nothing half gone, and other writers get
their turn.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import ProtectedError, Q, QuerySet

from database.tables import pages
from database.transactions import locked, write_transaction
from operations.purge_plan import DELETED, IN_TRASH, Plan, Purgeable
from packages_app.services.packages import drop_package
from projects.actors import Actor
from projects.models import Action, Project, Role
from protocol.errors import InvalidParameter
from registry.models import Model, Version
from registry.services import changes
from traces.models import TraceLink
from traces.services.deletion import drop_traces
from tracking.models import Candidate, LoggedModel

ActorIn = Callable[[Project], Actor]


@dataclass
class Outcome:
    purged: int
    kept: list[str]
    """What stays and why, a sentence each."""


def purge(actor: Actor, thing: Purgeable) -> Outcome:
    """Purges a thing in the trash, and all that it holds. What is gone already is no error."""
    actor.require(Role.MAINTAINER)
    if thing.project_id != actor.project.pk:
        raise InvalidParameter(f"That is not in {actor.project}.")
    table = type(thing)
    if table.objects.filter(pk=thing.pk).exclude(IN_TRASH[table]).exists():
        raise InvalidParameter(f"{thing} is not in the trash. Delete it first.")
    return _outcome_of(actor, Plan({table: Q(pk=thing.pk)}))


def empty_trash(actor: Actor, tables: Iterable[type[Purgeable]] = IN_TRASH) -> Outcome:
    actor.require(Role.MAINTAINER)
    return _outcome_of(actor, Plan(dict.fromkeys(tables, DELETED & Q(project=actor.project))))


def carry_out(plan: Plan, actor_in: ActorIn) -> Iterator[int]:
    """Gives the number of things that went, for one transaction after another."""
    for rows in (plan.versions, plan.candidates, plan.logged_models):
        yield from _remove_each(plan, rows, actor_in)
    for experiment in plan.emptied_experiments.all():
        drop_traces(plan.traces.filter(experiment=experiment))
    for holders in (plan.models, plan.experiments):
        yield from _remove_each(plan, holders, actor_in)


def _outcome_of(actor: Actor, plan: Plan) -> Outcome:
    kept = [sentence for _, sentence in plan.kept()]
    return Outcome(sum(carry_out(plan, lambda _: actor)), kept)


def _remove_each(plan: Plan, rows: QuerySet[Any], actor_in: ActorIn) -> Iterator[int]:
    for thing in (thing for page in pages(rows) for thing in page):
        try:
            with write_transaction():
                # A version is guarded by its model's lock.
                table, pk = (Model, thing.model_id) if isinstance(thing, Version) else (rows.model, thing.pk)
                locked(table.objects.filter(pk=pk)).exists()
                # It may have been restored or registered meanwhile.
                found = rows.filter(pk=thing.pk).first()
                count = _remove(plan, found, actor_in) if found else 0
        except ProtectedError:
            # Something that needs it has come into the trash since that kind had its turn.
            continue
        yield count


def _remove(plan: Plan, thing: Purgeable, actor_in: ActorIn) -> int:
    along: list[Purgeable] = []
    match thing:
        case Version():
            if thing.semver:
                thing.model.purged_semvers.append(thing.semver)
                thing.model.save(update_fields=["purged_semvers"])
            changes.record(actor_in(thing.project), Action.VERSION_PURGED, thing.model, thing)
        case Model():
            along += locked(plan.experiments.filter(model=thing))
            changes.record(actor_in(thing.project), Action.MODEL_PURGED, thing)
        case Candidate():
            along += thing.logged_models.all()
            # Its traces are the experiment's, and stay.
            links = TraceLink.objects.filter(kind=TraceLink.Kind.RUN, target=thing.eid)
            links.filter(trace__project=thing.project_id).delete()
    for each in (thing, *along):
        each.delete()
        if isinstance(each, Candidate | LoggedModel | Version) and each.package_id is not None:
            drop_package(each.package_id)
    return 1 + len(along)
