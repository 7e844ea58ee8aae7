"""Locks traces for a write, inside its transaction. Several are taken in the order of their ids."""

from collections.abc import Collection, Mapping

from database.fields import now_ms
from database.transactions import locked
from projects.actors import Actor
from projects.models import Role
from protocol.errors import Unavailable
from traces import records, selectors
from traces.models import Trace
from traces.services import rollups
from tracking.models import Experiment
from tracking.services import experiments


def get_for_update(actor: Actor, trace_id: str) -> Trace:
    """Check the actor's role, and return the trace, locked. Its experiment must be active."""
    if found := filter_for_update(actor, [trace_id]):
        return found[0]
    raise selectors.trace_not_found(trace_id)


def filter_for_update(actor: Actor, trace_ids: Collection[str]) -> list[Trace]:
    """Check the actor's role, and return those of the traces that exist, locked. Their experiments must be active."""
    found = _lock(actor, trace_ids)
    for trace in {trace.experiment_id: trace for trace in found}.values():
        experiments.check_active(trace.experiment)
    return found


def get_or_create_for_update(
    actor: Actor, experiment: Experiment, start_ms: Mapping[str, int], *, even_in_trash: bool = False
) -> list[Trace]:
    """Return the traces that `start_ms` is keyed by, locked, creating those that are new.

    Infos and spans come in any order, and from several processes at once. All traces are made before any is locked, or
    two writers could each wait for a row of the other's.
    """
    trace_ids = sorted(records.check_id("trace_id", eid) for eid in start_ms)
    known = set(selectors.traces(actor.project).filter(eid__in=trace_ids).values_list("eid", flat=True))
    new = [
        Trace(project=actor.project, experiment=experiment, eid=eid, start_ms=start_ms[eid], author=actor.name)
        for eid in trace_ids
        if eid not in known
    ]
    Trace.objects.bulk_create(new, ignore_conflicts=True)
    traces = _lock(actor, trace_ids) if even_in_trash else filter_for_update(actor, trace_ids)
    if len(traces) < len(trace_ids):
        # Exporters send again after this error, and after no 4xx but 429.
        raise Unavailable("A trace was deleted while this was written to it. Try again.")
    rollups.mark_ahead(traces)
    return traces


def save(trace: Trace) -> None:
    """Save a locked trace as changed now, and mark its figures as stale."""
    rollups.mark(trace)
    trace.updated_ms = now_ms()
    trace.save()


def _lock(actor: Actor, trace_ids: Collection[str]) -> list[Trace]:
    actor.require(Role.DEVELOPER)
    # No join: on PostgreSQL it would lose a trace that moved to another experiment while this waited for its lock.
    return list(locked(selectors.traces(actor.project)).filter(eid__in=trace_ids).order_by("eid"))
