"""Deletes traces for good, a batch to a transaction, so that other writers get their turn."""

from collections.abc import Sequence

from django.db.models import QuerySet

from database.transactions import write_transaction
from packages_app.services.packages import drop_package
from projects.actors import Actor
from protocol.errors import InvalidParameter, invalid_value
from traces.models import Span, SpanAttribute, Trace
from traces.services import rollups
from tracking.models import Experiment
from tracking.services import experiments

BATCH = 100


def delete_traces(
    actor: Actor,
    experiment: Experiment,
    *,
    trace_ids: Sequence[str] = (),
    max_start_ms: int | None = None,
    limit: int | None = None,
) -> int:
    """Delete these traces, or else the oldest `limit` of those that began by `max_start_ms`. Return how many."""
    experiments.check_writable(actor, experiment)
    if bool(trace_ids) == (max_start_ms is not None):
        raise InvalidParameter("Exactly one of `max_timestamp_millis` and `trace_ids` must be specified.")
    if trace_ids and limit is not None:
        raise InvalidParameter("`max_traces` can't be specified if `trace_ids` is specified.")
    if limit is not None and limit < 1:
        raise invalid_value("max_traces", limit, "It must be a positive integer.")
    found = Trace.objects.filter(experiment=experiment)
    found = found.filter(eid__in=trace_ids) if trace_ids else found.filter(start_ms__lte=max_start_ms)
    return drop_traces(found, limit)


def drop_traces(found: QuerySet[Trace], limit: int | None = None) -> int:
    """Delete these traces, oldest first, and return how many. The caller has checked the actor."""
    count = 0
    while size := BATCH if limit is None else min(BATCH, limit - count):
        with write_transaction():
            if not (pks := list(found.order_by("start_ms", "-eid").values_list("pk", flat=True)[:size])):
                break
            count += _drop(found.filter(pk__in=pks))
    return count


def _drop(batch: QuerySet[Trace]) -> int:
    rows = batch.select_for_update(of=["self"]).order_by("eid").values_list("pk", "package", "experiment", "start_ms")
    packages = {pk: package for pk, package, _, _ in rows}
    rollups.mark_times((experiment, start_ms) for _, _, experiment, start_ms in rows)
    # Left to the cascade, these would take a statement for every few hundred spans.
    SpanAttribute.objects.filter(owner__in=Span.objects.filter(trace__in=packages)).delete()
    Trace.objects.filter(pk__in=packages).only("pk").delete()
    for package_id in filter(None, packages.values()):
        drop_package(package_id)
    return len(packages)
