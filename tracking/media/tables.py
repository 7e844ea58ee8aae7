"""A logged table in memory: read from a file, joined, filtered and sorted."""

import csv
import io
import json
import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from protocol.errors import InvalidParameter, shorten
from protocol.floats import as_number
from tracking.media.delimited import read_table

MAX_BYTES = 64 * 1024**2
MAX_CELLS = 5_000_000

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_COMPARISON = re.compile(r"(`[^`]+`|[^=!<>]+?)\s*(<=|>=|!=|==?|<|>)\s*(.+)")
_AND = re.compile(r"""\s+AND\s+(?=(?:[^'"`]|'[^']*'|"[^"]*"|`[^`]*`)*+$)""", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"\s*[-+]?(?:0|[1-9]\d*),(?:\d{1,2}|\d{4,})\s*|\s*[-+]?0,\d+\s*")
# With both kinds of sign, or with spaces, there is no doubt which sets off the thousands.
_GROUPED = re.compile(
    r"(?P<whole>[-+]?[1-9]\d{0,2}(?P<sign>[,.\u00a0\u202f])\d{3}(?:(?P=sign)\d{3})*)(?!(?P=sign))[.,](?P<part>\d+)"
)
_PYTHON_ONLY = re.compile(r"NaN|Infinity|\\u[dD]")
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(?P<lone>\\ud[89a-f]\w\w)", re.IGNORECASE)

Row = list[Any]


class _Split(msgspec.Struct):
    columns: list[Any]
    data: list[Row]


class Column(NamedTuple):
    name: str
    owner: int = 0
    """Which of the joined tables it is from."""


@dataclass(slots=True)
class Table:
    columns: list[Column]
    rows: list[Row]

    def index(self, name: str) -> int:
        """Return the place of the column with this name, in any letter case if need be."""
        names = [column.name for column in self.columns]
        folded = [each.strip().casefold() for each in names]
        if name in names or name.strip().casefold() in folded:
            return names.index(name) if name in names else folded.index(name.strip().casefold())
        raise InvalidParameter(f"There is no column “{shorten(name, 60)}”. There are {shorten(', '.join(names))}.")

    def filtered(self, text: str) -> "Table":
        """Keep the rows that meet each part of `label != predicted AND score > 0.9 AND some words`."""
        rows = self.rows
        for part in filter(None, _AND.split(text.strip())):
            rows = list(filter(self._test(part), rows))
        return Table(self.columns, rows)

    def sorted_by(self, name: str, *, descending: bool) -> "Table":
        """Put numbers first, then text, and empty cells last in either direction."""
        at = self.index(name)
        numbers, texts, empty = [], [], []
        for row in self.rows:
            if (number := _number(row[at])) is not None:
                numbers.append((number, row))
            elif row[at] in (None, ""):
                empty.append(row)
            else:
                texts.append((text_of(row[at]).casefold(), row))
        first = operator.itemgetter(0)
        ordered = [*sorted(numbers, key=first, reverse=descending), *sorted(texts, key=first, reverse=descending)]
        return Table(self.columns, [row for _, row in ordered] + empty)

    def _test(self, part: str) -> Callable[[Row], bool]:
        if not (comparison := _COMPARISON.fullmatch(part)):
            words = part.strip("'\"").casefold().split()
            return lambda row: all(map(" ".join(map(_searched_text, row)).casefold().__contains__, words))
        left, compare = self.index(comparison[1].strip("`")), _OPERATORS[comparison[2].replace("==", "=")]
        given = comparison[3].strip()
        if given.startswith("`") or any(column.name == given for column in self.columns):
            right = self.index(given.strip("`"))
            return lambda row: _holds(compare, _value(row[left]), _value(row[right]))
        value = _value(given[1:-1] if given[0] == given[-1] in "'\"" else given)
        return lambda row: _holds(compare, _value(row[left]), value)


def read(content: bytes, name: str) -> Table:
    """Read the JSON of `log_table`, or a CSV or TSV file."""
    if name.lower().endswith(".parquet"):
        raise InvalidParameter("Parquet is not read here. Download the file, or log the table with a name in .json.")
    # That bounds the memory before anything is built.
    if sum(map(content.count, (b",", b"\t", b";", b"[", b"{", b"|", b"\n"))) > MAX_CELLS:
        raise InvalidParameter(f"It has more than {MAX_CELLS:,} cells. Download the file instead.")
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()
    try:
        if name.lower().endswith(".json"):
            split = _read_json(text)
            header, rows = split.columns, split.data
        elif "\0" in text:
            raise ValueError("it is not UTF-8 text")
        else:
            header, *rows = read_table(text, is_whole=True).rows or [[]]
    except (csv.Error, ValueError, RecursionError) as error:
        raise InvalidParameter(f"It cannot be read as a table: {shorten(error)}.") from None
    width = max(len(header), max(map(len, rows), default=0))
    if width * len(rows) > MAX_CELLS:
        raise InvalidParameter(f"It has more than {MAX_CELLS:,} cells. Download the file instead.")
    for row in rows:
        if len(row) < width:
            row += [None] * (width - len(row))
    return Table(list(map(Column, _distinct([*map(text_of, header), *[""] * (width - len(header))]))), rows)


