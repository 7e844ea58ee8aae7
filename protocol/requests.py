"""Reads a request's arguments, from JSON, a form or the query string, into the Struct that its route declares."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast
from urllib.parse import parse_qs

import msgspec
import msgspec.inspect

from protocol import body_limits, limits
from protocol.errors import InvalidParameter, invalid_value, missing_value, shorten

Message = TypeVar("Message", bound=msgspec.Struct)
Fields = dict[str, msgspec.Raw]

FORM = "application/x-www-form-urlencoded"
_NUL = re.compile(rb"(?<!\\)(?:\\\\)*+\\u0000")
_LONE_SURROGATE = re.compile(rb"\\ud[89ab]..(?!\\ud[c-f])", re.IGNORECASE)
_NULL = msgspec.Raw(b"null")


class _Layout(NamedTuple):
    spellings: dict[str, str]
    """Each field by both of protobuf's names for it."""
    lists: frozenset[str]
    split: Callable[[bytes], msgspec.Struct]
    """Takes a JSON object apart. Values stay raw and unknown ones are skipped, so a huge wrong one is never built."""
    decode_plain: Callable[[bytes], Any]
    """Decodes a body that has nothing but the shape's own fields, in their own names and types."""


def parse(shape: type[Message], *, query: bytes, body: bytes, content_type: str, path: Mapping[str, str]) -> Message:
    """Decode a request into `shape`. The path wins over the body, and the body over the query string."""
    spellings, lists, split, decode_plain = _layout(shape)
    if not (query or path) and len(body) <= limits.BODY_FIELDS and b"\\u0000" not in body:
        # That is what the stock clients send, and it takes one pass instead of three.
        try:
            return cast(Message, decode_plain(body))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            pass
    given = _form_fields(query, lists) if query else {}
    if body:
        # `curl -d '{...}'` labels JSON as a form.
        is_form = content_type == FORM and not body.lstrip().startswith((b"{", b"["))
        given |= _form_fields(body, lists) if is_form else _json_fields(body, split)
    given |= {name: _raw(value) for name, value in path.items()}

    fields = {spellings[name]: value for name, value in given.items() if name in spellings}
    for name in lists & fields.keys():
        # GitLab's clients send `order_by` as one string.
        if memoryview(fields[name])[0] == ord('"'):
            fields[name] = _raw([fields[name]])
    document = msgspec.json.encode(fields)
    if b"\\u0000" in document:
        for name, value in fields.items():
            if _NUL.search(value):
                raise InvalidParameter(f"Parameter '{name}' contains a NUL character, which text cannot hold.")
    try:
        return msgspec.json.decode(document, type=shape, strict=False)
    except msgspec.ValidationError as error:
        raise _explain(str(error), fields) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _not_json(body, error) from None


@cache
def _layout(shape: type[msgspec.Struct]) -> _Layout:
    info = msgspec.inspect.type_info(shape)
    assert isinstance(info, msgspec.inspect.StructType)
    spellings = {field.name: field.name for field in info.fields}
    spellings |= {re.sub("_(.)", lambda match: match[1].upper(), name): name for name in spellings}
    lists = frozenset(field.name for field in info.fields if isinstance(field.type, msgspec.inspect.ListType))
    raw = msgspec.defstruct("RawFields", [(name, msgspec.Raw, _NULL) for name in spellings])
    plain = msgspec.defstruct(shape.__name__, [], bases=(shape,), forbid_unknown_fields=True)
    return _Layout(spellings, lists, msgspec.json.Decoder(raw).decode, msgspec.json.Decoder(plain, strict=False).decode)


def _raw(value: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(value))


def _json_fields(body: bytes, split: Callable[[bytes], msgspec.Struct]) -> Fields:
    body_limits.check_json(body)
    try:
        fields = msgspec.structs.asdict(split(body.removeprefix(BOM_UTF8)))
        return {name: value for name, value in fields.items() if value != _NULL}
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _not_json(body, error) from None


def _not_json(body: bytes, error: Exception) -> InvalidParameter:
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    if isinstance(error, UnicodeError):
        cause = "it is not UTF-8"
    # msgspec calls one near the end "truncated".
    if _LONE_SURROGATE.search(body):
        cause = "text cannot hold a lone surrogate"
    return InvalidParameter(f"The request body is not a valid JSON object: {cause}")


def _form_fields(encoded: bytes, lists: frozenset[str]) -> Fields:
    if len(encoded) > limits.FORM_BYTES:
        raise InvalidParameter(f"The form is larger than the limit of {limits.FORM_BYTES} bytes. Send JSON instead.")
    try:
        form = parse_qs(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=10_000)
    except ValueError as error:
        raise InvalidParameter(f"The query string or form cannot be read: {error}") from None
    fields = {}
    for given, values in form.items():
        name = given.removesuffix("[]")
        if "[" in name:
            raise InvalidParameter(f"A form cannot hold the nested field '{shorten(given)}'. Send JSON instead.")
        fields[name] = _raw(values if name in lists else values[-1])
    return fields


def _explain(problem: str, fields: Fields) -> InvalidParameter:
    """Reword msgspec's error, such as "Expected `str`, got `int` - at `$.tags[0].key`", as MLflow would."""
    reason, _, place = problem.partition(" - at `$.")
    name = place.removesuffix("`")
    if missing := re.fullmatch("Object missing required field `(.+)`", reason):
        return missing_value(f"{name}.{missing[1]}".removeprefix("."))
    if reason == "Expected `str` of length >= 1":
        return missing_value(name)
    if not name:
        return InvalidParameter(reason)
    return invalid_value(name, _value_at(name, fields), f"{reason}.")


def _value_at(name: str, fields: Fields) -> Any:
    """Return the value to quote in a message, unless it is too costly to find."""
    field, *steps = re.findall(r"\w+", name)
    if len(fields[field]) > 1024**2:
        return "..."
    try:
        value = msgspec.json.decode(fields[field])
        for step in steps:
            value = value[int(step) if step.isdecimal() else step]
    except (msgspec.DecodeError, LookupError, TypeError, UnicodeError, RecursionError):
        return "..."
    return value
