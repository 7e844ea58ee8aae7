"""Entries of the history as a CSV file."""

import json
from collections.abc import Iterator, Sequence

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from database.tables import in_batches
from projects.models import Change
from protocol.times import from_milliseconds
from web.csv_files import csv_response

BATCH_SIZE = 500
_FIELDS = ("author", "user_id", "token_id", "action", "subject_type", "subject", "version", "key")
_DETAILS = ("request", "digest", "comment")


def history_csv(entries: QuerySet[Change], title: str) -> StreamingHttpResponse:
    """Send the entries as a download, oldest first."""
    return csv_response(_rows(entries), f"{title[:90]} history")


def _rows(entries: QuerySet[Change]) -> Iterator[Sequence[object]]:
    yield ("id", "time", *_FIELDS, *_DETAILS, "details")
    for batch in in_batches(entries, BATCH_SIZE):
        for entry in batch:
            yield (
                entry.pk,
                from_milliseconds(entry.created_ms).isoformat(timespec="milliseconds"),
                *(getattr(entry, name) for name in _FIELDS),
                *(entry.details.get(name) for name in _DETAILS),
                json.dumps(entry.details, ensure_ascii=False, sort_keys=True),
            )
