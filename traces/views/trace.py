"""A trace's page, with one of its spans open and the form to review it; and a span whole, as a file."""

from collections.abc import Sequence
from typing import Any

import msgspec
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from projects.actors import Actor
from projects.models import Feature, Role
from protocol.errors import NotFound, shorten
from traces import records, selectors, values
from traces.chats.messages import Message
from traces.chats.repeats import new_outputs
from traces.models import Span, Trace, TraceLink
from traces.questions import answers_of, questions_for
from traces.scores.search import counting
from traces.services import reviews
from traces.usage import usage_by_trace
from traces.views import assessments
from traces.views.conversations import Layout, Shown
from traces.views.costs import describe_usage
from traces.views.excerpts import Excerpt, excerpt, excerpt_of_value, truncated
from traces.views.media import Attachments
from traces.views.review_form import ReviewForm
from traces.views.span_values import SpanValues
from traces.views.waterfall import Waterfall
from web import pages
from web.forms import done, form_page, post_button, post_data
from web.pages import project_page

LONG_CHARS, SHORT_CHARS = 30_000, 2000
"""The characters shown of inputs, outputs and exceptions, and of any other value."""
MAX_MESSAGE_PARTS = 200
MIN_FOLDED_MESSAGES = 3
MAX_PAIRS = 100
MAX_ASSESSMENTS = 100
MAX_EVENTS = 20
MAX_LINKS = 20

_INPUTS_AND_OUTPUTS = {records.INPUTS: "Inputs", records.OUTPUTS: "Outputs"}


@project_page(Feature.TRACKING, post=Role.DEVELOPER)
def trace(request: HttpRequest, actor: Actor, trace_id: str) -> HttpResponse:
    return trace_page(request, actor, selectors.get_trace(actor.project, trace_id))


def trace_page(
    request: HttpRequest,
    actor: Actor,
    found: Trace,
    question: str = "",
    nearby: Sequence[int] = (),
    *,
    run_id: str = "",
    next_url: str = "",
    **context: Any,
) -> HttpResponse:
    """Show a trace, and take its review. The arguments after `found` are those of a walk."""
    context |= _about(actor, found) | _spans(request, actor, found)
    if request.method != "POST" and (not actor.can(Role.DEVELOPER) or found.experiment.deleted_at):
        return render(request, "traces/trace.html", context)
    form = ReviewForm(post_data(request), actor, found, questions_for(actor, found, question, nearby), run_id)
    context["keyed"] = next((each for each in form.questions if (each.kind, each.name) == ("feedback", question)), None)
    names = [each.name for each in form.questions]
    context["scores"] = list(counting(run_id).filter(trace=found, name__in=names))

    def save(**changed: str) -> HttpResponse:
        url = next_url if next_url and "stay" not in request.POST else request.get_full_path()
        if saved := form.save(changed):
            return done(request, f"Saved{' for the previous trace' * (url == next_url)}: {', '.join(saved)}.", url)
        messages.info(request, "You changed no answer, so nothing was saved.")
        return redirect(url)

    return form_page(request, form, save, "traces/trace.html", stored=form.lock_answers, **context)


@project_page(Feature.TRACKING, get=None, post=Role.DEVELOPER)
def withdraw(request: HttpRequest, actor: Actor, trace_id: str, assessment_id: str) -> HttpResponse:
    back = pages.next_url(request, reverse("traces:trace", args=[actor.project.path, trace_id]))

    def save() -> HttpResponse:
        if reviews.withdraw(actor, trace_id, assessment_id):
            return done(request, "Your answer is withdrawn.", back)
        messages.warning(request, "That answer has been changed or withdrawn since, so nothing was done.")
        return redirect(back)

    return post_button(request, save, back=back)


def _about(actor: Actor, found: Trace) -> dict[str, Any]:
    """Return the context for all that is not in the spans."""
    tags, metadata = (
        [
            (key, values.truncate(start, SHORT_CHARS))
            for key, start in rows.values_list("key", truncated("value", SHORT_CHARS))[:MAX_PAIRS]
        ]
        for rows in (found.tags.order_by("key"), found.metadata.order_by("key"))
    )
    facts = dict(found.metadata.filter(key__in=[records.SESSION, records.USER]).values_list("key", "value"))
    usage = usage_by_trace([found.pk])[found.pk]
    # The latest, so that a new answer is never among those that are left out.
    judged = list(assessments.with_truncated_text(found.assessments.all(), SHORT_CHARS).reverse()[:MAX_ASSESSMENTS])
    prompts = found.links.filter(kind=TraceLink.Kind.PROMPT).order_by("target").values_list("target", flat=True)
    return {
        "trace": found,
        "usage": usage,
        "totals": describe_usage(usage),
        "session": facts.get(records.SESSION),
        "own": set(answers_of(actor, found.assessments.all()).values_list("eid", flat=True)),
        "user_id": facts.get(records.USER),
        "tags": [(key, value) for key, value in tags if key != records.NAME],
        "metadata": metadata,
        "verdicts": assessments.verdicts(reversed(judged), SHORT_CHARS),
        "assessment_count": found.assessments.count(),
        "candidates": selectors.linked_candidates(found).order_by("iid")[:MAX_LINKS],
        "prompts": [target.rpartition("/")[::2] for target in prompts[:MAX_LINKS]],
    }


def _spans(request: HttpRequest, actor: Actor, found: Trace) -> dict[str, Any]:
    """Return the context for the tree of spans, with the one in `?span=` open, or else the root."""
    waterfall, attachments = Waterfall(found), Attachments(actor.project, found)
    if not waterfall.eids:
        previews = {"Request": found.request_preview, "Response": found.response_preview}
        excerpts = {heading: excerpt(text, True, LONG_CHARS) for heading, text in previews.items() if text}
        return {"ends": [(heading, Shown(excerpt=each)) for heading, each in excerpts.items()]}
    selected = request.GET.get("span") or waterfall.eids[0]
    if selected not in waterfall.eids:
        raise _no_such_span(selected)
    context = _span(found, selected, waterfall.start_ns)
    context["ends"] = _ends(context["span"], attachments)
    return context | {"waterfall": waterfall, **waterfall.page(request.GET.get("page"), selected)}


def _ends(span: Span, attachments: Attachments) -> list[tuple[str, Shown]]:
    """Return a span's inputs and outputs, each with its heading."""
    layout, inputs, ends = Layout(LONG_CHARS, MAX_MESSAGE_PARTS), list[Message](), []
    for key, end in SpanValues([span.pk]).read(span.pk, span.type).items():
        if end.chat and key == records.INPUTS:
            inputs = end.chat.messages
        said = new_outputs(end.chat.messages, inputs) if end.chat and key == records.OUTPUTS else None
        shown = layout.show(end, attachments, said)
        if key == records.INPUTS:
            shown.fold_history(MIN_FOLDED_MESSAGES)
        shown.raw = layout.raw(end.value) if end.chat else ""
        ends.append((_INPUTS_AND_OUTPUTS[key], shown))
    return ends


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
    others = span.attributes.filter(~Q(key__in=[*_INPUTS_AND_OUTPUTS, records.TYPE])).order_by("key")
    events = values.decode_if_json(span.events) or []
    # An exception comes last, after any number of streamed chunks.
    shown = sorted(events, key=lambda event: event["name"] != "exception")[:MAX_EVENTS]
    return {
        "span": span,
        "starts_after": (span.start_ns - trace_start_ns) / 1e6,
        "lasts": None if span.end_ns is None else (span.end_ns - span.start_ns) / 1e6,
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
