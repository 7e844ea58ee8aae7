"""Finds the messages in a request or a response of OpenAI, Anthropic, Gemini, LangChain or OpenTelemetry's GenAI."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from traces.chats.parts import Part, first, first_text, read_call, read_part, read_parts, read_result

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool", "function")
_KNOWN_ROLES = ("user", "assistant", "system", "developer", "tool")
_ITEM_TYPES = re.compile(
    r"reasoning|mcp_\w+|"
    r"(function|custom_tool|computer|code_interpreter|image_generation|apply_patch|\w*shell|\w+_search)_call(_output)?"
)
"""The types of the items in OpenAI's Responses API that have no role."""
_BODIES = ("content", "parts", "contents", "tool_calls", "function_call", "refusal")
_INSTRUCTIONS = ("system", "instructions", "system_instruction", "systemInstruction")
_CUT_OFF = ("length", "max_tokens", "content_filter", "safety")
_MAX_WRAPPERS = 2


@dataclass(frozen=True)
class Message:
    role: str
    parts: list[Part]
    name: str = ""
    note: str = ""
    """Which of several answers it is, or why the model stopped early."""


@dataclass(frozen=True)
class Chat:
    messages: list[Message]
    others: dict[str, Any] = field(default_factory=dict)
    """What came with the messages, such as a temperature or another argument."""


def read_chat(value: Any, *, is_prompt: bool = False, wrappers: int = _MAX_WRAPPERS) -> Chat | None:
    """Return the conversation in a value, if it holds one.

    `is_prompt` says that the value was sent to a model. Only then is bare text in `input` or `contents` a message.
    """
    if messages := _read_messages(value) or (isinstance(value, dict) and _read_response(value)):
        return Chat(messages)
    if not isinstance(value, dict):
        return None
    others = {key: each for key, each in value.items() if each not in (None, [], {})}
    for key, each in others.items():
        # One message alone counts only as the sole argument, so that a history beside it is preferred.
        found = _read_messages(each) if isinstance(each, list) or len(others) == 1 else None
        if not found and is_prompt and key in ("input", "contents", "message"):
            found = _read_messages(each) or [Message("user", read_parts(each))]
        if found:
            del others[key]
            return Chat(_pop_instructions(others) + found, others)
    for key in ("request", "response", "kwargs", "body", "data", "input", "inputs", "output") if wrappers else ():
        if isinstance(others.get(key), dict) and (inner := read_chat(others[key], wrappers=wrappers - 1)):
            del others[key]
            return Chat(inner.messages, others | {f"{key}.{name}": each for name, each in inner.others.items()})
    return None


def _read_messages(value: Any) -> list[Message] | None:
    """Read one message or a list of them. If anything else is among them, it is no conversation."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list) and not _is_pair(value[0]):
        [value] = value  # LangChain sends a batch of one.
    found = []
    for each in value if isinstance(value, list) else [value]:
        if (message := _read_message(each)) is None:
            return None
        found.append(message)
    return found if any(message.role in _KNOWN_ROLES for message in found) else None


def _read_response(value: dict[str, Any]) -> list[Message] | None:
    """Read the answers in a provider's response. Its other fields are bookkeeping."""
    if value.get("object") == "response":
        return _read_messages(value.get("output"))
    answers = first(value, "choices", "candidates", "generations")
    if isinstance(answers, list) and len(answers) == 1 and isinstance(answers[0], list):
        [answers] = answers
    if not isinstance(answers, list):
        return None
    found = []
    for number, each in enumerate(answers, 1):
        if not isinstance(each, dict) or not (message := _read_message(first(each, "message", "content"))):
            return None
        notes = (f"answer {number} of {len(answers)}" if len(answers) > 1 else "", message.note or _stop_note(each))
        found.append(replace(message, note=", ".join(filter(None, notes))))
    return found


def _read_message(given: Any) -> Message | None:
    if _is_pair(given):
        given = {"role": given[0], "content": given[1]}
    if not isinstance(given, dict):
        return None
    given = _unwrap_langchain(given)
    kind = first_text(given, "type")
    role = first_text(given, "role") or {"AIMessageChunk": "ai"}.get(kind) or (kind if kind in _LANGCHAIN_TYPES else "")
    if not role and isinstance(given.get("parts"), list) and given.keys() <= {"parts", "role"}:
        role = "user"
    if not role and _ITEM_TYPES.fullmatch(kind[:100]):
        return _with_role("assistant", [read_part(given)])
    if not role or not any(key in given for key in _BODIES):
        return None
    role = _ROLES.get(role.lower(), role.lower())
    if role == "tool" and "parts" not in given:
        return Message(role, [read_result(given)])
    return replace(_with_role(role, _read_body(given)), name=first_text(given, "name"), note=_stop_note(given))


def _read_body(given: dict[str, Any]) -> list[Part]:
    parts = read_parts(first(given, "content", "parts", "contents")) + read_parts(given.get("refusal"))
    if thoughts := first_text(given, "reasoning_content", "reasoning"):
        parts.insert(0, Part("reasoning", thoughts))
    if isinstance(audio := given.get("audio"), dict):
        parts += [*read_parts(audio.get("transcript")), read_part(audio | {"type": "audio"})]
    # LangChain lists a call both in the content and beside it.
    known = {part.call_id for part in parts if part.kind == "call" and part.call_id}
    for key in ("tool_calls", "invalid_tool_calls", "function_call"):
        if calls := given.get(key):
            found = map(read_call, calls if isinstance(calls, list) else [calls])
            parts += [call for call in found if call.call_id not in known]
    return parts


def _with_role(role: str, parts: list[Part]) -> Message:
    """Make a message. Anthropic and Gemini send what tools returned in the user's name, though no user said it."""
    return Message("tool" if parts and all(part.kind == "result" for part in parts) else role, parts)


def _unwrap_langchain(given: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a message that LangChain's `dumps` or `messages_to_dict` has wrapped."""
    if given.get("lc") == 1 and isinstance(fields := given.get("kwargs"), dict) and isinstance(given.get("id"), list):
        class_name = "".join(map(str, given["id"][-1:]))
        return {"type": class_name.lower().partition("message")[0]} | fields
    if given.keys() == {"type", "data"} and isinstance(given["data"], dict):
        return {"type": given["type"]} | given["data"]
    return given


def _is_pair(given: Any) -> bool:
    """Return whether it is LangChain's short form of a message, a role and its text."""
    roles = ("user", "human", "assistant", "ai", "system")
    return isinstance(given, list) and len(given) == 2 and given[0] in roles and given[1] not in roles


def _pop_instructions(others: dict[str, Any]) -> list[Message]:
    """Take out a system prompt that is sent beside the messages. Gemini's client has it in `config`."""
    for key in _INSTRUCTIONS:
        found = others.pop(key, None)
        if found is None and isinstance(config := others.get("config"), dict) and config.get(key):
            found = config[key]
            others["config"] = {name: each for name, each in config.items() if name != key and each is not None}
        if found:
            return [Message("system", read_parts(found.get("parts", found) if isinstance(found, dict) else found))]
    return []


def _stop_note(given: dict[str, Any]) -> str:
    reason = first_text(given, "finish_reason", "finishReason", "stop_reason").lower()
    return f"stopped early: {reason}" if reason in _CUT_OFF else ""
