"""What traces can be searched by. A trace matches if any one of its spans, assessments or links does."""

from dataclasses import replace
from typing import Any

from django.db.models import Exists, F, OrderBy, OuterRef, Q, Value
from django.db.models.functions import Coalesce, NullIf

from projects.models import Project
from protocol.errors import shorten
from protocol.filters import Group, Term, parse_filter
from protocol.floats import as_number
from traces import records
from traces.models import Assessment, Span, SpanAttribute, TraceLink, TraceMetadata, TraceTag
from traces.scores.search import Scores, evaluation_id, in_session_of
from tracking.search.compiler import Schema
from tracking.search.fields import PRESENCE, Number, Pairs, Related, Text, UnsupportedSearch


class _Unordered:
    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        raise UnsupportedSearch("A trace can have many of these, so they cannot order it.")


class OptionalText(Text):
    """A text column in which empty stands for missing."""

    def condition(self, key: str, term: Term) -> Q:
        is_missing = Q((self.column, ""))
        if term.operator in PRESENCE:
            return is_missing if term.operator == "IS NULL" else ~is_missing
        return super().condition(key, term) & ~is_missing

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        return [OrderBy(NullIf(self.column, Value("")), descending=descending, nulls_last=True)]


class Prompts(_Unordered):
    def condition(self, key: str, term: Term) -> Related:
        if term.operator == "=" and "/" not in str(term.values[0]):
            raise UnsupportedSearch("Expected a prompt and its version, such as prompt = 'greeting/2'.")
        return _links(TraceLink.Kind.PROMPT, term)


class Runs:
    """The run that made a trace, and those that it was linked to later."""

    def condition(self, key: str, term: Term) -> Related:
        return _links(TraceLink.Kind.RUN, term)

    def order(self, key: str, descending: bool, joins: dict[str, Any], alias: str) -> list[OrderBy]:
        return Pairs(TraceMetadata, "metadata").order(records.SOURCE_RUN, descending, joins, alias)


class Metadata(Pairs):
    def condition(self, key: str, term: Term) -> Q | Related:
        # This is how MLflow 2 asks for a run's traces.
        if (key, term.operator) == (records.SOURCE_RUN, "="):
            return _links(TraceLink.Kind.RUN, term)
        return super().condition(key, term)


class Spans(_Unordered):
    ATTRIBUTE = "attributes."

    def condition(self, key: str, term: Term) -> Related:
        if key in ("name", "type", "status"):
            comparison = Text(key).condition(key, term)
        elif key == "content":
            comparison = _in_content(term)
        elif key.startswith(self.ATTRIBUTE) and (name := key.removeprefix(self.ATTRIBUTE).strip("`\"'")):
            rows = SpanAttribute.objects.filter(owner=OuterRef("pk"), key=name)
            if term.operator not in PRESENCE:
                rows = rows.filter(Text("value").condition(key, term))
            comparison = Q(Exists(rows), _negated=term.operator == "IS NULL")
        else:
            raise UnsupportedSearch(
                f"Invalid span attribute '{shorten(key)}'. "
                "Valid keys are name, type, status, content and attributes.<key>."
            )
        return Related(Span.objects.filter(comparison), "trace", is_part=True)


class Content(_Unordered):
    def condition(self, key: str, term: Term) -> Q:
        return Q(Exists(Span.objects.filter(_in_content(term), trace=OuterRef("pk"))))


class Expectations(_Unordered):
    """The expectations that nothing overrides. One about a session counts for all of that session's traces."""

    def condition(self, key: str, term: Term) -> Q:
        rows = Assessment.objects.filter(kind=Assessment.Kind.EXPECTATION, name=key, is_valid=True)
        if term.operator not in PRESENCE:
            rows = rows.filter(_compare_value(term))
        found = Q(Exists(rows.filter(trace=OuterRef("pk")))) | in_session_of(rows)
        return ~found if term.operator == "IS NULL" else found