def _read_json(text: str) -> _Split:
    try:
        return msgspec.json.decode(text, type=_Split)
    except msgspec.DecodeError as error:
        if isinstance(error, msgspec.ValidationError) or not _PYTHON_ONLY.search(text):
            raise
        # wandb writes a bare NaN, which only Python's slower parser reads. No page can hold a lone surrogate.
        whole = _ESCAPE.sub(lambda found: "\N{REPLACEMENT CHARACTER}" if found["lone"] else found[0], text)
        return msgspec.convert(json.loads(whole), _Split)


def join(left: Table, right: Table, on: str, labels: Sequence[str]) -> Table:
    """Put rows that are equal in one column side by side. Equal values pair in order, and a lone row stays.

    Each other column stands beside its namesake, with its table's label after its name.
    """
    tables, ats = (left, right), (left.index(on), right.index(on))
    partners = defaultdict(list)
    for row in reversed(right.rows):
        partners[_value(row[ats[1]])].append(row)
    no_left, no_right = ([None] * len(table.columns) for table in tables)
    joined = []
    for row in left.rows:
        waiting = partners.get(_value(row[ats[0]]))
        joined.append([row[ats[0]], *row, *(waiting.pop() if waiting else no_right)])
    joined += [[row[ats[1]], *no_left, *row] for waiting in partners.values() for row in reversed(waiting)]
    names = list(dict.fromkeys(column.name for table in tables for column in table.columns))
    others = sorted(
        (names.index(column.name), owner, 1 + owner * len(left.columns) + at)
        for owner, table in enumerate(tables)
        for at, column in enumerate(table.columns)
        if at != ats[owner]
    )
    columns = [left.columns[ats[0]], *(Column(f"{names[name]} {labels[owner]}", owner) for name, owner, _ in others)]
    places = [0, *(at for _, _, at in others)]
    return Table(columns, [[row[at] for at in places] for row in joined])


def likely_key(left: Table, right: Table, names: Sequence[str]) -> str:
    """Return the column whose values both tables share the most of. An id has many, and a label or a score few."""

    def shared(name: str) -> tuple[int, int]:
        own, other = (
            {text_of(row[at]) for row in each.rows[:2000]} for each in (left, right) for at in [each.index(name)]
        )
        return len(own & other), len(own)

    return max(names, key=shared)


def image_path(cell: Any, *, small: bool = False) -> str | None:
    """Return the path of the image that a cell of `log_table`, or of a `wandb.Table`, stands for."""
    if not isinstance(cell, dict) or (cell.get("type") != "image" and cell.get("_type") != "image-file"):
        return None
    path = (small and cell.get("compressed_filepath")) or cell.get("filepath") or cell.get("path")
    return path if isinstance(path, str) and "\0" not in path else None


def text_of(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if type(cell) is float and not math.isfinite(cell):
        return json.dumps(cell)
    return "" if cell is None else image_path(cell) or msgspec.json.encode(cell).decode()


def _searched_text(cell: Any) -> str:
    return cell if type(cell) is str else "" if image_path(cell) else text_of(cell)


def _number(cell: Any) -> float | None:
    if type(cell) is not str:
        return cell if type(cell) is int or (type(cell) is float and not math.isnan(cell)) else None
    if len(cell) < 100 and cell.isascii() and cell.isdecimal():
        return int(cell)
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED.fullmatch(cell.strip()):
        return as_number(f"{grouped['whole'].replace(grouped['sign'], '')}.{grouped['part']}")
    # A spreadsheet may write 0,5. But 1,234 could be either, and stays text.
    return as_number(cell.replace(",", ".") if "," in cell and _DECIMAL_COMMA.fullmatch(cell) else cell)


def _value(cell: Any) -> float | str:
    """Return what a cell compares as: a number, or else its text in any letter case."""
    return text_of(cell).strip().casefold() if (number := _number(cell)) is None else number


def _holds(compare: Callable[[Any, Any], bool], left: float | str, right: float | str) -> bool:
    return compare(left, right) if isinstance(left, str) == isinstance(right, str) else compare is operator.ne


def _distinct(names: Sequence[str]) -> list[str]:
    found: dict[str, None] = {}
    for at, name in enumerate(names, 1):
        name = name.strip() or f"column {at}"
        while name in found:
            name = f"{name} ({at})"
        found[name] = None
    return list(found)
