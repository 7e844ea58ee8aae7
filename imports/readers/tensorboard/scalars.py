"""Recognises the summaries that hold one scalar, which are nearly all, without parsing them.

Those of one tag differ only in the four bytes of the value. So the bytes around it are learnt from the first.
"""

import struct
from typing import Any

from google.protobuf.message import DecodeError

from imports.readers.tensorboard import tensors
from imports.readers.tensorboard.messages import Summary
from imports.report import Unreadable

FLOAT = struct.Struct("<f")
MAX_TEMPLATES = 100_000
MAX_TEMPLATE_BYTES = 1024
_MAX_PLACES = 4
_PROBES = (1.2345678e-20, -8.7654321e20)


def number_in(value: Any) -> float:
    """Return the scalar in a value of either form."""
    if value.HasField("simple_value"):
        return float(value.simple_value)
    if len(numbers := tensors.numbers_of(value.tensor)) != 1:
        raise Unreadable(f"a scalar's tensor holds {len(numbers)} numbers.")
    return numbers[0]


class Templates:
    def __init__(self) -> None:
        self.by_place: dict[int, dict[bytes, str]] = {}
        """By how far the value is from a summary's end, and then by the summary without it: the metric's key."""

    def learn(self, summary: bytes, number: float, key: str) -> None:
        """Remember a summary that holds just this scalar, if that is a 32-bit float."""
        try:
            at = summary.rfind(FLOAT.pack(number), -MAX_TEMPLATE_BYTES)
        except OverflowError:
            return
        place = len(summary) - at
        has_room = place in self.by_place or len(self.by_place) < _MAX_PLACES
        if at >= 0 and has_room and len(summary) <= MAX_TEMPLATE_BYTES and _is_value_at(summary, at):
            known = self.by_place.setdefault(place, {})
            if len(known) < MAX_TEMPLATES:
                known[summary[:at] + summary[at + 4 :]] = key


def _is_value_at(summary: bytes, at: int) -> bool:
    """Say whether other floats in this place become the scalar. The same bytes may also be in a tag or a double."""
    for probe in map(FLOAT.pack, _PROBES):
        try:
            [value] = Summary.FromString(summary[:at] + probe + summary[at + 4 :]).values
            if number_in(value) != FLOAT.unpack(probe)[0]:
                return False
        except (DecodeError, Unreadable, ValueError):
            return False
    return True