class Issues(_Unordered):
    def condition(self, key: str, term: Term) -> Q:
        if key != "id":
            raise UnsupportedSearch(f"Invalid issue attribute '{shorten(key)}'. The valid key is id.")
        rows = Assessment.objects.filter(Text("name").condition(key, term), kind=Assessment.Kind.ISSUE)
        return Q(Exists(rows.filter(trace=OuterRef("pk"))))


def _links(kind: str, term: Term) -> Related:
    rows = TraceLink.objects.filter(kind=kind)
    return Related(rows if term.operator in PRESENCE else rows.filter(Text("target").condition("", term)), "trace")


def _in_content(term: Term) -> Q:
    """Return the condition that a span has this text anywhere."""
    if term.operator not in ("LIKE", "ILIKE"):
        raise UnsupportedSearch(f"Invalid comparator '{term.operator}' for a trace's text. Use LIKE or ILIKE.")
    name, message, events, value = (
        Text(column).condition("", term) for column in ("name", "status_message", "events", "value")
    )
    return name | message | events | Q(Exists(SpanAttribute.objects.filter(value, owner=OuterRef("pk"))))


def _compare_value(term: Term) -> Q:
    """Return the condition on an expectation's value of any type. MLflow's users quote numbers and booleans too."""
    if term.operator in ("LIKE", "ILIKE"):
        return Text("text").condition("", term)
    numbers = [as_number(value) if isinstance(value, str) else value for value in term.values]
    if term.operator in ("<", "<=", ">", ">="):
        return Number("number").condition("", term if numbers[0] is None else replace(term, values=(numbers[0],)))
    texts = [value for value in term.values if isinstance(value, str)]
    is_equal = Q(text__in=texts) | Q(number__in=[number for number in numbers if number is not None])
    return is_equal if term.operator in ("=", "IN") else ~is_equal


_TRACES = Schema(
    attributes={
        "trace_id": Text("eid"),
        "name": OptionalText("name"),
        "status": Text("state"),
        "timestamp_ms": Number("start_ms"),
        "execution_time_ms": Number("duration_ms"),
        "end_time_ms": Number("end_ms"),
        "client_request_id": OptionalText("client_request_id"),
        "experiment_id": Number("experiment__number", is_id=True),
        "run_id": Runs(),
        "prompt": Prompts(),
        "text": Content(),
    },
    families={
        "tags": Pairs(TraceTag, "tags"),
        "metadata": Metadata(TraceMetadata, "metadata"),
        "span": Spans(),
        "feedback": Scores(),
        "expectation": Expectations(),
        "issue": Issues(),
    },
    default_order=["-start_ms", "eid"],
    tie_breakers=["-start_ms", "eid"],
    aliases={
        "request_id": "trace_id",
        "state": "status",
        "timestamp": "timestamp_ms",
        "execution_time": "execution_time_ms",
        "end_time": "end_time_ms",
    },
    family_aliases={"trace": "attributes", "request_metadata": "metadata"},
    computed={"end_ms": F("start_ms") + Coalesce("duration_ms", 0)},
)


def schema(scores: Scores) -> Schema:
    """Return the fields of a trace, with these scores as its feedback."""
    return replace(_TRACES, families={**_TRACES.families, "feedback": scores})


def schema_for(project: Project, filter: str) -> Schema:
    """Return the fields for a client's filter. If that asks for one evaluation's traces, its scores count."""
    run_id = _run_asked_for(parse_filter(filter))
    return schema(Scores(evaluation_id(project, run_id)))


def _run_asked_for(tree: Term | Group | None) -> str:
    if isinstance(tree, Group):
        return next(filter(None, map(_run_asked_for, tree.parts)), "") if tree.operator == "AND" else ""
    if not tree or tree.operator != "=" or tree.field.key not in ("run_id", records.SOURCE_RUN):
        return ""
    return "" if tree.field.family in ("tag", "tags", "feedback", "expectation") else str(tree.values[0])
