"""Works out again what traces, spans and assessments store only for speed, and compares."""

from collections.abc import Iterator

from django.db.models import Count, Exists, F, OuterRef, Subquery, Value
from django.db.models.functions import Coalesce

from operations.verify.references import finding
from traces import records, values
from traces.models import Assessment, Span, SpanAttribute, Trace, TraceTag
from traces.services.assessments import search_columns


def summaries() -> Iterator[str]:
    counted = Trace.objects.annotate(true_count=Count("spans")).exclude(span_count=F("true_count"))
    for each in counted.iterator():
        yield finding(each, f"its span count is {each.span_count}, but it has {each.true_count}")
    tag = TraceTag.objects.filter(owner=OuterRef("pk"), key=records.NAME).values("value")
    for trace in Trace.objects.exclude(name=Coalesce(Subquery(tag), Value(""))).iterator():
        yield finding(trace, f"searches read its name as '{trace.name}', unlike its tag")
    overriding = Assessment.objects.filter(trace=OuterRef("trace"), overrides=OuterRef("eid"))
    for assessment in Assessment.objects.filter(Exists(overriding), is_valid=True).iterator():
        yield finding(assessment, "it is overridden, but still counts as valid")


def stored_values() -> Iterator[str]:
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
        for column, value in search_columns(assessment.value, assessment.metadata).items():
            if getattr(assessment, column) != value:
                yield finding(assessment, f"searches read its {column} as {getattr(assessment, column)!r}")


def _is_json(text: str) -> bool:
    return values.decode_if_json(text) is not text
