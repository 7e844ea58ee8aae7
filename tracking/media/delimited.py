"""Reads the table in a CSV or TSV file, as programs and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 30

# Excel reads the delimiter from such a first line.
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_NUMBER = re.compile(r"\s*[-+]?\d*[.,]?\d+(?:e[-+]?\d+)?\s*", re.IGNORECASE)

Rows = list[list[str]]


class Table(NamedTuple):
    titles: list[str]
    """The lines above the header."""
    rows: Rows
    """The header first, and none that is empty."""


def read_table(text: str, *, is_whole: bool) -> Table:
    """Find the delimiter and the header, and read the rows. Raise csv.Error for a quote that is never closed."""
    if declared := _DECLARED.match(text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = _find_delimiter(text)
    try:
        # Strict, or an open quote would swallow the rows after it. But the cut may fall inside a quote.
        rows = _read(text, delimiter, strict=is_whole)
    except csv.Error:
        if delimiter != "\t":
            raise
        # Many programs write a TSV with no quoting, so a quote there is plain text.
        rows = [line.split("\t") for line in text.split("\n")]
    rows = rows if is_whole else rows[:-1]
    start = _header_index(rows)
    titles = [f"{delimiter} ".join(filter(str.strip, row)) for row in rows[:start] if _filled(row)]
    return Table(titles, list(filter(_filled, rows[start:])))


def _read(text: str, delimiter: str, *, strict: bool = False, limit: int | None = None) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter not in "\t ", strict=strict)
    return list(islice(reader, limit))


def _find_delimiter(text: str) -> str:
    """Return the delimiter that fits best. In a tie, as with one column, it is the one that cells least often hold."""
    return max("\t;,|", key=lambda delimiter: _fit(text, delimiter))


def _fit(text: str, delimiter: str) -> float:
    """Return about the share of rows that this delimiter splits as it does the header, or 0 if it splits no header."""
    try:
        sample = _read(text, delimiter, limit=SAMPLE_ROWS)
    except csv.Error:
        return 0
    start = _header_index(sample)
    rows = list(filter(_filled, sample[start:]))
    if not rows or (width := len(rows[0])) == 1:
        return 0
    # A column of sentences has commas and semicolons too, under what would pass for a title.
    if start and delimiter != "\t" and not _is_set_off(sample, start) and f"{rows[0][0]}{delimiter} " in text:
        return 0
    share = sum(len(row) == width for row in rows) / len(rows)
    # A tab is rarely part of a cell, so it needs to fit less well. A bar often is.
    return share * {"\t": 1.2, "|": 0.9}.get(delimiter, 1) * 0.99**start


def _header_index(rows: Rows) -> int:
    """Return where the table starts: below any lines that are a title or a comment."""
    widths = Counter(len(row) for row in islice(filter(_filled, rows), SAMPLE_ROWS) if len(row) > 1)
    if not widths:
        return 0
    width = max(widths, key=lambda each: (widths[each], each))
    above = rows[:MAX_TITLE_ROWS]
    for index, row in enumerate(above):
        if not _filled(row):
            continue
        is_lone = bool(row[0].strip()) and _filled(row) == 1
        is_comment = row[0].startswith("#") and len(row) != width
        ends_in_gap = any(not _filled(later) for later in above[index : index + 4])
        if not (is_lone or is_comment or (_filled(row) < width and len(row) != width and ends_in_gap)):
            return index if _is_header(rows, index) else 0
    return 0


def _is_header(rows: Rows, index: int) -> bool:
    """Say whether this row is a header. If it looks like data, the row above was one, with unnamed columns."""
    row = rows[index]
    if len(row) == 1 or index == 0 or _is_set_off(rows, index):
        return len(row) > 1
    # Under a line with no delimiter at all, the later columns may be named by numbers, such as years.
    return not any(map(_NUMBER.fullmatch, row[:1] if len(rows[index - 1]) == 1 else row))


def _is_set_off(rows: Rows, index: int) -> bool:
    """Say whether an empty line or a comment stands right above this row."""
    return index > 0 and (not _filled(rows[index - 1]) or rows[index - 1][0].startswith("#"))


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
