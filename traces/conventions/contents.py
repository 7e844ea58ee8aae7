"""A span's inputs, outputs and tools, wherever another library put them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from protocol.body_limits import FieldBudget
from traces import records, values
from traces.conventions.lookup import below, first


@dataclass(frozen=True)
class _Side:
    """Where to look for the inputs, or for the outputs."""

    keys: tuple[str, ...]
    vercel_prefix: str
    numbered_prefix: str
    """OpenLLMetry once numbered its messages, as in `gen_ai.prompt.0.role`."""
    event_keys: Mapping[str, tuple[str, ...]]
    """Events that hold all of it, and their attributes."""
    event_roles: Mapping[str, str]
    """Events that are one message each, and who speaks."""


_SIDES = {
    records.INPUTS: _Side(
        keys=(
            *("input.value", "gen_ai.input.messages", "gen_ai.tool.call.arguments", "traceloop.entity.input"),
            *("gcp.vertex.agent.llm_request", "gcp.vertex.agent.tool_call_args"),
            *("ai.prompt", "ai.toolCall.args", "ai.value", "ai.values", "agent.messages", "llm.messages", "input"),
            *("lk.user_input", "lk.user_transcript", "lk.chat_ctx", "lk.input_text"),
            *("lmnr.span.input", "langfuse.observation.input"),
        ),
        vercel_prefix="ai.prompt.",
        numbered_prefix="gen_ai.prompt.",
        event_keys={"gen_ai.content.prompt": ("gen_ai.prompt",)},
        event_roles={f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")},
    ),
    records.OUTPUTS: _Side(
        keys=(
            *("output.value", "gen_ai.output.messages", "gen_ai.tool.call.result", "traceloop.entity.output"),
            *("gcp.vertex.agent.llm_response", "gcp.vertex.agent.tool_response"),
            *("ai.response.text", "ai.toolCall.result", "ai.response.object", "ai.embedding", "ai.embeddings"),
            *("output", "lk.response.text", "lk.response.function_calls"),
            *("lmnr.span.output", "langfuse.observation.output"),
        ),
        vercel_prefix="ai.response.",
        numbered_prefix="gen_ai.completion.",
        event_keys={"gen_ai.content.completion": ("gen_ai.completion",), "tool.output": ("output", "content", "diff")},
        event_roles={"gen_ai.choice": "assistant"},
    ),
}
_VERCEL_CHATS = ("ai.generateText.doGenerate", "ai.streamText.doStream")
# Claude Code's keys are common words, so they count only in spans of its types.
_CLAUDE_CODE: dict[str, dict[str, tuple[str, ...]]] = {
    "interaction": {records.INPUTS: ("user_prompt", "new_context")},
    "llm_request": {records.INPUTS: ("new_context",), records.OUTPUTS: ("response.model_output",)},
    "tool": {records.INPUTS: ("tool_input", "full_command", "file_path"), records.OUTPUTS: ("new_context",)},
}
_FORMATS = {
    **dict.fromkeys(("voltagent.operation_id", "voltagent.conversation_id"), "voltagent"),
    **dict.fromkeys(("lk.agent_name", "lk.room_name", "lk.job_id", "lk.chat_ctx", "lk.user_input"), "livekit"),
    "lmnr.span.type": "openai",
}
_REDACTED = "<REDACTED>"
_NUMBERED = re.compile(r"([0-9]{1,5})\.(.+)")


def read(span: records.Span, budget: FieldBudget | None) -> dict[str, Any]:
    """Return the inputs, outputs, tools and form of messages that the span has under other names than MLflow's."""
    found = {key: _find(span, key, budget) for key in _SIDES if key not in span.attributes}
    found[records.TOOLS] = first(span.attributes, ("gen_ai.tool.definitions",))
    found[records.MESSAGE_FORMAT] = _message_format(span.attributes)
    return {
        key: values.decode_structure(value, budget) for key, value in found.items() if value not in (None, _REDACTED)
    }


def _message_format(attributes: Mapping[str, Any]) -> str | None:
    if attributes.get("ai.operationId") in _VERCEL_CHATS:
        return "vercel_ai"
    return next((name for key, name in _FORMATS.items() if key in attributes), None)


def _find(span: records.Span, key: str, budget: FieldBudget | None) -> Any:
    attributes, side = span.attributes, _SIDES[key]
    if attributes.get("ai.operationId") in _VERCEL_CHATS:
        parts = below(attributes, side.vercel_prefix)
        if isinstance(parts.get("tools"), list):
            parts["tools"] = [values.decode_structure(tool, budget) for tool in parts["tools"]]
        return parts or None
    own_keys = _CLAUDE_CODE.get(str(attributes.get("span.type")).removeprefix("claude_code."), {}).get(key, ())
    if (value := first(attributes, side.keys + own_keys)) is not None:
        return value
    return _numbered_messages(attributes, side) or _in_events(span, side)


def _numbered_messages(attributes: Mapping[str, Any], side: _Side) -> list[dict[str, Any]]:
    messages: dict[int, dict[str, Any]] = {}
    for key, value in below(attributes, side.numbered_prefix).items():
        if match := _NUMBERED.fullmatch(key):
            messages.setdefault(int(match[1]), {})[match[2]] = value
    return [messages[number] for number in sorted(messages)]


def _in_events(span: records.Span, side: _Side) -> Any:
    messages = []
    for event in span.events:
        if whole := first(event.attributes, side.event_keys.get(event.name, ())):
            return whole
        if (role := side.event_roles.get(event.name)) and (content := event.attributes.get("content")):
            messages.append({"role": event.attributes.get("role", role), "content": content})
    return messages or None
