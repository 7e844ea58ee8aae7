"""Turns a console's output into what a terminal would leave on the screen: coloured text, and each bar's last state."""

import re
from collections.abc import Iterable
from typing import NamedTuple

MAX_LINE = 10_000
COLOURS = ("grey", "red", "green", "yellow", "blue", "magenta", "cyan", "plain")

_CONTROL = re.compile(
    r"\x1b\[([0-9;?]{0,40})([@-~])|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b.?|(\r|\x08+)|[\x00-\x07\x0b-\x1f\x7f]"
)


class Span(NamedTuple):
    text: str
    colour: str = ""
    is_bold: bool = False


class Line(NamedTuple):
    position: int
    spans: list[Span]

    @property
    def text(self) -> str:
        return "".join([span.text for span in self.spans])


class _Screen:
    """Lines and a cursor. Writing over a line drops the rest of it, which is what progress bars mean."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.lengths: list[int] = []
        self.row, self.column = -1, 0
        self.colour, self.is_bold = "", False

    def next_line(self, position: int) -> None:
        self.row, self.column = self.row + 1, 0
        if self.row == len(self.lines):
            self.lines.append(Line(position, []))
            self.lengths.append(0)

    def write(self, text: str) -> None:
        if text and self.column < MAX_LINE:
            self.erase()
            text = text if self.column + len(text) <= MAX_LINE else f"{text[: MAX_LINE - self.column]}…"
            self.lines[self.row].spans.append(Span(text, self.colour, self.is_bold))
            self.column = self.lengths[self.row] = self.lengths[self.row] + len(text)

    def erase(self) -> None:
        """Drop what lies at and after the cursor."""
        spans, length = self.lines[self.row].spans, self.lengths[self.row]
        while length > self.column:
            last = spans.pop()
            if (length := length - len(last.text)) < self.column:
                spans.append(last._replace(text=last.text[: self.column - length]))
                length = self.column
        self.lengths[self.row] = length

    def obey(self, command: str, arguments: str) -> None:
        numbers = [int(each) if each.isdecimal() else 0 for each in arguments.split(";")]
        if command == "m":
            self._restyle(numbers)
        elif command in "AF":
            self.row, self.column = max(self.row - (numbers[0] or 1), 0), 0
        elif command == "G":
            self.column = max(numbers[0] - 1, 0)
        elif command == "K":
            self.column = 0 if numbers[0] else self.column
            self.erase()

    def _restyle(self, numbers: list[int]) -> None:
        codes = iter(numbers)
        for code in codes:
            if code in (0, 39):
                self.colour, self.is_bold = "", self.is_bold and code == 39
            elif code in (1, 22):
                self.is_bold = code == 1
            elif 30 <= code <= 37 or 90 <= code <= 97:
                self.colour = COLOURS[code % 10]
            elif code in (38, 48):
                # Of 256 colours, the first 16 are the usual ones. The others may not be legible on the page.
                values = [next(codes, 0) for _ in range(1 if next(codes, 0) == 5 else 3)]
                if code == 38:
                    self.colour = COLOURS[values[0] % 8] if len(values) == 1 and values[0] < 16 else ""


def resolve(raw: Iterable[tuple[int, str]]) -> list[Line]:
    """Play these lines, each with its position in the log and without its line feed."""
    screen = _Screen()
    for position, text in raw:
        screen.next_line(position)
        done = 0
        for control in _CONTROL.finditer(text):
            screen.write(text[done : control.start()])
            done = control.end()
            if control[2]:
                screen.obey(control[2], control[1])
            elif control[3]:
                screen.column = 0 if control[3] == "\r" else max(screen.column - len(control[3]), 0)
        screen.write(text[done:])
    return screen.lines


def without_colours(block: bytes) -> bytes:
    return re.sub(rb"\x1b\[[0-9;?]*[@-~]", b"", block) if b"\x1b" in block else block
