"""Feedback and expectations. One that overrides another makes it invalid, until it is deleted itself."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from uuid import uuid4

import msgspec

from database.fields import now_ms
from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter, invalid_value, missing_value
from traces import records, selectors, values
from traces.models import Assessment, Trace
from traces.services import locks, scores

CHANGEABLE = ("name", "value", "rationale", "metadata")
_REPLACED_FIELDS = [field.name for field in Assessment._meta.fields if field.name not in ("id", "trace", "eid")]


@write_transaction()
def log_assessment(actor: Actor, trace_id: str, assessment: records.Assessment) -> Assessment:
    """Add an assessment to a trace. One with an id that the trace knows replaces that one, so a repeat is harmless."""
    trace = locks.get_for_update(actor, trace_id)
    if assessment.overrides:
        selectors.get_assessment(trace, assessment.overrides)
    return store(actor, trace, assessment)


@write_transaction()
def update_assessment(
    actor: Actor, trace_id: str, assessment_id: str, changed: records.Assessment, fields: Collection[str]
) -> Assessment:
    """Take these of the CHANGEABLE fields from `changed`. Metadata is merged, and a value comes with its error."""
    trace = locks.get_for_update(actor, trace_id)
    record = selectors.assessment_record(selectors.get_assessment(trace, assessment_id))
    changes = {field: getattr(changed, field) for field in CHANGEABLE if field in fields}
    if "value" in fields:
        if changed.kind != record.kind:
            raise InvalidParameter(f"Cannot update {changed.kind} value on an assessment that is {record.kind}.")
        changes["error"] = changed.error
    if "metadata" in fields:
        changes["metadata"] = record.metadata | changed.metadata
    return store(actor, trace, msgspec.structs.replace(record, **changes, updated_ms=now_ms()))


@write_transaction()
def delete_assessment(actor: Actor, trace_id: str, assessment_id: str) -> None:
    """Delete an assessment. Doing it twice is no error."""
    drop(locks.get_for_update(actor, trace_id), assessment_id)


def drop(trace: Trace, assessment_id: str) -> None:
    """Delete an assessment, and mend the chain of overrides around it. The caller holds the trace's lock."""
    if not (row := trace.assessments.filter(eid=assessment_id).first()):
        return
    row.delete()
    # What overrode it now overrides what it overrode, unless that is itself.
    trace.assessments.filter(overrides=row.eid, eid=row.overrides).update(overrides="")
    trace.assessments.filter(overrides=row.eid).update(overrides=row.overrides)
    if row.overrides and not trace.assessments.filter(overrides=row.overrides).exists():
        trace.assessments.filter(eid=row.overrides).update(is_valid=True)
    scores.refresh(trace)


def store(actor: Actor, trace: Trace, record: records.Assessment) -> Assessment:
    """Check and save an assessment, and mark the one it overrides as invalid. The caller holds the trace's lock."""
    return store_all(actor, trace, [record])[0]


def store_all(actor: Actor, trace: Trace, given: Sequence[records.Assessment]) -> list[Assessment]:
    """Do what `store` does for each of these, in a few statements. Of two with one id, the later stays."""
    rows = {row.eid: row for row in (_build(actor, trace, record) for record in given)}
    known = list(trace.assessments.values_list("eid", "overrides", "author"))
    authors = {eid: author for eid, _, author in known}
    if len(authors.keys() | rows.keys()) > max(len(known), limits.TRACE_ASSESSMENTS):
        raise InvalidParameter(f"A trace holds at most {limits.TRACE_ASSESSMENTS} assessments.")
    newly_overridden = {row.overrides for row in rows.values() if row.overrides}
    overridden = newly_overridden | {overrides for eid, overrides, _ in known if eid not in rows}
    for row in rows.values():
        row.author = authors.get(row.eid, row.author)
        row.is_valid = row.is_valid and row.eid not in overridden
    stored = Assessment.objects.bulk_create(
        rows.values(), update_conflicts=True, unique_fields=["trace", "eid"], update_fields=_REPLACED_FIELDS
    )
    if others := newly_overridden - rows.keys():
        trace.assessments.filter(eid__in=others).update(is_valid=False)
    scores.refresh(trace)
    return stored


def _build(actor: Actor, trace: Trace, record: records.Assessment) -> Assessment:
    """Check an assessment, and return its unsaved row."""
    _check(record)
    eid = records.check_id("assessment_id", record.assessment_id or f"a-{uuid4().hex}")
    if record.overrides == eid:
        raise invalid_value("overrides", eid, "An assessment cannot override itself.")
    text, is_json = values.to_column(record.value)
    created_ms = now_ms() if record.created_ms is None else records.check_time("create_time", record.created_ms)
    return Assessment(
        trace=trace,
        eid=eid,
        name=record.name,
        kind=record.kind,
        text=limits.check_text("value", text, limits.ASSESSMENT_VALUE),
        is_json=is_json,
        error=record.error,
        rationale=record.rationale,
        source_type=record.source_type,
        source_id=record.source_id,
        span_eid=record.span_id,
        metadata=record.metadata,
        overrides=record.overrides,
        is_valid=record.is_valid,
        author=actor.name,
        created_ms=created_ms,
        updated_ms=records.check_time("last_update_time", record.updated_ms or created_ms),
        **search_columns(record.value, record.metadata),
    )


def search_columns(value: Any, metadata: Mapping[str, str]) -> dict[str, Any]:
    """Return the columns that copy parts of an assessment for searches."""
    return {
        "number": _number(value),
        "run_id": metadata.get(records.ASSESSING_RUN, ""),
        "session": limits.check_text(records.SESSION, metadata.get(records.SESSION, ""), limits.NAME),
    }


def _check(record: records.Assessment) -> None:
    limits.check_name("assessment_name", record.name, limits.KEY)
    if record.kind == "expectation" and record.value is None:
        raise missing_value("expectation.value")
    limits.check_choice("source_type", record.source_type, records.SOURCE_TYPES)
    values.check_depth("value", record.value)
    limits.check_text("rationale", record.rationale, limits.ASSESSMENT_VALUE)
    limits.check_text("source_id", record.source_id, limits.NAME)
    limits.check_text("span_id", record.span_id, limits.TRACE_ID)
    limits.check_text("overrides", record.overrides, limits.TRACE_ID)
    limits.check_pairs("Metadata", record.metadata)
    limits.check_pairs("Error", record.error or {}, limits.ASSESSMENT_VALUE)


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > 1e308:
        return None
    return None if math.isnan(value) else float(value)
