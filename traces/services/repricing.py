"""Prices stored traces again, in short steps: after a price has changed, and those from before there were prices."""

from collections.abc import Container, Iterator, Sequence

from django.db.models import Q
from django.db.models.functions import Substr

from database.fields import now_ms
from database.statements import batches
from database.transactions import locked, write_transaction
from jobs.registry import wake_on_commit
from projects.models import Project
from protocol import limits
from traces import pricing, records, selectors, sql
from traces.conventions import calls
from traces.models import Repricing, Span, SpanAttribute, Trace
from traces.services import rollups, totals

STEP_TRACES = 500
"""How many are looked at in a step, which takes no lock."""
BATCH_SPANS = 50
"""How many are priced in one transaction."""

_REPRICED = (records.MODEL, records.PROVIDER, records.USAGE, records.COST, records.COST_SOURCE)


def start(project: Project, model: str | None) -> None:
    """Have the calls to a model priced again, or with None all calls. The caller holds the lock of the prices."""
    names = None if model is None else [model]
    if earlier := Repricing.objects.filter(project=project).first():
        names = sorted({*names, *earlier.model_names}) if names and earlier.model_names else None
        # The new row has another key, so a step that is under way cannot move it on.
        earlier.delete()
    Repricing.objects.create(project=project, model_names=names)
    wake_on_commit("reprice_traces")


def take_step(repricing: Repricing) -> Iterator[None]:
    """Price the next few traces, and yield after each transaction. If it is left halfway, the next call repeats it."""
    traces = Trace.objects.filter(project=repricing.project_id)
    if repricing.below is not None:
        traces = traces.filter(pk__lt=repricing.below)
    pks = list(traces.order_by("-pk").values_list("pk", flat=True)[:STEP_TRACES])
    found = _calls_in(pks, repricing.model_names)
    last_calls = dict(found)
    for batch in batches(found, BATCH_SPANS):
        _reprice(repricing.project_id, batch, {trace for trace, span in batch if last_calls[trace] == span})
        yield
    with write_transaction():
        row = Repricing.objects.filter(pk=repricing.pk)
        if len(pks) < STEP_TRACES:
            row.delete()
        else:
            row.update(below=pks[-1], updated_ms=now_ms())


def _calls_in(trace_pks: Sequence[int], model_names: Sequence[str] | None) -> list[tuple[int, int]]:
    """Return the keys of the trace and the span, for each call in these traces to one of the models, or to any."""
    attributes = SpanAttribute.objects.filter(owner__trace__in=trace_pks).order_by()
    if model_names is None:
        by_type = Q(owner__type__in=records.CALL_TYPES, key=records.TYPE)
        counting = attributes.filter(Q(key__in=[records.USAGE, *sorted(calls.TOKEN_KEYS)]) | by_type)
        return sorted(set(counting.values_list("owner__trace", "owner")), reverse=True)
    rows = attributes.filter(key=records.MODEL).values_list("owner__trace", "owner", Substr("value", 1, limits.KEY))
    wanted = set(model_names)
    return sorted(((trace, span) for trace, span, name in rows if wanted & {*pricing.price_names(name)}), reverse=True)


@write_transaction()
def _reprice(project_id: int, found: Sequence[tuple[int, int]], complete: Container[int]) -> None:
    """Price these calls, and add up the traces that are then `complete`, since that reads all of a trace's spans."""
    traces = list(locked(Trace.objects.filter(pk__in={trace for trace, _ in found})).order_by("eid"))
    by_trace = selectors.read_spans(Span.objects.filter(pk__in=[span for _, span in found]))
    prices = pricing.PriceList(project_id)
    for trace in traces:
        changes = [_reprice_span(trace, span, prices) for span in by_trace[trace.pk]]
        if (trace.pk in complete and totals.update_totals(trace)) or any(changes):
            rollups.mark(trace)
            # Not as changed now: when it arrived tells which prompt had the name that it links to.
            trace.save()


def _reprice_span(trace: Trace, span: records.Span, prices: pricing.PriceList) -> bool:
    """Store the span's cost by today's prices, unless its client gave one. Return whether anything changed."""
    attributes = span.attributes
    before = {key: attributes[key] for key in _REPRICED if key in attributes}
    if attributes.pop(records.COST_SOURCE, None):
        attributes.pop(records.COST, None)
    for key, value in calls.read(attributes).items():
        if key not in attributes or (key == records.USAGE and attributes[key] == _as_first_read(value)):
            attributes[key] = value
    if records.COST not in attributes:
        attributes |= prices.estimate(span)
    after = {key: attributes[key] for key in _REPRICED if key in attributes}
    changed = {key: new for key, new in after.items() if key not in before or before[key] != new}
    gone = sorted(before.keys() - after.keys())
    if changed or gone:
        sql.change_attributes(trace.pk, span.span_id, changed, gone)
    return bool(changed or gone)


def _as_first_read(usage: dict[str, int]) -> dict[str, int]:
    """Return what release 0.1.0 stored of these tokens. It read neither the cached ones nor the total."""
    parts = {name: usage[name] for name in ("input_tokens", "output_tokens") if name in usage}
    return parts | {"total_tokens": sum(parts.values())}
