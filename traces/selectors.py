"""Finds traces, spans and assessments, always within one project."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Substr

from database.statements import batches
from projects.models import Project
from protocol import limits
from protocol.errors import NotFound, shorten
from traces import records, sql, values
from traces.models import Assessment, Span, SpanAttribute, Trace, TraceLink, TraceMetadata
from tracking.models import Candidate, Experiment


def traces(project: Project) -> QuerySet[Trace]:
    """Return the project's traces, those of deleted experiments too."""
    return Trace.objects.filter(project=project)


def traces_in(experiments: Iterable[Experiment]) -> QuerySet[Trace]:
    return Trace.objects.filter(experiment__in=[experiment.pk for experiment in experiments])


def traces_of(candidate: Candidate) -> QuerySet[Trace]:
    """Return the traces that a candidate made or evaluated."""
    return Trace.objects.filter(project=candidate.project_id, pk__in=linked_to_run(candidate.eid))


def linked_to_run(run_id: str) -> QuerySet[TraceLink, Any]:
    """Return a subquery for the keys of the traces that name a run, in whichever project."""
    return TraceLink.objects.filter(kind=TraceLink.Kind.RUN, target=run_id).values("trace")


def linked_candidates(trace: Trace) -> QuerySet[Candidate]:
    """Return the candidates that made or evaluated a trace, deleted ones too."""
    run_ids = trace.links.filter(kind=TraceLink.Kind.RUN).values("target")
    return Candidate.objects.filter(project=trace.project_id, eid__in=run_ids)


def unpriced_models(project: Project, among: int) -> list[str]:
    """Return the models without a price, in the last `among` traces that have unpriced calls."""
    marked = TraceMetadata.objects.filter(key=records.UNPRICED_CALLS, owner__project=project)
    recent = list(marked.order_by("-owner").values_list("owner", flat=True)[:among])
    attributes = SpanAttribute.objects.filter(owner=OuterRef("owner"))
    named = SpanAttribute.objects.filter(
        Exists(attributes.filter(key=records.USAGE)),
        ~Exists(attributes.filter(key=records.COST)),
        owner__trace__in=recent,
        key=records.MODEL,
        is_json=False,
    ).exclude(owner__type="AGENT")
    names = named.order_by().values_list(Substr("value", 1, limits.KEY), flat=True).distinct()
    return sorted({name.strip().lower() for name in names[:among]} - {""})


def get_trace(project: Project, trace_id: str) -> Trace:
    try:
        return traces(project).select_related("experiment").get(eid=trace_id)
    except Trace.DoesNotExist:
        raise trace_not_found(trace_id) from None


def trace_not_found(trace_id: str) -> NotFound:
    # MLflow 3 takes "Trace with ID 'get' not found" for a server that lacks a route.
    return NotFound(f"Trace with ID '{shorten(trace_id)}' not found.")


def get_assessment(trace: Trace, assessment_id: str) -> Assessment:
    try:
        return trace.assessments.get(eid=assessment_id)
    except Assessment.DoesNotExist:
        raise NotFound(f"Assessment with ID '{shorten(assessment_id)}' not found for trace '{trace.eid}'") from None


def trace_infos(found: Sequence[Trace]) -> list[records.TraceInfo]:
    """Return each trace's info with its tags, metadata and assessments, in two queries for a page of them."""
    infos = {
        trace.pk: records.TraceInfo(
            trace.eid,
            trace.start_ms,
            trace.duration_ms,
            trace.state,
            trace.client_request_id,
            trace.request_preview or None,
            trace.response_preview or None,
        )
        for trace in found
    }
    for pks in batches(list(infos)):
        for owner, is_tag, key, value in sql.read_pairs(pks):
            (infos[owner].tags if is_tag else infos[owner].metadata)[key] = value
        for assessment in Assessment.objects.filter(trace__in=pks).order_by("created_ms", "pk"):
            infos[assessment.trace_id].assessments.append(assessment_record(assessment))
    return [infos[trace.pk] for trace in found]


def assessment_record(row: Assessment) -> records.Assessment:
    kind: Any = row.kind
    return records.Assessment(
        name=row.name,
        kind=kind,
        value=row.value,
        error=row.error,
        rationale=row.rationale,
        source_type=row.source_type,
        source_id=row.source_id,
        span_id=row.span_eid,
        metadata=row.metadata,
        overrides=row.overrides,
        is_valid=row.is_valid,
        assessment_id=row.eid,
        created_ms=row.created_ms,
        updated_ms=row.updated_ms,
    )


def spans_of(trace: Trace) -> list[records.Span]:
    """Return a trace's spans: the root first, and then by their start."""
    return read_spans(trace.spans.all())[trace.pk]


def read_spans(rows: QuerySet[Span]) -> defaultdict[int, list[records.Span]]:
    """Return these spans with their attributes, by their trace's primary key."""
    by_trace: defaultdict[int, list[records.Span]] = defaultdict(list)
    by_pk = {}
    for row in sorted(rows, key=lambda row: (bool(row.parent_eid), row.start_ns, row.eid)):
        by_pk[row.pk] = span = records.Span(
            row.eid, row.name, row.start_ns, row.end_ns, row.parent_eid, row.kind, row.status, row.status_message
        )
        if row.events:
            span.events = msgspec.convert(json.loads(row.events), list[records.Event])
        if row.links:
            span.links = msgspec.convert(json.loads(row.links), list[records.Link])
        by_trace[row.trace_id].append(span)
    for pks in batches(list(by_pk)):
        attributes = SpanAttribute.objects.filter(owner__in=pks).order_by("pk")
        for owner, key, text, is_json in attributes.values_list("owner", "key", "value", "is_json"):
            by_pk[owner].attributes[key] = values.from_column(text, is_json)
    return by_trace
