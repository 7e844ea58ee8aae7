"""Works out again each value that is stored only for speed, and compares."""

from collections.abc import Iterator

from django.db.models import Count, Exists, F, Max, OuterRef, Subquery, Value
from django.db.models.functions import Coalesce

from database.statements import batches
from operations.verify.references import finding
from projects.models import Counter
from protocol.floats import as_number
from registry.models import Model, ReleaseRequest, Version
from traces import records, values
from traces.models import Assessment, Score, Span, SpanAttribute, Trace, TraceTag
from traces.scores.rule import Scored, scores_by_trace
from traces.services import assessments
from tracking.models import Candidate, DatasetInput, Experiment, LoggedModelParam, MetricFrame, MetricSeries, Param
from tracking.series import check


def series() -> Iterator[str]:
    """Check each frame and chunk of metrics, and each series' figures against its points."""
    for table, faults in ((MetricFrame, check.frame_faults()), (MetricSeries, check.series_faults())):
        for pk, fault in faults:
            row = table.objects.get(pk=pk)
            run_id = Candidate.objects.filter(pk=row.candidate_id).values_list("eid", flat=True).first()
            yield finding(row, f"in run {run_id}, {fault}")


def counters() -> Iterator[str]:
    """Find counters that have fallen behind, and would give out a number twice."""
    for name, numbered, column in (
        ("experiment", Experiment.objects, "number"),
        ("candidate", Candidate.objects, "iid"),
        ("version", Version.objects, "public_id"),
        ("request", ReleaseRequest.objects, "number"),
    ):
        counter = Counter.objects.filter(project=OuterRef("project"), name=name).values("value")
        rows = numbered.values_list("project__path").annotate(highest=Max(column), counter=Subquery(counter))
        for project, highest, value in rows:
            if value is None or value < highest:
                yield f"{project}: the {name} counter stands at {value}, but {highest} has been given out."
    for model in Model.objects.annotate(highest=Max("versions__number")).filter(highest__gt=F("last_number")):
        yield finding(model, f"its version counter stands at {model.last_number}, but it has version {model.highest}")


def search_columns() -> Iterator[str]:
    for table in (Param, LoggedModelParam):
        for pk, value, number in table.objects.values_list("pk", "value", "number").iterator(500):
            if number != as_number(value):
                yield finding(table.objects.get(pk=pk), f"searches read it as the number {number}")
    for used in DatasetInput.objects.iterator(500):
        if used.context != used.tags.get(DatasetInput.CONTEXT_TAG, ""):
            yield finding(used, f"searches read its context as '{used.context}', unlike its tag")


def trace_summaries() -> Iterator[str]:
    counted = Trace.objects.annotate(true_count=Count("spans")).exclude(span_count=F("true_count"))
    for each in counted.iterator():
        yield finding(each, f"its span count is {each.span_count}, but it has {each.true_count}")
    tag = TraceTag.objects.filter(owner=OuterRef("pk"), key=records.NAME).values("value")
    for trace in Trace.objects.exclude(name=Coalesce(Subquery(tag), Value(""))).iterator():
        yield finding(trace, f"searches read its name as '{trace.name}', unlike its tag")
    overriding = Assessment.objects.filter(trace=OuterRef("trace"), overrides=OuterRef("eid"))
    for assessment in Assessment.objects.filter(Exists(overriding), is_valid=True).iterator():
        yield finding(assessment, "it is overridden, but still counts as valid")


def trace_values() -> Iterator[str]:
    for attribute in SpanAttribute.objects.filter(is_json=True).iterator(100):
        if not _is_json(attribute.value):
            yield finding(attribute, "its value is not valid JSON")
    for span in Span.objects.exclude(events="", links="").iterator(100):
        if not all(_is_json(text) for text in (span.events, span.links) if text):
            yield finding(span, "its events or links are not valid JSON")
    for assessment in Assessment.objects.iterator(100):
        if assessment.is_json and not _is_json(assessment.text):
            yield finding(assessment, "its value is not valid JSON")
            continue
        for column, value in assessments.search_columns(assessment.value, assessment.metadata).items():
            if getattr(assessment, column) != value:
                yield finding(assessment, f"searches read its {column} as {getattr(assessment, column)!r}")


def scores() -> Iterator[str]:
    """Work out each trace's scores from its feedback."""
    for pks in batches(list(Trace.objects.order_by("pk").values_list("pk", flat=True))):
        stored = set(Score.objects.filter(trace__in=pks).values_list("trace", *Scored._fields))
        wanted = {(pk, *score) for pk, score in scores_by_trace(Assessment.objects.filter(trace__in=pks))}
        for pk, name in sorted({row[:2] for row in stored ^ wanted}):
            yield finding(Trace.objects.get(pk=pk), f"its score '{name}' is not what its feedback says")


def _is_json(text: str) -> bool:
    return values.decode_if_json(text) is not text
