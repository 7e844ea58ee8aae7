"""The values inside spans and assessments: any JSON, as text that both databases can hold and search.

A program's inputs and outputs are whatever they are, and clients drop a refused trace with hardly a word. So unlike
other text, these are not refused for a NUL or a lone surrogate. They may also hold NaN, which only `json` reads.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import msgspec

from protocol import limits
from protocol.body_limits import FieldBudget
from protocol.errors import InvalidParameter

# Clients parse messages 100 deep, and each level of a value takes three.
WIRE_DEPTH = 30

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<nul>u0000)|(?P<half>ud[89a-f]..))", re.IGNORECASE)
_SUSPECT_ESCAPE = re.compile(rb"\\u(?:0000|d[89a-f])", re.IGNORECASE)
_CONTAINER = re.compile(r"\s*[\[{]")
_STRUCTURE = re.compile(r'\s*[\[{"]')
_REPLACEMENT = "\ufffd"

_Amount = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] | Annotated[float, msgspec.Meta(ge=0, lt=2.0**63)]
# For an object that holds nothing else, as nearly all do. A comparison reads tens of thousands.
_decode_amounts = msgspec.json.Decoder(dict[str, _Amount]).decode


def to_json(value: Any) -> str:
    """Encode a value, spaced as MLflow's clients write it, since users' patterns expect that."""
    return _SURROGATE.sub(_REPLACEMENT, json.dumps(value, ensure_ascii=False))


def from_json(what: str, text: str | bytes, hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    """Decode JSON, or refuse it. `what` names it in the message."""
    try:
        return json.loads(text, object_hook=hook)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InvalidParameter(f"{what} is not valid JSON: {cause}") from None


def replace_unstorable(document: bytes, *, keep_nul: bool = False) -> bytes:
    """Return this JSON with U+FFFD for each lone surrogate and NUL."""
    if not _SUSPECT_ESCAPE.search(document):
        return document
    # In place, since `sub` takes some 100 bytes for each escape.
    mended = bytearray(document)
    for escape in _ESCAPE.finditer(document):
        if escape["half"] or (escape["nul"] and not keep_nul):
            mended[escape.start() : escape.end()] = rb"\ufffd"
    return bytes(mended)


def to_column(value: Any) -> tuple[str, bool]:
    """Return the text to store, and whether it is JSON. Text stays as it is, so a filter compares what users see."""
    if isinstance(value, str) and "\0" not in value:
        return _SURROGATE.sub(_REPLACEMENT, value), False
    return to_json(value), True


def from_column(text: str, is_json: bool) -> Any:
    return json.loads(text) if is_json else text


def truncate(text: str, limit: int) -> str:
    """Cut text such as a span's name to the limit, and replace the characters that cannot be stored."""
    cut = text if len(text) <= limit else f"{text[: limit - 3]}..."
    return _SURROGATE.sub(_REPLACEMENT, cut).replace("\0", _REPLACEMENT)


def decode(text: str) -> Any:
    """Return the value that this is the JSON of, or else itself. msgspec is the quicker, but cannot read NaN."""
    for loads in (msgspec.json.decode, json.loads):
        try:
            return loads(text)
        except (msgspec.MsgspecError, ValueError, RecursionError):
            continue
    return text


def decode_if_json(text: Any, budget: FieldBudget | None = None) -> Any:
    """Like `decode`, for any value. One that is too deep to store stays text.

    Text from a request, whose length no limit keeps small, is decoded within that request's `budget`.
    """
    if not isinstance(text, str):
        return text
    if budget and _CONTAINER.match(text):
        budget.spend(text)
    value = decode(text)
    return text if len(text) > 2 * limits.VALUE_DEPTH and _are_too_deep([value]) else value


def decode_structure(text: Any, budget: FieldBudget | None, *, strings: bool = True) -> Any:
    """Like `decode_if_json`, for text that need not be JSON: a number stays text, as does what exceeds the budget."""
    if not isinstance(text, str) or not (_STRUCTURE if strings else _CONTAINER).match(text):
        return text
    try:
        return decode_if_json(text, budget)
    except InvalidParameter:
        return text


def amounts_in(value: Any) -> dict[str, float]:
    """Return the numbers in an object, or in its JSON, that can be counts or costs."""
    if isinstance(value, str) and len(value) <= limits.VALUE:
        try:
            return _decode_amounts(value)
        except (msgspec.MsgspecError, ValueError):
            value = decode(value)
    if not isinstance(value, dict):
        return {}
    return {name: number for name, number in value.items() if type(number) in (int, float) and 0 <= number < 2**63}


def numbers_in_json(text: str) -> dict[str, float]:
    """Return the numbers in a JSON object such as a dataset's profile, which a client may fill with anything."""
    if len(text) > limits.VALUE or not isinstance(found := decode(text), dict):
        return {}
    return {name: number for name, number in found.items() if type(number) in (int, float) and abs(number) < 2**63}


def check_depth(field: str, *values: Any) -> None:
    """Refuse values that are nested too deeply for some reader of them."""
    if _are_too_deep(values):
        raise InvalidParameter(f"'{field}' is nested more than {limits.VALUE_DEPTH} levels deep.")


def _are_too_deep(level: Sequence[Any]) -> bool:
    for _ in range(limits.VALUE_DEPTH + 1):
        if not (nested := [each for each in level if isinstance(each, dict | list)]):
            return False
        level = [item for each in nested for item in (each.values() if isinstance(each, dict) else each)]
    return True
