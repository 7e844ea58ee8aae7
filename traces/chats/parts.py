"""The parts of a message: text, reasoning, the calls of tools and their results, and media."""

from dataclasses import dataclass
from typing import Any

from traces import values

ATTACHMENT_SCHEME = "mlflow-attachment://"

_TEXTS = ("text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal")
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "function_call", "function", "custom_tool_call")
_RESULTS = ("tool_result", "mcp_tool_result", "tool_call_response", "function_call_output", "custom_tool_call_output")
_MEDIA = ("image", "image_url", "input_image", "input_audio", "audio", "input_file", "file", "document", "blob", "uri")
_GEMINI_MEDIA = ("inline_data", "inlineData", "file_data", "fileData")
_MEDIA_HOLDERS = ("image_url", "image", "source", "input_audio", "file", *_GEMINI_MEDIA)


@dataclass(frozen=True)
class Part:
    kind: str
    """One of text, reasoning, call, result, media, and data for whatever is not understood."""
    value: Any
    """Text; a call's arguments; a result's own parts; the address of media; or the data."""
    name: str = ""
    call_id: str = ""
    is_error: bool = False


def first(fields: dict[str, Any], *keys: str) -> Any:
    """Return the first of these fields that is set. SDKs write those that are not as null."""
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def first_text(fields: dict[str, Any], *keys: str) -> str:
    return next((fields[key] for key in keys if fields.get(key) and isinstance(fields[key], str)), "")


def read_parts(content: Any) -> list[Part]:
    """Read a message's content, which is text, one part or a list of them."""
    return [read_part(each) for each in (content if isinstance(content, list) else [content]) if each not in (None, "")]


def read_part(given: Any) -> Part:
    if isinstance(given, str):
        return Part("media" if is_media(given) else "text", given)
    return (isinstance(given, dict) and (_typed_part(given) or _gemini_part(given))) or Part("data", given)


def is_media(text: str) -> bool:
    return text.startswith(ATTACHMENT_SCHEME) or (text.startswith("data:") and ";base64," in text[:200])


def read_call(given: Any) -> Part:
    """Read the call of a tool. OpenAI's chat API nests its name and arguments, and sends those as JSON text."""
    if not isinstance(given, dict):
        return Part("data", given)
    inner = given["function"] if isinstance(given.get("function"), dict) else given
    if not (name := first_text(inner, "name")):
        return Part("data", given)
    arguments = values.decode_if_json(first(inner, "arguments", "args", "input"))
    return Part("call", arguments, name, first_text(given, "call_id", "id"))


def read_result(given: dict[str, Any]) -> Part:
    """Read what a tool returned, from a part or from a whole message."""
    content = first(given, "content", "output", "response", "result")
    parts = read_parts(content)
    if isinstance(content, list) and not all(isinstance(each, dict) and "type" in each for each in content):
        parts = [Part("data", content)]
    call_id = first_text(given, "tool_call_id", "tool_use_id", "call_id", "id")
    has_failed = given.get("is_error") is True or given.get("status") == "error"
    return Part("result", parts, first_text(given, "name"), call_id, has_failed)


def _typed_part(given: dict[str, Any]) -> Part | None:
    kind = given.get("type")
    if kind in _TEXTS and isinstance(text := first(given, "text", "content", "refusal"), str):
        return Part("text", text)
    if kind in ("thinking", "reasoning"):
        thoughts = read_parts(given.get("summary") or first(given, "thinking", "reasoning", "content", "text"))
        return Part("reasoning", "\n\n".join(part.value for part in thoughts if part.kind == "text"))
    if kind in _CALLS:
        return read_call(given)
    if kind in _RESULTS:
        return read_result(given)
    if kind == "image_generation_call":
        return _media({"data": given.get("result"), "mime_type": f"image/{given.get('output_format') or 'png'}"})
    return _media(given) if kind in _MEDIA else None


def _gemini_part(given: dict[str, Any]) -> Part | None:
    """Read a part that has no type, and is known by the one field that it sets."""
    if "type" in given:
        return None
    if isinstance(call := first(given, "function_call", "functionCall"), dict):
        return read_call(call)
    if isinstance(result := first(given, "function_response", "functionResponse"), dict):
        return read_result(result)
    if first(given, *_GEMINI_MEDIA):
        return _media(given)
    said = {key for key, each in given.items() if each is not None} - {
        "thought",
        "thought_signature",
        "thoughtSignature",
    }
    if said == {"text"} and isinstance(given["text"], str):
        return Part("reasoning" if given.get("thought") else "text", given["text"])
    return None


def _media(given: dict[str, Any]) -> Part | None:
    """Read an image, a sound or a file as its address. Bytes that come bare get a `data:` address."""
    while isinstance(inner := first(given, *_MEDIA_HOLDERS), dict):
        given = inner
    if address := first_text(given, "url", "uri", "image_url", "file_uri", "fileUri", "file_url", "file_id"):
        return Part("media", address)
    if given.get("type") == "text" or not (data := first_text(given, "data", "base64", "content", "file_data")):
        return None
    media_type = first_text(given, "media_type", "mime_type", "mimeType")[:100] or "application/octet-stream"
    return Part("media", data if is_media(data) else f"data:{media_type};base64,{data}")
