"""Logs traces that have something for every figure of the overview."""

from tests.support import traces
from traces.services import rollups

HOUR, DAY = 3_600_000, 86_400_000
MARCH = 1_772_323_200_000
"""The start of 2026-03-01."""


def roll_up():
    """Do what the job does, without waiting for the hours to be quiet."""
    for experiment_id, hours in rollups.due_days(quiet_ms=0):
        rollups.remake(experiment_id, hours)


def call(model, tokens=None, cost=None):
    """The attributes of a span that calls a model. The tokens are those of its input, and a tenth as many come out."""
    attributes = {"mlflow.spanType": "LLM", "mlflow.llm.model": model, "mlflow.llm.provider": "local"}
    if tokens is not None:
        counts = {"input_tokens": tokens, "output_tokens": tokens // 10, "total_tokens": tokens + tokens // 10}
        attributes["mlflow.chat.tokenUsage"] = counts
    if cost is not None:
        attributes["mlflow.llm.cost"] = {"input_cost": 0.75 * cost, "output_cost": 0.25 * cost, "total_cost": cost}
    return attributes


def log_request(api, start, ms=1000, *calls, experiment_id="0", prompts=(), scores=None, trace_id=None, **fields):
    """Log a trace as MLflow 3 does, with a span for each call, and return its id. `start` is in milliseconds."""
    trace_id = trace_id or traces.new_id()
    times = {"startTimeUnixNano": str(max(start, 0) * 10**6), "endTimeUnixNano": str((max(start, 0) + ms) * 10**6)}
    status = {"code": 2 if fields.get("state") == "ERROR" else 1}
    root = traces.span(trace_id, attributes={"mlflow.spanType": "CHAIN"}, status=status, **times)
    children = [traces.span(trace_id, f"{at:016x}", "call", each, **times) for at, each in enumerate(calls, 1)]
    traces.export(api, root, *children, experiment_id=experiment_id)
    traces.log(api, trace_id, experiment_id, start, execution_duration=f"{ms / 1000:.3f}s", **fields)
    for name, value in (scores or {}).items():
        traces.assess(api, trace_id, name, value, source={"source_type": "CODE", "source_id": "test"})
    if prompts:
        link_prompts(api, trace_id, *prompts)
    return trace_id


def link_prompts(api, trace_id, *prompts):
    named = [dict(zip(("name", "version"), each.rsplit("/", 1), strict=True)) for each in prompts]
    traces.version_3(api).post("traces/link-prompts", trace_id=trace_id, prompt_versions=named)
