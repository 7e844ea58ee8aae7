"""Refuses a request body with too many fields, before it is parsed: two bytes of it can take 180 in memory."""

import re
from functools import cache
from typing import Any

from protocol import limits
from protocol.errors import InvalidParameter

_VARINT, _WITH_LENGTH = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
# Each field and item of JSON follows a comma or an opening bracket that is outside strings.
_UP_TO_A_FIELD = rb'(?:[^"\[{,]++|"(?:[^"\\]++|\\.)*+")*+[\[{,]'
_FIELD_RUNS = [(count, re.compile(f"(?:{_UP_TO_A_FIELD.decode()}){{{count}}}+")) for count in (256, 16, 1)]


class FieldBudget:
    """The fields and items that one request may decode from JSON inside its text, such as its spans' attributes."""

    def __init__(self) -> None:
        self._left = limits.BODY_FIELDS
        self._uncounted: list[str] = []
        self._uncounted_length = 0

    def spend(self, text: str) -> None:
        """Count the fields of this JSON before it is decoded. Refuse it, and count none, if they are too many."""
        # No text has more fields than characters, so most requests need no counting at all.
        if self._uncounted_length + len(text) <= self._left:
            self._uncounted.append(text)
            self._uncounted_length += len(text)
            return
        self._left -= sum(_count_fields(each, self._left) for each in self._uncounted)
        self._uncounted, self._uncounted_length = [], 0
        if (count := _count_fields(text, self._left)) > self._left:
            raise _too_many(limits.BODY_FIELDS, "fields and items in JSON inside text")
        self._left -= count


def check_json(body: bytes) -> None:
    """Refuse JSON with too many fields and items."""
    # Counting those in strings too is much quicker, and clears nearly every large body.
    if len(body) <= limits.BODY_FIELDS or sum(map(body.count, b"[{,")) <= limits.BODY_FIELDS:
        return
    if re.match(b"(?:%s){%d}+" % (_UP_TO_A_FIELD, limits.BODY_FIELDS + 1), body):
        raise _too_many(limits.BODY_FIELDS, "fields and items")


def check_protobuf(body: bytes, descriptor: Any) -> None:
    """Refuse protobuf with too many fields or spans. Raise ValueError if it is not protobuf."""
    if len(body) <= 2 * limits.EXPORT_SPANS:
        return
    fields = spans = at = 0
    within = [(_messages_in(descriptor), len(body))]
    while at < len(body):
        while at >= within[-1][1]:
            within.pop()
        if (fields := fields + 1) > limits.BODY_FIELDS:
            raise _too_many(limits.BODY_FIELDS, "fields and items")
        tag, at = _varint(body, at)
        if (kind := tag & 7) in _FIXED_SIZES:
            at += _FIXED_SIZES[kind]
            continue
        if kind not in (_VARINT, _WITH_LENGTH):
            raise ValueError(f"it has a field of wire type {kind}")
        number, at = _varint(body, at)
        if kind == _WITH_LENGTH:
            if inner := within[-1][0].get(tag >> 3):
                within.append((_messages_in(inner), at + number))
                if inner.name == "Span":
                    check_span_count(spans := spans + 1)
            else:
                at += number


def check_span_count(count: int) -> None:
    if count > limits.EXPORT_SPANS:
        raise _too_many(limits.EXPORT_SPANS, "spans")


def _count_fields(document: str, limit: int) -> int:
    """Count the fields and items of JSON, stopping soon after the limit."""
    total = at = 0
    for count, run in _FIELD_RUNS:
        while total <= limit and (found := run.match(document, at)):
            total, at = total + count, found.end()
    return total


@cache
def _messages_in(descriptor: Any) -> dict[int, Any]:
    return {field.number: field.message_type for field in descriptor.fields}


def _varint(body: bytes, at: int) -> tuple[int, int]:
    if at < len(body) and body[at] < 0x80:
        return body[at], at + 1
    number = 0
    for length, byte in enumerate(body[at : at + 10]):
        number |= (byte & 0x7F) << 7 * length
        if byte < 0x80:
            return number, at + length + 1
    raise ValueError("it has a number that does not end")


def _too_many(limit: int, what: str) -> InvalidParameter:
    return InvalidParameter(f"A request holds at most {limit} {what}. Send less at once.")
