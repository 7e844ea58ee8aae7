"""Lays out a span's inputs or outputs for a page: as a conversation if they hold one, or else as an excerpt."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from traces import values
from traces.chats.messages import Message
from traces.chats.parts import Part
from traces.views.excerpts import Excerpt, excerpt_of_value, fair_share, text_start
from traces.views.media import Attachments, Media, addresses_in
from traces.views.span_values import SpanValue

MAX_OTHERS = 30
LINE_CHARS, OTHER_CHARS = 80, 2000
MAX_IMAGES, INLINE_IMAGE_CHARS = 48, 8_000_000
"""The images on one page, and the length of those whose bytes are in the page itself."""
FOLDED_CHARS = 600
"""A system prompt or a tool's result that is longer starts closed."""

_STYLES = {"user": "user", "assistant": "assistant", "tool": "tool", "system": "system", "developer": "system"}


@dataclass
class Block:
    """A part of a message, as it is shown."""

    kind: str
    text: str = ""
    name: str = ""
    call_id: str = ""
    is_error: bool = False
    media: Media | None = None

    @property
    def is_long(self) -> bool:
        return len(self.text) > FOLDED_CHARS


@dataclass
class Bubble:
    role: str
    style: str
    note: str
    blocks: list[Block]
    left_out_before: int = 0


@dataclass
class Shown:
    """A conversation has `bubbles`. Any other value has an `excerpt`, and the `media` that were found in it."""

    bubbles: list[Bubble] = field(default_factory=list)
    history: list[Bubble] = field(default_factory=list)
    others: list[tuple[str, str]] = field(default_factory=list)
    repeated: int = 0
    raw: str = ""
    excerpt: Excerpt | None = None
    media: list[Media] = field(default_factory=list)
    is_cut: bool = False

    @property
    def history_count(self) -> int:
        return sum(1 + bubble.left_out_before for bubble in self.history)

    def fold_history(self, at_least: int) -> None:
        """Move what came before the user's last message to `history`, if that is this many messages."""
        asked = max((index for index, bubble in enumerate(self.bubbles) if bubble.style == "user"), default=0)
        if asked >= at_least:
            self.history, self.bubbles = self.bubbles[:asked], self.bubbles[asked:]


class Layout:
    """Lays out the values of one page, each in about `limit` characters and `max_parts` parts of messages."""

    def __init__(self, limit: int, max_parts: int) -> None:
        self._limit, self._max_parts = limit, max_parts
        self._images_left, self._inline_chars_left = MAX_IMAGES, INLINE_IMAGE_CHARS
        self._tools: dict[str, str] = {}

    def show(self, end: SpanValue, attachments: Attachments, messages: Sequence[Message] | None = None) -> Shown:
        """Lay a value out. Of a conversation, only `messages` are shown if they are given."""
        if not end.chat:
            addresses = dict.fromkeys(islice(addresses_in(end.value), MAX_IMAGES)) if end.is_whole else {}
            excerpt = excerpt_of_value(end.value, self._limit)
            excerpt = excerpt._replace(is_cut=excerpt.is_cut or not end.is_whole)
            media = [self._media(address, attachments) for address in addresses]
            return Shown(excerpt=excerpt, media=media, is_cut=excerpt.is_cut)
        messages = end.chat.messages if messages is None else messages
        calls = (part for message in end.chat.messages for part in message.parts if part.kind == "call")
        self._tools |= {part.call_id: part.name for part in calls if part.call_id}
        shown = Shown(repeated=len(end.chat.messages) - len(messages), is_cut=not end.is_whole)
        for left_out, message in _first_and_last(messages, self._max_parts):
            blocks = list(islice(self._blocks(message.parts, attachments), self._max_parts + 1))
            shown.is_cut |= len(blocks) > self._max_parts
            role, note = " · ".join(filter(None, (message.role.capitalize(), message.name))), message.note
            style = _STYLES.get(message.role, "assistant")
            shown.bubbles.append(Bubble(values.truncate(role, 100), style, note, blocks[: self._max_parts], left_out))
        blocks = [block for bubble in shown.bubbles for block in bubble.blocks]
        longest = fair_share([len(block.text) for block in blocks], self._limit)
        for block in blocks:
            shown.is_cut |= len(block.text) > longest
            block.text = values.truncate(block.text, longest)
        shown.others = [
            (values.truncate(key, 100), values.truncate(text_start(each, OTHER_CHARS, indent=None), OTHER_CHARS))
            for key, each in islice(end.chat.others.items(), MAX_OTHERS)
        ]
        return shown

    def raw(self, value: Any) -> str:
        return values.truncate(text_start(value, self._limit), self._limit)

    def _blocks(self, parts: Iterable[Part], attachments: Attachments) -> Iterable[Block]:
        for part in parts:
            name = values.truncate(part.name or self._tools.get(part.call_id, ""), 100)
            call_id = values.truncate(part.call_id, 100)
            if part.kind == "media":
                yield Block("media", media=self._media(part.value, attachments))
            elif part.kind == "result":
                inner = list(islice(self._blocks(part.value, attachments), self._max_parts))
                if len(part.value) > self._max_parts:
                    inner.append(Block("text", f"... and {len(part.value) - self._max_parts:,} more parts"))
                text = "\n".join(block.text for block in inner if not block.media)
                yield Block("result", text, name, call_id, part.is_error)
                yield from (block for block in inner if block.media)
            elif part.kind == "call" or part.value != "":
                yield Block(part.kind, self._text(part.value), name, call_id)

    def _text(self, value: Any) -> str:
        """Return a part's text. Data goes on one line if it fits."""
        line = "" if value is None else text_start(value, LINE_CHARS, indent=None)
        return line if len(line) <= LINE_CHARS else text_start(value, self._limit)

    def _media(self, address: str, attachments: Attachments) -> Media:
        media = attachments.resolve(address)
        if not media.image:
            return media
        if not self._images_left or len(media.image) > self._inline_chars_left:
            return Media(f"{media.label}, one too many for this page", link=media.link)
        self._images_left -= 1
        self._inline_chars_left -= len(media.image)
        return media


def _first_and_last(messages: Sequence[Message], max_parts: int) -> list[tuple[int, Message]]:
    """Return the first message and as many of the last as fit, each with the number that are left out before it."""
    start, parts = len(messages), 0
    while start > 1 and parts < max_parts:
        start -= 1
        parts += _size(messages[start])
    return [(start - 1 if index == start else 0, messages[index]) for index in (0, *range(start, len(messages)))]


def _size(message: Message) -> int:
    return max(1, sum(max(1, len(part.value)) if part.kind == "result" else 1 for part in message.parts))
