"""Sends rows as a CSV file, as they are made. Users' text stays text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from database.connections import release_connection

_NUMBER = re.compile(r"\s*[-+](?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)\s*", re.IGNORECASE | re.ASCII)


def csv_response(rows: Iterable[Sequence[object]], title: str) -> StreamingHttpResponse:
    name = f"{slugify(title.replace('/', '-'))[:100] or 'table'}.csv"
    return StreamingHttpResponse(
        _chunks(iter(rows)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": str(content_disposition_header(True, name))},
    )


def _chunks(rows: Iterator[Sequence[object]]) -> Iterator[str]:
    while some := list(islice(rows, 500)):
        text = io.StringIO()
        csv.writer(text).writerows([_as_text(cell) if type(cell) is str else cell for cell in row] for row in some)
        # The reader may be slow.
        release_connection()
        yield text.getvalue()


def _as_text(text: str) -> str:
    """Put a quote before text that a spreadsheet would run as a formula."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula and not (len(text) < 100 and _NUMBER.fullmatch(text)) else text
