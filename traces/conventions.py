"""What the attributes of OpenTelemetry, OpenInference and OpenLLMetry mean in MLflow's terms."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from protocol import limits
from protocol.body_limits import FieldBudget
from traces import records, values

_TYPE_KEYS = ("openinference.span.kind", "traceloop.span.kind", "gen_ai.operation.name")
_TYPES = {
    **{name: name.upper() for name in ("llm", "chain", "agent", "tool", "retriever", "embedding", "reranker")},
    **{name: name.upper() for name in ("guardrail", "evaluator", "workflow", "task")},
    "chat": "CHAT_MODEL",
    "text_completion": "LLM",
    "generate_content": "LLM",
    "embeddings": "EMBEDDING",
    "execute_tool": "TOOL",
    "create_agent": "AGENT",
    "invoke_agent": "AGENT",
}
_VALUES = {
    records.INPUTS: ("input.value", "traceloop.entity.input", "gen_ai.input.messages", "gen_ai.tool.call.arguments"),
    records.OUTPUTS: ("output.value", "traceloop.entity.output", "gen_ai.output.messages", "gen_ai.tool.call.result"),
    "mlflow.llm.model": ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
    "mlflow.llm.provider": ("gen_ai.provider.name", "llm.provider"),
}
_TOKENS = {
    "input_tokens": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "output_tokens": ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
}
_METADATA = {records.SESSION: ("session.id", "gen_ai.conversation.id"), records.USER: ("user.id",)}
_TAG_PREFIX = "mlflow.traceTag."
_NOT_TAGS = ("telemetry.sdk.", "mlflow.")


def translate(attributes: dict[str, Any], budget: FieldBudget | None) -> None:
    """Add MLflow's attributes to a span that another library made. Those that it has stay."""
    if span_type := _TYPES.get(str(_first(attributes, _TYPE_KEYS)).lower()):
        attributes.setdefault(records.TYPE, span_type)
    for key, others in _VALUES.items():
        if (value := _first(attributes, others)) is not None:
            is_json = isinstance(value, str) and value.startswith(("{", "[", '"'))
            attributes.setdefault(key, values.decode_if_json(value, budget) if is_json else value)
    counts = {name: values.decode_if_json(_first(attributes, others), budget) for name, others in _TOKENS.items()}
    if usage := {name: count for name, count in counts.items() if type(count) is int and abs(count) < 2**63}:
        attributes.setdefault(records.USAGE, usage | {"total_tokens": sum(usage.values())})


def resource_tags(attributes: Mapping[str, Any]) -> dict[str, str]:
    """Return tags for what describes the process, such as `service.name`. Each trace gets a copy, so they are few."""
    own = ((key, value) for key, value in attributes.items() if not key.startswith(_NOT_TAGS))
    return _as_pairs(dict(islice(own, limits.RESOURCE_TAGS)), limits.TRACE_PREVIEW)


def trace_tags(spans: Iterable[records.Span]) -> dict[str, str]:
    """Return the trace's tags that its spans bring: those of their processes, and those on the root span."""
    found: dict[str, Any] = {}
    for span in spans:
        found |= span.resource_tags
        if not span.parent_id:
            carried = (key for key in span.attributes if key.startswith(_TAG_PREFIX))
            found |= {key.removeprefix(_TAG_PREFIX): span.attributes[key] for key in carried}
    return _as_pairs(found)


def trace_metadata(spans: Sequence[records.Span]) -> dict[str, str]:
    """Return the session and the user that the spans name."""
    found: dict[str, Any] = {}
    for span in spans:
        for key, others in _METADATA.items():
            if value := _first(span.attributes, others):
                found.setdefault(key, value)
    return _as_pairs(found)


def _first(attributes: Mapping[str, Any], keys: Iterable[str]) -> Any:
    return next((attributes[key] for key in keys if key in attributes), None)


def _as_pairs(found: Mapping[str, Any], limit: int = limits.VALUE) -> dict[str, str]:
    """Return those that can be tags, as text. The rest is no reason to refuse the spans."""
    return {
        key: values.truncate(values.to_column(value)[0], limit)
        for key, value in found.items()
        if 0 < len(key) <= limits.KEY and key.isprintable() and key not in records.SERVERS_TAGS
    }
