"""Makes evaluations as `mlflow.genai.evaluate` leaves them."""

from uuid import uuid4

from tests.support.factories import add_candidate
from traces import records
from traces.records import Assessment, Span, TraceInfo
from traces.services import assessments, infos, spans

BROKEN = object()
"""In place of a value: the scorer raised an error."""


def example(actor, inputs, outputs="Riesling", *, expected=None, duration_ms=100, state="OK", metadata=None, tags=None):
    """Log a trace of one span."""
    experiment, eid = actor.project.experiments.get(number=0), f"tr-{uuid4().hex}"
    ends = {records.INPUTS: inputs, records.OUTPUTS: outputs}
    spans.log_spans(actor, experiment, {eid: [Span("a" * 16, "answer", 10**9, 2 * 10**9, attributes=ends)]})
    info = TraceInfo(
        eid, 1000 + experiment.traces.count(), duration_ms, state, tags=tags or {}, metadata=metadata or {}
    )
    info.assessments = [Assessment("answer", "expectation", expected)] if expected else []
    return infos.log_trace(actor, experiment, info)


def examples(actor, count, **about):
    return [example(actor, {"question": f"Question {number}"}, **about) for number in range(count)]


def score(actor, trace, name, value, run=None, **fields):
    error = {"error_code": "SCORER_ERROR", "error_message": "It broke"} if value is BROKEN else None
    metadata = fields.pop("metadata", {}) | ({records.ASSESSING_RUN: run.eid} if run else {})
    record = Assessment(name, "feedback", None if error else value, error, metadata=metadata, **fields)
    return assessments.log_assessment(actor, trace.eid, record)


def evaluate(actor, traces, run_name="evaluation", *, status="FINISHED", **values_by_name):
    """Score these traces in a new candidate, and return it."""
    run = add_candidate(actor, run_name, status=status)
    infos.link_traces_to_run(actor, [trace.eid for trace in traces], run.eid)
    for name, values in values_by_name.items():
        for trace, value in zip(traces, values, strict=True):
            if value is not None:
                score(actor, trace, name, value, run, span_id="a" * 16)
    run.refresh_from_db()
    return run
