"""A trace's page, with one of its spans open; and a span whole, as a file."""

from typing import Any

import msgspec
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from projects.actors import Actor
from projects.models import Feature
from protocol.errors import NotFound, shorten
from traces import records, selectors, values
from traces.models import Trace, TraceLink
from traces.views import assessments
from traces.views.excerpts import Excerpt, excerpt, excerpt_of_value, excerpt_source, truncated
from traces.views.waterfall import Waterfall
from web.pages import project_page

LONG_CHARS, SHORT_CHARS = 30_000, 2000
"""The characters shown of inputs, outputs and exceptions, and of any other value."""
MAX_PAIRS = 100
MAX_ASSESSMENTS = 100
MAX_EVENTS = 20
MAX_LINKS = 20

_INPUTS_AND_OUTPUTS = {records.INPUTS: "Inputs", records.OUTPUTS: "Outputs"}


@project_page(Feature.TRACKING)
def trace(request: HttpRequest, actor: Actor, trace_id: str) -> HttpResponse:
    """Show a trace with the span in `?span=` open, or else its root."""
    found = selectors.get_trace(actor.project, trace_id)
    tags, metadata = (
        [
            (key, values.truncate(start, SHORT_CHARS))
            for key, start in rows.values_list("key", truncated("value", SHORT_CHARS))[:MAX_PAIRS]
        ]
        for rows in (found.tags.order_by("key"), found.metadata.order_by("key"))
    )
    special = (records.TRACE_USAGE, records.TRACE_COST, records.SESSION, records.USER)
    facts = dict(found.metadata.filter(key__in=special).values_list("key", "value"))
    session = facts.get(records.SESSION, "")
    judged = assessments.with_truncated_text(found.assessments.all(), SHORT_CHARS)[:MAX_ASSESSMENTS]
    prompts = found.links.filter(kind=TraceLink.Kind.PROMPT).order_by("target").values_list("target", flat=True)
    context: dict[str, Any] = {
        "trace": found,
        "usage": values.numbers_in_json(facts.get(records.TRACE_USAGE)),
        "cost": values.numbers_in_json(facts.get(records.TRACE_COST)).get("total_cost"),
        "session": session,
        "session_filter": "" if "'" in session else f"metadata.`{records.SESSION}` = '{session}'",
        "user_id": facts.get(records.USER),
        "tags": [(key, value) for key, value in tags if key != records.NAME],
        "metadata": metadata,
        "verdicts": assessments.verdicts(judged, SHORT_CHARS),
        "assessment_count": found.assessments.count(),
        "candidates": selectors.linked_candidates(found).order_by("iid")[:MAX_LINKS],
        "prompts": [target.rpartition("/")[::2] for target in prompts[:MAX_LINKS]],
    }
    waterfall = Waterfall(found)
    if waterfall.eids:
        selected = request.GET.get("span") or waterfall.eids[0]
        if selected not in waterfall.eids:
            raise _no_such_span(selected)
        context |= {"waterfall": waterfall, **waterfall.page(request.GET.get("page"), selected)}
        context |= _span(found, selected, waterfall.start_ns)
    else:
        previews = {"Request": found.request_preview, "Response": found.response_preview}
        context["ends"] = [(heading, excerpt(text, True, LONG_CHARS)) for heading, text in previews.items() if text]
    return render(request, "traces/trace.html", context)


@project_page(Feature.TRACKING)
def download_span(request: HttpRequest, actor: Actor, trace_id: str, span_id: str) -> HttpResponse:
    found = selectors.get_trace(actor.project, trace_id)
    if not (spans := selectors.read_spans(found.spans.filter(eid=span_id))[found.pk]):
        raise _no_such_span(span_id)
    whole = msgspec.structs.asdict(spans[0])
    del whole["resource_tags"]
    for name in ("events", "links"):
        whole[name] = [msgspec.structs.asdict(each) for each in whole[name]]
    headers = {"Content-Disposition": str(content_disposition_header(True, f"{found.eid}-{span_id}.json"))}
    return HttpResponse(values.to_json(whole), content_type="application/json", headers=headers)


def _span(found: Trace, eid: str, trace_start_ns: int) -> dict[str, Any]:
    if (span := found.spans.filter(eid=eid).first()) is None:
        raise _no_such_span(eid)
    ends = span.attributes.filter(key__in=_INPUTS_AND_OUTPUTS).order_by("key")
    others = span.attributes.filter(~Q(key__in=[*_INPUTS_AND_OUTPUTS, records.TYPE])).order_by("key")
    events = values.decode_if_json(span.events) or []
    # An exception comes last, after any number of streamed chunks.
    shown = sorted(events, key=lambda event: event["name"] != "exception")[:MAX_EVENTS]
    return {
        "span": span,
        "starts_after": (span.start_ns - trace_start_ns) / 1e6,
        "lasts": None if span.end_ns is None else (span.end_ns - span.start_ns) / 1e6,
        "ends": [
            (_INPUTS_AND_OUTPUTS[key], excerpt(start, is_json, LONG_CHARS))
            for key, start, is_json in ends.values_list("key", excerpt_source("value", LONG_CHARS), "is_json")
        ],
        "attributes": [
            (key, values.truncate(start, SHORT_CHARS))
            for key, start in others.values_list("key", truncated("value", SHORT_CHARS))[:MAX_PAIRS]
        ],
        "attribute_count": others.count(),
        "events": [_event(event, span.start_ns) for event in shown],
        "event_count": len(events),
        "links": (values.decode_if_json(span.links) or [])[:MAX_LINKS],
    }


def _event(event: dict[str, Any], span_start_ns: int) -> tuple[str, float, Excerpt | None]:
    """Return the event's name, the milliseconds since its span began, and its attributes."""
    limit = LONG_CHARS if event["name"] == "exception" else SHORT_CHARS
    attributes = excerpt_of_value(event["attributes"], limit) if event["attributes"] else None
    return values.truncate(event["name"], 200), (event["time_ns"] - span_start_ns) / 1e6, attributes


def _no_such_span(eid: str) -> NotFound:
    return NotFound(f"This trace has no span {shorten(eid, 40)}.")
