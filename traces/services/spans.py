"""Spans. They may come before or after their trace's info, or without one, and from any number of processes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import msgspec

from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter, invalid_value
from traces import conventions, records, sql, values
from traces.models import Trace, TraceMetadata, TraceTag
from traces.pricing import PriceList
from traces.services import infos, locks, totals
from traces.sums import is_call
from tracking.models import Experiment
from tracking.services import experiments
from tracking.sql.pairs import insert_tags

STEP_TRACES, STEP_SPANS = 100, 2000

_NANOSECONDS = range(2**63)


def log_spans(
    actor: Actor, experiment: Experiment, by_trace: Mapping[str, Sequence[records.Span]], *, run_id: str = ""
) -> records.Rejections:
    """Store spans, keyed by trace id, and return what had to be left out. One bad span costs no other its place.

    A new trace is made in `experiment`; one that exists stays where it is.
    """
    experiments.check_writable(actor, experiment)
    rejected = records.Rejections()
    checked = {trace_id: good for trace_id, spans in by_trace.items() if (good := _storable(spans, rejected))}
    for trace_id in checked:
        records.check_id("trace_id", trace_id)
    for step in _steps(checked):
        _store_traces(actor, experiment, step, run_id, rejected)
    return rejected


def _steps(by_trace: Mapping[str, Sequence[records.Span]]) -> Iterator[dict[str, Sequence[records.Span]]]:
    """Split an export into whole traces for one transaction each, so that other writers get their turn."""
    step: dict[str, Sequence[records.Span]] = {}
    size = 0
    for trace_id, spans in by_trace.items():
        step[trace_id] = spans
        size += len(spans)
        if len(step) >= STEP_TRACES or size >= STEP_SPANS:
            yield step
            step, size = {}, 0
    if step:
        yield step


def _store_traces(
    actor: Actor,
    experiment: Experiment,
    checked: Mapping[str, Sequence[records.Span]],
    run_id: str,
    rejected: records.Rejections,
) -> None:
    start_ms = {trace_id: _first_start_ms(spans) for trace_id, spans in checked.items()}
    with write_transaction():
        traces = locks.get_or_create_for_update(actor, experiment, start_ms, even_in_trash=True)
        homes = Experiment.objects.in_bulk({trace.experiment_id for trace in traces})
        stored, prices = [], PriceList(actor.project.pk)
        for trace in traces:
            spans = checked[trace.eid]
            try:
                experiments.check_active(homes[trace.experiment_id])
                # Only a trace that may grow too large needs a savepoint.
                with write_transaction() if trace.span_count + len(spans) > limits.TRACE_SPANS else nullcontext():
                    store(trace, spans, prices)
                stored.append(trace)
            except InvalidParameter as refusal:
                rejected.add(f"the trace {trace.eid}", refusal, len(spans))
        if run_id:
            infos.link_run(stored, run_id)


def add_spans(actor: Actor, trace_id: str, spans: Sequence[records.Span]) -> None:
    """Store spans of a trace that exists."""
    checked = check(spans)
    with write_transaction():
        trace = locks.get_for_update(actor, trace_id)
        if checked:
            store(trace, checked)


def store(trace: Trace, spans: Sequence[records.Span], prices: PriceList | None = None) -> None:
    """Save spans that `check` returned, and update their trace from them. The caller holds its lock."""
    prices, is_first = prices or PriceList(trace.project_id), not trace.span_count
    spans = [_with_cost(span, prices) for span in spans]
    trace.span_count += sql.upsert_spans(trace.pk, spans, is_first=is_first)
    if trace.span_count > limits.TRACE_SPANS:
        raise InvalidParameter(f"A trace holds at most {limits.TRACE_SPANS} spans, and {trace.eid} would have more.")
    if not trace.has_info:
        _extend_times(trace, spans)
    tags, metadata = conventions.trace_tags(spans), conventions.trace_metadata(spans)
    if root := next((span for span in spans if not span.parent_id), None):
        tags.setdefault(records.NAME, values.truncate(root.name, limits.VALUE))
        _follow_root(trace, root)
    trace.name = trace.name or tags.get(records.NAME, "")
    insert_tags(TraceTag, trace.pk, tags, replace=False)
    insert_tags(TraceMetadata, trace.pk, metadata, replace=False)
    totals.follow_spans(trace, spans, are_all=is_first)
    locks.save(trace)


def _with_cost(span: records.Span, prices: PriceList) -> records.Span:
    """Return the span with its cost, if that is known. One that its client gave stays."""
    is_copy = records.COST_SOURCE in span.attributes
    if not is_copy and (records.COST in span.attributes or not is_call(span)):
        return span
    # A span that is copied from another project keeps the cost that it had there, unless this one can price it.
    kept = {key: value for key, value in span.attributes.items() if key != records.COST_SOURCE}
    return msgspec.structs.replace(span, attributes=kept | prices.estimate(span))


def _extend_times(trace: Trace, spans: Sequence[records.Span]) -> None:
    ends = [span.end_ns // 10**6 for span in spans if span.end_ns]
    if trace.duration_ms is not None:
        ends.append(trace.start_ms + trace.duration_ms)
    trace.start_ms = min(trace.start_ms, _first_start_ms(spans))
    trace.duration_ms = max(ends) - trace.start_ms if ends else None


def _follow_root(trace: Trace, root: records.Span) -> None:
    if root.end_ns and not trace.has_info:
        trace.state = "ERROR" if root.status == "ERROR" else "OK"
    trace.request_preview = trace.request_preview or _preview(root.inputs)
    trace.response_preview = trace.response_preview or _preview(root.outputs)


def _preview(value: Any) -> str:
    return "" if value is None else values.truncate(values.to_json(value), limits.TRACE_PREVIEW)


def _first_start_ms(spans: Sequence[records.Span]) -> int:
    return min(span.start_ns for span in spans) // 10**6


def check(spans: Sequence[records.Span]) -> list[records.Span]:
    """Refuse spans that cannot be stored, and return them without repeats. Of two with one id, the later stays."""
    for span in spans:
        _check_span(span)
    return _without_repeats(spans)


def _storable(spans: Sequence[records.Span], rejected: records.Rejections) -> list[records.Span]:
    """Like `check`, but add a bad span to `rejected` and go on."""
    good = []
    for span in spans:
        try:
            _check_span(span)
            good.append(span)
        except InvalidParameter as refusal:
            rejected.add_span(span.name, refusal)
    return _without_repeats(good)


def _without_repeats(spans: Sequence[records.Span]) -> list[records.Span]:
    return list({span.span_id: span for span in spans}.values())


def _check_span(span: records.Span) -> None:
    for field, eid in ("span_id", span.span_id), ("parent_span_id", span.parent_id or span.span_id):
        if not re.fullmatch("[0-9a-f]{16}", eid):
            raise invalid_value(field, eid, "A span's id has 8 bytes.")
    for field, time in [("start", span.start_ns), ("end", span.end_ns or 0)] + [
        ("event", event.time_ns) for event in span.events
    ]:
        if time not in _NANOSECONDS:
            raise invalid_value(f"{field} time", time, "It must be nanoseconds since 1970, before the year 2262.")
    records.check_counts(len(span.attributes), len(span.events) + len(span.links))
    parts: list[records.Span | records.Event | records.Link] = [span, *span.events, *span.links]
    held = (value for part in parts for value in (part.attributes or {}).values())
    values.check_depth(f"attributes of the span {values.truncate(span.name, 100)}", *held)
