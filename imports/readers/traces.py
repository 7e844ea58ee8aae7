"""Makes records from MLflow's traces, in each of the forms that its versions and stores have for them."""

import json
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from imports.readers import fields
from imports.readers.fields import Fields
from imports.readers.locator import Locator
from imports.records import File, FileLocation, Pairs, TraceRecord
from imports.report import Report, Unreadable
from traces import records
from traces.wire import span_files
from traces.wire.infos import AssessmentMessage, InfoMessage, old_state

# MLflow's later databases keep these in columns, and no longer among the metadata.
_USAGE_COLUMNS = {
    records.TRACE_USAGE: (
        *("input_tokens", "output_tokens", "total_tokens"),
        *("cache_read_input_tokens", "cache_creation_input_tokens", "cache_creation_input_tokens_above_1hr"),
    ),
    records.TRACE_COST: ("input_cost", "output_cost", "total_cost"),
}


def info(about: Fields, tags: Pairs, metadata: Pairs) -> records.TraceInfo:
    """Make a trace's info, without its assessments. Tables of every version have MLflow 2's names for the fields."""
    if "request_time" in about:
        found = msgspec.convert({**about, "assessments": None}, InfoMessage, strict=False).record()
        if found.duration_ms is None:
            found.duration_ms = fields.time(about, "execution_duration_ms")
    else:
        found = records.TraceInfo(
            trace_id=fields.required(about, "request_id"),
            start_ms=fields.time(about, "timestamp_ms") or 0,
            duration_ms=fields.time(about, "execution_time_ms"),
            state=old_state(about.get("status") or 0),
            client_request_id=fields.text(about, "client_request_id"),
            request_preview=about.get("request_preview"),
            response_preview=about.get("response_preview"),
        )
    found.tags, found.metadata = found.tags | tags, found.metadata | metadata
    if name := fields.text(about, "trace_name"):
        found.tags[records.NAME] = name
    if session := fields.text(about, "session_id"):
        found.metadata[records.SESSION] = session
    for key, columns in _USAGE_COLUMNS.items():
        if figures := {column: about[column] for column in columns if about.get(column) is not None}:
            found.metadata[key] = json.dumps(figures)
    return found


def add_assessments(record: TraceRecord, report: Report, readers: Iterable[Callable[[], records.Assessment]]) -> None:
    """Add the assessments that can be read to the record, and report the others."""
    failures = report.failures
    for read in readers:
        with report.guard(f"an assessment of the trace {record.info.trace_id}"):
            record.info.assessments.append(read())
    record.info.assessments.sort(key=lambda each: (each.created_ms or 0, each.assessment_id))
    record.is_complete = report.failures == failures


def assessment(message: Fields) -> records.Assessment:
    """Make an assessment from the form that the API and the folders have."""
    return msgspec.convert(message, AssessmentMessage, strict=False).record()


def assessment_in_row(row: Fields) -> records.Assessment:
    value, error, metadata = (json.loads(row.get(name) or "null") for name in ("value", "error", "assessment_metadata"))
    kind: Any = row["assessment_type"]
    if kind not in ("feedback", "expectation", "issue"):
        raise Unreadable(f"Shortlist knows no assessment of the type {kind}.")
    return records.Assessment(
        name=row["name"],
        kind=kind,
        value=value["issue_name"] if kind == "issue" else value,
        error={key: text for key, text in error.items() if text is not None} if error else None,
        rationale=fields.text(row, "rationale"),
        source_type=row["source_type"],
        source_id=fields.text(row, "source_id"),
        span_id=fields.text(row, "span_id"),
        metadata={key: str(text) for key, text in (metadata or {}).items()},
        overrides=fields.text(row, "overrides"),
        is_valid=bool(row.get("valid", True)),
        assessment_id=row["assessment_id"],
        created_ms=fields.time(row, "created_timestamp"),
        updated_ms=fields.time(row, "last_updated_timestamp"),
    )


def file_location(trace: records.TraceInfo, home: str = "") -> FileLocation:
    return FileLocation(trace.tags.get(records.ARTIFACT_LOCATION, ""), trace.trace_id, home)


def find_file(locator: Locator, location: FileLocation, path: str) -> File | None:
    found = next(locator.find(location, path) or iter(()), None)
    return File(path, found.open) if found else None


def spans_in_file(file: File | None) -> list[records.Span]:
    if file is None:
        return []
    with file.open() as content:
        return span_files.read(b"".join(content.chunks))


def spans_in_rows(rows: Iterable[Fields]) -> list[records.Span]:
    return span_files.from_document({"spans": [json.loads(row["content"]) for row in rows]})
