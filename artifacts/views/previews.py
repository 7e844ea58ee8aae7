"""What the artifact browser shows of a file. Every kind of preview is bounded, and none trusts the file."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from packages_app.api.transfers import read_first_bytes
from packages_app.models import PackageFile
from protocol.errors import Refusal, shorten
from protocol.text import encodable
from tracking.media.delimited import read_table

TEXT_BYTES = 256 * 1024
MARKDOWN_BYTES = 64 * 1024
JSON_BYTES = 4 * 1024**2
JSON_CONTAINERS = 300_000
EMBEDDED_BYTES = 25 * 1024**2
TABLE_ROWS = 200
TABLE_COLUMNS = 50

# What the browser draws itself, from a request of its own.
EMBEDDED_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".mp3": "audio/mpeg",
    ".oga": "audio/ogg",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".wav": "audio/wav",
    ".mov": "video/mp4",
    ".mp4": "video/mp4",
    ".ogv": "video/ogg",
    ".webm": "video/webm",
    ".htm": "text/html; charset=utf-8",
    ".html": "text/html; charset=utf-8",
}


@dataclass
class Preview:
    kind: str
    """image, audio, video, html, markdown, table, text or none"""
    text: str = ""
    rows: list[list[str]] = field(default_factory=list)
    """The header first."""
    titles: list[str] = field(default_factory=list)
    """The lines that stand above a table's header."""
    notes: list[str] = field(default_factory=list)
    has_source: bool = False
    """Whether the file's plain text looks different."""


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def preview(file: PackageFile, *, as_source: bool = False) -> Preview:
    """Read as much of the file as its kind of preview needs. `as_source` shows any file as plain text."""
    suffix, size = "" if as_source else suffix_of(file.name), file.blob.size
    if not size:
        return Preview("none", notes=["This file is empty."])
    if media_type := EMBEDDED_TYPES.get(suffix):
        if media_type.startswith(("audio/", "video/")):
            return Preview(media_type.partition("/")[0])
        if size > EMBEDDED_BYTES:
            return Preview("none", notes=[f"A preview takes at most {EMBEDDED_BYTES // 1024**2} MB."])
        kind = "image" if media_type.startswith("image/") else "html"
        return Preview(kind, has_source=kind == "html" or suffix == ".svg")
    try:
        content = read_first_bytes(file.blob, JSON_BYTES if suffix == ".json" and size <= JSON_BYTES else TEXT_BYTES)
    except Refusal as refusal:
        return Preview("none", notes=[str(refusal)])
    return preview_content(content, suffix, is_whole=len(content) == size)


def preview_content(content: bytes, suffix: str, *, is_whole: bool = True) -> Preview:
    """Make a preview of these bytes. Without `is_whole`, they are only the start of the file."""
    if b"\0" in content:
        return Preview("none", notes=["There is no preview, since this file is not UTF-8 text."])
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()
    shown = Preview("text", text)
    try:
        if suffix in (".csv", ".tsv"):
            shown = _csv(text, is_whole)
        elif suffix == ".json" and is_whole:
            shown = _json(text)
        elif suffix in (".md", ".markdown") and len(content) <= MARKDOWN_BYTES:
            shown = Preview("markdown", text, has_source=True)
    except (csv.Error, ValueError, RecursionError) as error:
        shown.notes.append(f"Shown as text, since it cannot be read as {suffix[1:].upper()}: {shorten(error)}.")
    if not is_whole or len(shown.text) > TEXT_BYTES:
        shown.text = shown.text[:TEXT_BYTES]
        shown.notes.append(f"This is from the first {TEXT_BYTES // 1024} KB. Download the file for the rest.")
    # The cut may fall inside the last character.
    if "\N{REPLACEMENT CHARACTER}" in (text if is_whole else text[:-1]):
        shown.notes.append("Bytes that are not UTF-8 show as \N{REPLACEMENT CHARACTER}.")
    return shown


def _csv(text: str, is_whole: bool) -> Preview:
    titles, rows = read_table(text, is_whole=is_whole)
    if not rows:
        return Preview("text", text)
    shown = _table(rows)
    shown.titles = [shorten(title, 300) for title in titles]
    return shown


def _json(text: str) -> Preview:
    # Three bytes of empty lists take 80 in memory.
    if text.count("[") + text.count("{") > JSON_CONTAINERS:
        return Preview("text", text, notes=[f"Shown as text, since it has over {JSON_CONTAINERS:,} lists and objects."])
    match document := json.loads(text):
        # As `mlflow.log_table` writes it.
        case {"columns": [_, *_] as columns, "data": list(data)} if all(isinstance(row, list) for row in data):
            return _table([columns, *data])
    if "\n" in text.strip():
        return Preview("text", text)
    indented = io.StringIO()
    # Piece by piece, since indenting can make a file a thousand times larger.
    for piece in json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(document):
        if indented.write(piece) and indented.tell() > TEXT_BYTES:
            break
    return Preview("text", encodable(indented.getvalue()), has_source=True)


def _table(rows: Sequence[Sequence[Any]]) -> Preview:
    first = rows[: TABLE_ROWS + 1]
    width = max(map(len, first))
    shown = Preview("table", rows=[_cells(row, min(width, TABLE_COLUMNS)) for row in first], has_source=True)
    if len(rows) > len(first):
        shown.notes.append(f"Only the first {TABLE_ROWS} rows are shown.")
    if width > TABLE_COLUMNS:
        shown.notes.append(f"Only the first {TABLE_COLUMNS} of {width:,} columns are shown.")
    return shown


def _cells(row: Iterable[Any], width: int) -> list[str]:
    texts = (cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False) for cell in islice(row, width))
    cells = [encodable(shorten(text.strip())) for text in texts]
    return cells + [""] * (width - len(cells))
