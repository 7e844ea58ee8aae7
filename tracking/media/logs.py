"""Reads a log a window at a time, whether it is a client's console stream or a file, and searches it from the end."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Protocol

from django.db.models import Max

from packages_app.models import PackageFile
from tracking.media import terminal
from tracking.models import Candidate
from tracking.workspace.patterns import Pattern

WINDOW_BYTES, WINDOW_LINES = 128 * 1024, 1000
SEARCH_BYTES, SEARCH_LINES = 4 * 1024**2, 5000
SEARCH_SECONDS, MAX_MATCHES = 2, 200


class Window(NamedTuple):
    start: int
    end: int
    lines: list[tuple[int, str]]


class Log(Protocol):
    """A position is where a line begins, from 0 to `end`."""

    @property
    def end(self) -> int: ...

    def before(self, position: int) -> Window: ...

    def after(self, position: int) -> Window: ...

    def scan(self, position: int, pattern: Pattern) -> Window:
        """Return a long stretch before the position, with only the lines that may match."""


@dataclass(frozen=True)
class FileLog:
    """Its positions are bytes."""

    file: PackageFile
    read: Callable[[int, int], bytes]
    """Takes a start and an end."""

    @property
    def end(self) -> int:
        return self.file.blob.size

    def before(self, position: int) -> Window:
        lines = self._lines(*self._block_before(position, WINDOW_BYTES))[-WINDOW_LINES:]
        return Window(lines[0][0] if lines else 0, position, lines)

    def after(self, position: int) -> Window:
        block = self.read(position, min(position + WINDOW_BYTES, self.end))
        if position + len(block) < self.end:
            block = block[: block.rfind(b"\n") + 1] or block
        lines = self._lines(position, block)
        end = lines[WINDOW_LINES][0] if len(lines) > WINDOW_LINES else position + len(block)
        return Window(position, end, lines[:WINDOW_LINES])

    def scan(self, position: int, pattern: Pattern) -> Window:
        start, block = self._block_before(position, SEARCH_BYTES)
        # Colours and returns may stand within what was typed, or before a line's start.
        plain = terminal.without_colours(block).replace(b"\r", b"\n")
        if not pattern.may_be_in(plain):
            return Window(start, position, [])
        return Window(start, position, self._lines(start, block))

    def _block_before(self, position: int, size: int) -> tuple[int, bytes]:
        """Return whole lines that end at the position, unless one line alone is longer than `size`."""
        start = max(position - size, 0)
        block = self.read(start, position)
        cut = block.find(b"\n", 0, -1) + 1 if start else 0
        return start + cut, block[cut:]

    def _lines(self, start: int, block: bytes) -> list[tuple[int, str]]:
        lines = block.removesuffix(b"\n").split(b"\n") if block else []
        positions = accumulate((len(line) + 1 for line in lines), initial=start)
        return [(at, line.decode("utf-8-sig", errors="replace")) for at, line in zip(positions, lines, strict=False)]


@dataclass(frozen=True)
class ConsoleLog:
    """Its positions are the numbers of lines."""

    candidate: Candidate
    end: int

    @classmethod
    def of(cls, candidate: Candidate) -> "ConsoleLog | None":
        last = candidate.console.aggregate(last=Max("number"))["last"]
        return None if last is None else cls(candidate, last + 1)

    def before(self, position: int) -> Window:
        return self._window(max(position - WINDOW_LINES, 0), position)

    def after(self, position: int) -> Window:
        return self._window(position, min(position + WINDOW_LINES, self.end))

    def scan(self, position: int, pattern: Pattern) -> Window:
        return self._window(max(position - SEARCH_LINES, 0), position)

    def _window(self, start: int, end: int) -> Window:
        lines = self.candidate.console.filter(number__gte=start, number__lt=end).order_by("number")
        return Window(start, end, list(lines.values_list("number", "text")))


def search(log: Log, pattern: Pattern, position: int) -> tuple[list[terminal.Line], int]:
    """Return the last lines before the position that match, and the position that the search has reached."""
    found: list[terminal.Line] = []
    deadline = time.monotonic() + SEARCH_SECONDS
    while position > 0 and time.monotonic() < deadline:
        window = log.scan(position, pattern)
        for raw in reversed(window.lines):
            [line] = terminal.resolve([raw])
            if pattern.matches(line.text):
                found.append(line)
            if len(found) == MAX_MATCHES or time.monotonic() > deadline:
                return found[::-1], line.position
        position = window.start
    return found[::-1], position
