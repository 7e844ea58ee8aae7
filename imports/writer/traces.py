"""Traces. Their tags and assessments follow the rule of `merge`; the rest is the source's to say."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from database.transactions import locked, write_transaction
from imports.models import Origin
from imports.records import ExperimentRecord, File, TraceRecord
from imports.writer import merge
from imports.writer.context import ImportContext, lock_row, require_experiment
from imports.writer.files import write_files
from packages_app.services.packages import ensure_package
from protocol.errors import Refusal
from traces import records, selectors
from traces.models import Trace, TraceLink
from traces.services import assessments, infos, spans
from tracking.models import Experiment

_ATTACHMENT = re.compile(r"mlflow-attachment://([0-9a-f-]{32,36})")


def write_traces(context: ImportContext, record: ExperimentRecord, experiment: Experiment | None) -> None:
    """Create or update an experiment's traces. There may be millions, so a common problem is reported once."""
    tally: Counter[str] = Counter()
    for trace in context.source.traces(record):
        with context.report.guard(f"the trace {trace.info.trace_id}"):
            origin = context.origin(Origin.Kind.TRACE, records.check_id("trace_id", trace.info.trace_id))
            if origin.pk and not origin.trace_id:
                tally["deleted"] += 1
            else:
                tally["without spans"] += not _write_trace(context, origin, trace, experiment)
    if tally["deleted"]:
        context.report.note(f"Left out: {tally['deleted']} traces of '{record.name}' were deleted in this project.")
    if tally["without spans"]:
        context.report.fail(
            f"the spans of {tally['without spans']} traces of '{record.name}'",
            "none were found. If their traces.json files exist, name their root in --artifacts.",
        )


def _write_trace(context: ImportContext, origin: Origin, record: TraceRecord, experiment: Experiment | None) -> bool:
    """Create or update one trace. Return False if its spans should be in the source, and are not."""
    info, what = record.info, f"the trace {record.info.trace_id}"
    found: list[records.Span] | None = None
    with context.report.guard(f"the spans of {what}"):
        found = spans.check(record.spans())
    tags = {key: value for key, value in info.tags.items() if key not in records.SERVERS_TAGS}
    metadata = dict(sorted(merge.storable_pairs(context, what, "metadata", info.metadata).items()))
    own = msgspec.structs.replace(info, tags={}, assessments=[], metadata=metadata)
    theirs = merge.pair_values(origin, record, "tag", merge.storable_pairs(context, what, "tag", tags), tags)
    by_id = {each.assessment_id: each for each in info.assessments}
    theirs |= merge.pair_values(origin, record, "assessment", {eid: _comparable(each) for eid, each in by_id.items()})
    changes = merge.changes_since_last(origin, theirs)
    parts = {"info": own, "links": sorted(set(record.links)), "spans": sorted(found or [], key=lambda s: s.span_id)}
    stamps = {
        name: stamp for name, part in parts.items() if part and (stamp := merge.digest(part)) != origin.stamps.get(name)
    }
    outcome = "unchanged"
    if changes or stamps:
        with write_transaction():
            trace, is_new = _find_or_make(context, origin, info, experiment)
            if "info" in stamps:
                infos.store(trace, own)
            has_changed = _write_tags(context, what, origin, trace, changes)
            has_changed |= _write_assessments(context, what, origin, trace, changes, by_id)
            for kind in TraceLink.Kind:
                infos.add_links(trace, kind, (target for of, target in record.links if of == kind))
            if found and "spans" in stamps:
                spans.store(trace, found)
            origin.trace, origin.stamps = trace, origin.stamps | stamps
            origin.save()
        outcome = "new" if is_new else "updated" if stamps or has_changed else "unchanged"
    context.report.count("traces", outcome)
    files = _attachments(context, what, record, found or [])
    write_files(context, what, origin, files, lambda: ensure_package(context.actor, lock_row(Trace, origin.trace_id)))
    return found != [] or info.state == "IN_PROGRESS" or "spans" in origin.stamps


def _find_or_make(
    context: ImportContext, origin: Origin, info: records.TraceInfo, experiment: Experiment | None
) -> tuple[Trace, bool]:
    if origin.trace_id:
        return lock_row(Trace, origin.trace_id), False
    if found := locked(selectors.traces(context.actor.project).filter(eid=info.trace_id)).first():
        return found, False
    author = info.metadata.get("mlflow.user", "")
    return infos.create_empty(context.actor, require_experiment(experiment), info.trace_id, author), True


def _write_tags(context: ImportContext, what: str, origin: Origin, trace: Trace, changes: merge.Values) -> bool:
    if not (changes := {key: value for key, value in changes.items() if key.startswith("tag ")}):
        return False
    ours = {f"tag {key}": value for key, value in trace.tags.values_list("key", "value")}
    # Until the source had this tag, the root span stood in for it.
    if f"tag {records.NAME}" not in origin.digests:
        ours.pop(f"tag {records.NAME}", None)
    accepted = {key[4:]: value for key, value in merge.accept_changes(context, what, origin, changes, ours).items()}
    infos.write_tags(trace, {key: value for key, value in accepted.items() if value is not None})
    for key in (key for key, value in accepted.items() if value is None):
        infos.remove_tag(trace, key)
    return bool(accepted)


def _write_assessments(
    context: ImportContext,
    what: str,
    origin: Origin,
    trace: Trace,
    changes: merge.Values,
    by_id: dict[str, records.Assessment],
) -> bool:
    if not (changes := {key: value for key, value in changes.items() if key.startswith("assessment ")}):
        return False
    ours = {f"assessment {row.eid}": _comparable(selectors.assessment_record(row)) for row in trace.assessments.all()}
    remembered, has_changed = dict(origin.digests), False
    for key, value in merge.accept_changes(context, what, origin, changes, ours).items():
        eid = key.removeprefix("assessment ")
        try:
            if value is None:
                assessments.drop(trace, eid)
            else:
                assessments.store(context.actor, trace, by_id[eid])
            has_changed = True
        except Refusal as refusal:
            context.report.fail(f"the {key} of {what}", str(refusal))
            del origin.digests[key]
            origin.digests |= {key: remembered[key]} if key in remembered else {}
    return has_changed


def _comparable(each: records.Assessment) -> str:
    """Return the changeable parts of an assessment as text."""
    parts: list[Any] = [each.name, each.value, each.rationale, each.error or None, each.metadata]
    return json.dumps(parts, sort_keys=True)


def _attachments(context: ImportContext, what: str, record: TraceRecord, found: list[records.Span]) -> Iterator[File]:
    for name in sorted({name for span in found for name in _ATTACHMENT.findall(str(span.attributes))}):
        if file := record.file(f"attachments/{name}"):
            yield file
        else:
            context.report.fail(f"the attachment {name} of {what}", "it was not found. Name its root in --artifacts.")
