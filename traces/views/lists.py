"""The traces of an experiment, and those of a candidate, which for an evaluation are its examples."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import F, Prefetch, Q, QuerySet, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from database.fields import now_ms
from database.patterns import contains, contains_in_json
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import InvalidParameter, NotFound, shorten
from traces import records, selectors, values
from traces.models import Assessment, SpanAttribute, Trace, TraceMetadata
from traces.search import TRACES
from traces.services.deletion import delete_traces
from traces.views import assessments
from traces.views.excerpts import Excerpt, excerpt, excerpt_source, one_line, truncated
from traces.views.tags import STATES
from tracking import selectors as tracking
from tracking.views.experiments import experiment_header
from tracking.views.filter_box import explain
from tracking.views.forms import developer_form
from tracking.views.search_box import SearchBox
from web.forms import confirm, done
from web.numbers import format_count
from web.pages import PAGE_SIZE, next_url, paginate, project_page

MAX_SCORES = 30
MAX_BADGES = 4
READ_CHARS, LINE_CHARS, CELL_CHARS = 2000, 200, 600
"""The characters that are read of a value, and shown of it on one line and in an example's cell."""

PERIODS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(days=7), "month": timedelta(days=30)}
EXAMPLES = [
    "execution_time_ms > 2000",
    "tags.env = 'production'",
    "span.type = 'TOOL' AND span.status = 'ERROR'",
    "feedback.correct = 'false'",
    f"metadata.`{records.USER}` = 'ada'",
]
_ORDERS: dict[str, list[Any]] = {
    "newest": ["-start_ms", "eid"],
    "oldest": ["start_ms", "-eid"],
    "slowest": [F("duration_ms").desc(nulls_last=True), "eid"],
}
_INPUTS_AND_OUTPUTS = (records.INPUTS, records.OUTPUTS)


