"""The start of a stored value, laid out for reading: text as text, a chat as its messages, and other data as JSON."""

import io
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from django.db.models.functions import Left

from traces import values

MAX_PARTS = 100
READ_AHEAD = 10
MIN_PART_CHARS = 20


class Part(NamedTuple):
    heading: str
    text: str


class Excerpt(NamedTuple):
    parts: list[Part]
    is_cut: bool


def truncated(column: Any, limit: int) -> Left:
    """Select the start of a column, with one character more than is shown, which tells that there is more."""
    return Left(column, limit + 1)


def excerpt_source(column: str, limit: int) -> Left:
    """Select enough of a column for `excerpt`. Only whole JSON can be laid out, so that is far more than is shown."""
    return Left(column, READ_AHEAD * limit)


def excerpt(stored: str, is_json: bool, limit: int) -> Excerpt:
    return excerpt_of_value(values.decode_if_json(stored) if is_json else stored, limit)


def excerpt_of_value(value: Any, limit: int) -> Excerpt:
    """Lay a value out in about `limit` characters. The longest parts are cut, so a document hides no question."""
    found = list(islice(_parts("", value), MAX_PARTS + 1))
    if not 0 < len(found) <= MAX_PARTS:
        found = [("", value)]
    parts = [Part(heading, text_start(each, limit)) for heading, each in found]
    longest = fair_share([len(part.text) for part in parts], limit)
    shown = [Part(values.truncate(heading, 100), values.truncate(text, longest)) for heading, text in parts]
    return Excerpt(shown, any(len(part.text) > longest for part in parts))


def fair_share(lengths: Sequence[int], limit: int) -> int:
    """Return the length to which the longest of some texts must be cut, for all to fit into `limit` together."""
    left = limit
    for done, length in enumerate(sorted(lengths)):
        if length > (share := left // (len(lengths) - done)):
            return max(share, MIN_PART_CHARS)
        left -= length
    return limit


def text_start(value: Any, limit: int, indent: int | None = 2) -> str:
    """Return text as it is and anything else as JSON, but stop one character past `limit`."""
    if isinstance(value, str):
        return value[: limit + 1]
    text = io.StringIO()
    for chunk in json.JSONEncoder(ensure_ascii=False, indent=indent).iterencode(value):
        text.write(chunk[: limit + 1])
        if text.tell() > limit:
            break
    return text.getvalue()[: limit + 1]


def one_line(preview: str, limit: int) -> str:
    """Fit a preview into a table's cell. A lone argument needs no name, and text no quotes."""
    value = values.decode_if_json(preview)
    if isinstance(value, dict) and len(value) == 1:
        [value] = value.values()
    if isinstance(value, dict):
        value = ", ".join(f"{key}: {text_start(each, limit, None)}" for key, each in value.items())
    return values.truncate(text_start(value, limit, None), limit)


def _parts(heading: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and value and all(map(_is_message, value)):
        yield from ((" · ".join(filter(None, (heading, each["role"]))), each["content"]) for each in value)
    elif isinstance(value, dict) and not heading:
        for key, each in value.items():
            yield from _parts(key or '""', each)
    else:
        yield heading, value


def _is_message(value: Any) -> bool:
    """Return whether it is a plain chat message. One that has more, such as a call of a tool, is shown whole."""
    if not isinstance(value, dict):
        return False
    said = {key: each for key, each in value.items() if each is not None}
    return said.keys() == {"role", "content"} and all(isinstance(each, str) for each in said.values())
