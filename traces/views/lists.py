"""The traces of an experiment, and those of a candidate, which for an evaluation are its examples."""

from typing import Any

from django.db.models import Prefetch, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from projects.actors import Actor
from projects.models import Feature
from protocol.errors import NotFound, shorten
from traces import records, selectors
from traces.models import Assessment
from traces.scores.search import counting
from traces.services.deletion import delete_traces
from traces.usage import usage_by_trace
from traces.views import assessments, score_columns
from traces.views.comparison import other_evaluations
from traces.views.costs import describe_usage
from traces.views.ends import inputs_and_outputs
from traces.views.excerpts import one_line, truncated
from traces.views.listing import PERIODS, Listing
from traces.views.selection import abridged, selected_ids
from traces.views.tags import STATES
from tracking import selectors as tracking
from tracking.views.experiments import experiment_header
from tracking.views.forms import developer_form
from web.forms import confirm, done
from web.numbers import format_count
from web.pages import PAGE_SIZE, next_url, paginate, project_page

READ_CHARS, LINE_CHARS, CELL_CHARS = 2000, 200, 600
"""The characters that are read of a value, and shown of it on one line and in an example's cell."""
COUNTED = 10_000
"""So many traces are counted, and summed up in the headings. An evaluation's examples all are."""

EXAMPLES = [
    "execution_time_ms > 2000",
    "tags.env = 'production'",
    "span.type = 'TOOL' AND span.status = 'ERROR'",
    "feedback.correct = 'false'",
    f"metadata.`{records.USER}` = 'ada'",
]


@project_page(Feature.TRACKING)
def experiment_traces(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    context = experiment_header(tracking.get_experiment(actor.project, number))
    context |= _page_of(request, Listing.of_experiment(request.GET, context["experiment"]))
    usage = usage_by_trace([trace.pk for trace in context["page"]])
    for row in context["rows"]:
        trace = row["trace"]
        row["request"] = one_line(trace.request_start, LINE_CHARS)
        row["response"] = one_line(trace.response_start, LINE_CHARS)
        row["totals"] = describe_usage(usage[trace.pk])
    return render(request, "traces/experiment_traces.html", context)


@project_page(Feature.TRACKING)
def candidate_traces(request: HttpRequest, actor: Actor, iid: int) -> HttpResponse:
    candidate = tracking.get_candidate_by_iid(actor.project, iid)
    listing = Listing.of_candidate(request.GET, candidate)
    context = _page_of(request, listing)
    traces = list(context["page"])
    valid = Assessment.objects.filter(is_valid=True, kind=Assessment.Kind.EXPECTATION)
    expected = assessments.with_truncated_text(valid, CELL_CHARS).reverse()
    prefetch_related_objects(traces, Prefetch("assessments", expected[:10], to_attr="expected"))
    ends = inputs_and_outputs([trace.pk for trace in traces], READ_CHARS)
    for row in context["rows"]:
        trace = row["trace"]
        row["ends"] = [each.parts for each in ends.get(trace.pk, ())]
        # Of two with one name, the later counts.
        by_name = {each.row.name: each for each in assessments.verdicts(reversed(trace.expected), CELL_CHARS)}
        row["expectations"] = sorted(by_name.items())
    context |= {"candidate": candidate, "tab": "traces", "has_expectations": any(each.expected for each in traces)}
    if listing.evaluation:
        context["others"] = other_evaluations(candidate)
        context["averaged"] = [column.name for column in context["columns"] if column.has_means]
    return render(request, "traces/candidate_traces.html", context)


@developer_form
def delete(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    """Delete the traces that `c` names in the query string."""
    experiment = tracking.get_experiment(actor.project, number)
    asked = selected_ids(request, "traces")
    rows = selectors.traces_in([experiment]).filter(eid__in=asked).values_list("eid", truncated("name", LINE_CHARS))
    if not (names := dict(rows.order_by("-start_ms"))):
        raise NotFound("This experiment has no such traces. They may have been deleted already.")
    back = next_url(request, reverse("traces:traces", args=[actor.project.path, experiment.number]))

    def save() -> HttpResponse:
        count = delete_traces(actor, experiment, trace_ids=list(names))
        return done(request, f"Deleted {format_count(count, 'trace')}.", back)

    return confirm(
        request,
        save,
        *abridged([f"{shorten(name, 60)} {eid}" for eid, name in names.items()]),
        title=f"Delete {format_count(len(names), 'trace')}?",
        intro="Spans, tags and assessments go too, for good. Traces have no trash.",
        submit="Delete for good",
        cancel_url=back,
    )


def _page_of(request: HttpRequest, listing: Listing) -> dict[str, Any]:
    """Return the page of traces that the query string asks for, with their scores, and what the toolbar needs."""
    shown = listing.ordered.defer("request_preview", "response_preview", "name").annotate(
        name_start=truncated("name", LINE_CHARS),
        request_start=truncated("request_preview", READ_CHARS),
        response_start=truncated("response_preview", READ_CHARS),
    )
    page = paginate(request, shown, size=PAGE_SIZE, count_up_to=None if listing.evaluation else COUNTED)
    traces = list(page)
    is_counted = bool(listing.evaluation) or page.paginator.count <= COUNTED
    columns, more_columns = score_columns.columns(listing, traces, with_summaries=is_counted)
    scores = counting(listing.evaluation).filter(trace__in=traces, name__in=[column.name for column in columns])
    cells = score_columns.cells(scores, CELL_CHARS)
    return {
        "page": page,
        "listing": listing,
        "rows": [{"trace": each, "scores": [cells.get((each.pk, c.name)) for c in columns]} for each in traces],
        "columns": columns,
        "more_columns": more_columns,
        "has_traces": bool(traces) or listing.everything.exists(),
        "hints": listing.box.value_hints(listing.text, listing.everything),
        "states": STATES,
        "periods": PERIODS,
        "examples": EXAMPLES,
    }