@project_page(Feature.TRACKING)
def experiment_traces(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    context = experiment_header(tracking.get_experiment(actor.project, number))
    context |= _listing(request, selectors.traces_in([context["experiment"]]), "newest")
    traces = list(context["page"])
    usage = TraceMetadata.objects.filter(owner__in=traces, key=records.TRACE_USAGE)
    figures = {
        pk: values.numbers_in_json(text) for pk, text in usage.values_list("owner", truncated("value", READ_CHARS))
    }
    valid = assessments.with_truncated_text(Assessment.objects.filter(is_valid=True), LINE_CHARS).order_by(
        "-kind", "name", "pk"
    )
    prefetch_related_objects(traces, Prefetch("assessments", valid[: MAX_BADGES + 1], to_attr="judged"))
    context["rows"] = [
        {
            "trace": trace,
            "request": one_line(trace.request_start, LINE_CHARS),
            "response": one_line(trace.response_start, LINE_CHARS),
            "tokens": figures.get(trace.pk, {}).get("total_tokens"),
            "verdicts": assessments.verdicts(trace.judged[:MAX_BADGES], LINE_CHARS),
            "has_more": len(trace.judged) > MAX_BADGES,
        }
        for trace in traces
    ]
    return render(request, "traces/experiment_traces.html", context)


@project_page(Feature.TRACKING)
def candidate_traces(request: HttpRequest, actor: Actor, iid: int) -> HttpResponse:
    candidate = tracking.get_candidate_by_iid(actor.project, iid)
    context = _listing(request, selectors.traces_of(candidate), "oldest")
    context |= {"candidate": candidate, "tab": "traces"}
    traces = list(context["page"])
    valid = Assessment.objects.filter(is_valid=True)
    feedback = valid.filter(kind=Assessment.Kind.FEEDBACK)
    # Traces can be evaluated again and again. An evaluation shows its own scores, and those that people gave.
    if feedback.filter(trace__in=selectors.traces_of(candidate), run_id=candidate.eid).exists():
        feedback = feedback.filter(run_id__in=[candidate.eid, ""])
    summaries = assessments.summaries(feedback.filter(trace__in=context["matching"].values("pk")), MAX_SCORES)
    scores = assessments.with_truncated_text(feedback.filter(name__in=summaries), CELL_CHARS).reverse()
    expected = assessments.with_truncated_text(valid.filter(kind=Assessment.Kind.EXPECTATION), CELL_CHARS).reverse()
    prefetch_related_objects(
        traces,
        Prefetch("assessments", scores[: 3 * MAX_SCORES], to_attr="scores"),
        Prefetch("assessments", expected[:10], to_attr="expected"),
    )
    ends = _inputs_and_outputs(traces)
    rows = []
    for trace in traces:
        # Of two with one name, the later counts.
        by_name, expectations = (
            {each.row.name: each for each in assessments.verdicts(reversed(found), CELL_CHARS)}
            for found in (trace.scores, trace.expected)
        )
        previews = trace.request_start, trace.response_start
        rows.append(
            {
                "trace": trace,
                "ends": [
                    (ends[trace.pk].get(key) or excerpt(preview, True, READ_CHARS)).parts
                    for key, preview in zip(_INPUTS_AND_OUTPUTS, previews, strict=True)
                ],
                "expectations": sorted(expectations.items()),
                "scores": [by_name.get(name) for name in summaries],
            }
        )
    context |= {"rows": rows, "summaries": summaries, "has_expectations": any(trace.expected for trace in traces)}
    return render(request, "traces/candidate_traces.html", context)


@developer_form
def delete(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    """Delete the traces that `c` names in the query string."""
    experiment = tracking.get_experiment(actor.project, number)
    asked = list(dict.fromkeys(request.GET.getlist("c")))
    if not 0 < len(asked) <= PAGE_SIZE:
        raise InvalidParameter(f"Select from 1 to {PAGE_SIZE} traces first.")
    rows = selectors.traces_in([experiment]).filter(eid__in=asked).values_list("eid", truncated("name", LINE_CHARS))
    if not (names := dict(rows.order_by("-start_ms"))):
        raise NotFound("This experiment has no such traces. They may have been deleted already.")
    back = next_url(request, reverse("traces:traces", args=[actor.project.path, experiment.number]))

    def save() -> HttpResponse:
        count = delete_traces(actor, experiment, trace_ids=list(names))
        return done(request, f"Deleted {format_count(count, 'trace')}.", back)

    listed = [f"{shorten(name, 60)} {eid}" for eid, name in names.items()]
    return confirm(
        request,
        save,
        *listed[:8],
        *[f"and {len(listed) - 8} more"] * (len(listed) > 8),
        title=f"Delete {format_count(len(names), 'trace')}?",
        intro="Spans, tags and assessments go too, for good. Traces have no trash.",
        submit="Delete for good",
        cancel_url=back,
    )


def _listing(request: HttpRequest, everything: QuerySet[Trace], usual_order: str) -> dict[str, Any]:
    """Return the page of traces that the query string asks for, and what the toolbar needs."""
    query, state, period = (request.GET.get(name, "").strip() for name in ("q", "state", "last"))
    order = asked if (asked := request.GET.get("order", "")) in _ORDERS else usual_order
    matching, problem = everything.filter(state=state) if state in STATES else everything, ""
    if period in PERIODS:
        matching = matching.filter(start_ms__gte=now_ms() - PERIODS[period] // timedelta(milliseconds=1))
    try:
        matching = _BOX.matching(query, matching)
    except InvalidParameter as error:
        matching, problem = everything.none(), explain(query, error)
    shown = matching.defer("request_preview", "response_preview", "name").annotate(
        name_start=truncated("name", LINE_CHARS),
        request_start=truncated("request_preview", READ_CHARS),
        response_start=truncated("response_preview", READ_CHARS),
    )
    page = paginate(request, shown.order_by(*_ORDERS[order]))
    return {
        "page": page,
        "matching": matching,
        "has_traces": bool(page.paginator.count) or everything.exists(),
        "query": query,
        "problem": problem,
        "hints": _BOX.value_hints(query, everything),
        "order": order,
        "state": state,
        "states": STATES,
        "period": period,
        "periods": PERIODS,
        "examples": EXAMPLES,
    }


def _has_words(text: str) -> Q:
    said = contains_in_json("request_preview", text) | contains_in_json("response_preview", text)
    return Q(eid=text) | Q(client_request_id=text) | Q(contains("name", text)) | said


_BOX = SearchBox(TRACES, _has_words, {"status": list(STATES), "span.status": records.SPAN_STATUSES})


def _inputs_and_outputs(traces: Sequence[Trace]) -> dict[int, dict[str, Excerpt]]:
    """Return the inputs and outputs of the traces' root spans, since a chat's preview holds one message alone."""
    found: dict[int, dict[str, Excerpt]] = defaultdict(dict)
    for_roots = SpanAttribute.objects.filter(owner__trace__in=traces, owner__parent_eid="", key__in=_INPUTS_AND_OUTPUTS)
    rows = for_roots.order_by("owner__start_ns").values_list(
        "owner__trace", "key", excerpt_source("value", READ_CHARS), "is_json"
    )
    for pk, key, start, is_json in rows[: 20 * PAGE_SIZE]:
        found[pk].setdefault(key, excerpt(start, is_json, READ_CHARS))
    return found
