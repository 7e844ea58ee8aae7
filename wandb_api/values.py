"""The client's JSON: nested objects, bare NaN, and objects with a `_type` that stand for media."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from protocol import body_limits, limits
from protocol.errors import InvalidParameter, shorten

Object = dict[str, Any]
Skipped = dict[str, tuple[str, int | None]]
"""By name, why a value was skipped, and at which step."""


def parse_object(text: str | bytes, what: str) -> Object:
    """Return the object that the text spells, or refuse it. `what` names it in the refusal."""
    if len(text) > limits.BODY_FIELDS:
        body_limits.check_json(text.encode(errors="replace") if isinstance(text, str) else text)
    try:
        found = _decode(text)
    except (ValueError, RecursionError) as error:
        raise InvalidParameter(f"{what} is not JSON that can be read: {shorten(error, 100)}.") from None
    if not isinstance(found, dict):
        raise InvalidParameter(f"{what} must be a JSON object.")
    return found


def _decode(text: str | bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        # Python's own parser is several times slower, but reads the client's NaN, Infinity and lone surrogates.
        return json.loads(text)


def to_text(value: Any) -> str:
    """Return JSON that any database can hold."""
    try:
        return json.dumps(value, separators=(",", ":"))
    except RecursionError:
        raise InvalidParameter("A value is nested too deeply.") from None


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each innermost value under its keys, joined with dots. Media are not taken apart."""
    for key, value in values.items():
        if value and isinstance(value, dict) and "_type" not in value and len(prefix) <= limits.KEY:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def as_float(value: Any) -> float | None:
    """Return a number or a boolean as a float, and None for anything else, or for an integer that no float holds."""
    try:
        return float(value) if isinstance(value, int | float) else None
    except OverflowError:
        return None


def as_milliseconds(seconds: Any) -> int | None:
    """Return a time or a duration in milliseconds, or None if it is none that could be real."""
    return round(seconds * 1000) if type(seconds) in (int, float) and 0 <= seconds < 1e11 else None
