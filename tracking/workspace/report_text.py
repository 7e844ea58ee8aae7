"""A report's text: Markdown, with a fenced block named `panel` wherever a panel stands."""

from typing import Any

import msgspec
from django.core.exceptions import TooManyFieldsSent
from django.http import QueryDict
from markdown_it import MarkdownIt

from protocol.errors import InvalidParameter

MAX_PANELS = 50

_MARKDOWN = MarkdownIt("commonmark", {"html": False})


class Frozen(msgspec.Struct):
    """What `FrozenPanel.data` holds."""

    kind: str
    heading: str
    data: dict[str, Any]


def parse_query(query: str) -> QueryDict:
    try:
        if "%00" not in query:
            return QueryDict(query)
    except TooManyFieldsSent:
        pass
    raise InvalidParameter("This panel's block cannot be read. Add the panel again from its menu.")


def panel_block(query: str) -> str:
    return f"```panel\n{query}\n```\n"


def parts(text: str) -> list[tuple[str, str | None]]:
    """Cut the text into pieces of Markdown, each with the query string of the panel that follows it.

    A block may hold a panel's whole address, as copied from the browser.
    """
    lines, found, done = text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), [], 0
    for token in _MARKDOWN.parse(text):
        if token.type == "fence" and token.level == 0 and token.info.strip().lower() == "panel" and token.map:
            query: str | None = "".join(token.content.split()).rpartition("?")[2]
            found.append(("\n".join(lines[done : token.map[0]]), query))
            done = token.map[1]
    return [*found, ("\n".join(lines[done:]), None)]


def panel_queries(text: str) -> list[str]:
    return [query for _, query in parts(text) if query is not None]
