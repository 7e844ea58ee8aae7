"""Finds an experiment's sessions. A session has no row: it is the traces that name it in their metadata."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.db.models.lookups import Exact, In

from database.fields import Head
from database.keyset import Keyset
from database.patterns import contains
from traces import records
from traces.models import Trace, TraceMetadata

_BATCH = 1000


@dataclass
class Summary:
    name: str
    first_trace: int
    first_ms: int
    last_ms: int = 0
    turns: int = 0
    errors: int = 0


def latest_sessions(experiment_id: int, part_of_name: str = "") -> Iterator[str]:
    """Yield the sessions by their last turn, newest first. It reads only as many traces as that takes."""
    named = TraceMetadata.objects.filter(key=records.SESSION).exclude(value="")
    if part_of_name:
        named = named.filter(contains("value", part_of_name))
    if not named.exists():
        return
    own = Subquery(named.filter(owner=OuterRef("pk")).values("value"))
    traces = Trace.objects.filter(experiment=experiment_id).annotate(session=own).filter(session__isnull=False)
    keyset, seen = Keyset(traces.order_by("-start_ms", "eid")), set()
    rows = keyset.rows
    while batch := list(rows.values_list("session", *(key.name for key in keyset.keys))[:_BATCH]):
        for session, *_ in batch:
            if session not in seen:
                seen.add(session)
                yield session
        rows = keyset.after(keyset.position(batch[-1][1:]))


def traces_in_sessions(experiment_id: int, sessions: Collection[str]) -> QuerySet[Trace]:
    """Return the traces of these sessions, oldest first."""
    heads = In(Head("value"), [session[: Head.LENGTH] for session in sessions])
    owners = TraceMetadata.objects.filter(heads, key=records.SESSION).values("owner")
    # The index holds the start of each name, which is all there is of a short one.
    if any(len(session) >= Head.LENGTH for session in sessions):
        owners = owners.filter(value__in=sessions)
    # The sum keeps SQLite from reading the whole experiment by its index.
    in_experiment = Exact(F("experiment_id") + 0, experiment_id)
    return Trace.objects.filter(in_experiment, pk__in=owners).order_by("start_ms", "pk")


def summarize_sessions(experiment_id: int, sessions: Collection[str]) -> list[Summary]:
    """Return a summary of each session that still has a trace, in the order given."""
    own = Subquery(TraceMetadata.objects.filter(owner=OuterRef("pk"), key=records.SESSION).values("value"))
    found: dict[str, Summary] = {}
    rows = traces_in_sessions(experiment_id, sessions).values_list(own, "pk", "start_ms", "state")
    for session, pk, start_ms, state in rows.iterator(_BATCH):
        summary = found.setdefault(session, Summary(session, pk, start_ms))
        summary.last_ms = start_ms
        summary.turns += 1
        summary.errors += state == "ERROR"
    return [found[session] for session in sessions if session in found]
