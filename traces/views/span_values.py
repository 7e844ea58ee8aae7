"""Reads the inputs and outputs of the spans on one page, and the conversations in them, within a budget."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.db.models.functions import Left

from traces import records, values
from traces.chats import flattened
from traces.chats.messages import Chat, Message, read_chat
from traces.chats.parts import read_parts
from traces.models import SpanAttribute

FIRST_READ_CHARS, VALUE_CHARS, PAGE_CHARS = 100_000, 8_000_000, 32_000_000
"""What is read of every value at once; the longest that is read whole; and all such long ones on a page."""
VALUE_ITEMS, PAGE_ITEMS = 100_000, 400_000
"""The lists, objects and commas in the JSON that is decoded. Their number sets the time, not the length."""
MESSAGE_ITEMS = 10
"""What reading one message costs on top of that."""
ENDS = (records.INPUTS, records.OUTPUTS)

_INSTRUCTIONS = "gen_ai.system_instructions"


@dataclass
class SpanValue:
    value: Any
    chat: Chat | None = None
    is_whole: bool = True


class SpanValues:
    """The values of some spans, which are given by primary key. Each is decoded when it is asked for."""

    def __init__(self, spans: Sequence[int]) -> None:
        self._chars_left, self._items_left = PAGE_CHARS, PAGE_ITEMS
        self._rows: dict[int, dict[str, tuple[int, str, bool]]] = defaultdict(dict)
        rows = SpanAttribute.objects.filter(owner__in=spans, key__in=[*ENDS, _INSTRUCTIONS])
        for owner, key, pk, start, is_json in rows.values_list(
            "owner", "key", "pk", Left("value", FIRST_READ_CHARS + 1), "is_json"
        ):
            self._rows[owner][key] = pk, start, is_json

    def read(self, span: int, span_type: str) -> dict[str, SpanValue]:
        """Return the span's inputs and outputs, as far as it has them, by their attribute's key."""
        found = {}
        for key in ENDS:
            if key in self._rows[span]:
                found[key] = end = self._decode(*self._rows[span][key])
                end.chat = read_chat(end.value, is_prompt=key == records.INPUTS and span_type in records.CHAT_TYPES)
                self._items_left -= MESSAGE_ITEMS * len(end.chat.messages) if end.chat else 0
            is_missing = key not in found or (found[key].is_whole and not found[key].chat)
            if is_missing and span_type in (*records.CHAT_TYPES, "UNKNOWN") and (joined := self._unflatten(span, key)):
                found[key] = SpanValue(found.get(key, joined).value, joined.chat, joined.is_whole)
        if _INSTRUCTIONS in self._rows[span] and records.INPUTS in found and (chat := found[records.INPUTS].chat):
            instructions = self._decode(*self._rows[span][_INSTRUCTIONS][:2], is_json=True).value
            if chat.messages[0].role != "system":
                chat.messages.insert(0, Message("system", read_parts(instructions)))
        return found

    def _decode(self, pk: int, text: str, is_json: bool) -> SpanValue:
        limit = FIRST_READ_CHARS
        if len(text) > limit and self._chars_left > limit:
            limit = min(VALUE_CHARS, self._chars_left)
            text = SpanAttribute.objects.filter(pk=pk).values_list(Left("value", limit + 1), flat=True).first() or text
            self._chars_left -= len(text)
        items = sum(map(text.count, ",[{")) if is_json else 0
        if len(text) > limit or (items and items > min(VALUE_ITEMS, self._items_left)):
            return SpanValue(text[:FIRST_READ_CHARS], is_whole=False)
        self._items_left -= items
        return SpanValue(values.decode_if_json(text) if is_json else text)

    def _unflatten(self, span: int, key: str) -> SpanValue | None:
        prefixes = flattened.PREFIXES[key]
        rows = SpanAttribute.objects.filter(Q(*(("key__startswith", each) for each in prefixes), _connector=Q.OR))
        starts = rows.filter(owner=span).values_list("key", "pk", Left("value", FIRST_READ_CHARS + 1), "is_json")
        pairs = {}
        for name, pk, start, is_json in starts.iterator(20):
            self._items_left -= name.count(".")
            self._chars_left -= min(len(start), FIRST_READ_CHARS)
            if min(self._items_left, self._chars_left) < 0:
                return None
            pairs[name] = self._decode(pk, start, is_json)
        for prefix in prefixes:
            value = flattened.unflatten(((name, each.value) for name, each in pairs.items()), prefix)
            if chat := read_chat(value):
                return SpanValue(value, chat, all(each.is_whole for each in pairs.values()))
        return None
