"""An experiment's sessions, and one session as a thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.core.paginator import Paginator
from django.db.models import OuterRef, Prefetch, Q, prefetch_related_objects
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import NotFound
from traces import records, selectors, values
from traces.chats.messages import Chat, Message
from traces.chats.parts import read_part
from traces.chats.repeats import Thread
from traces.models import Score, Span, Trace
from traces.sessions import latest_sessions, summarize_sessions, traces_in_sessions
from traces.usage import usage_by_trace
from traces.views.conversations import Layout, Shown
from traces.views.costs import UsageText, describe_usage
from traces.views.excerpts import one_line, truncated
from traces.views.media import Attachments
from traces.views.span_values import ENDS, SpanValue, SpanValues
from tracking import selectors as tracking
from tracking.views.experiments import experiment_header
from web.pages import PAGE_SIZE, project_page, search_text

MAX_PAGES = 200
TURNS_PER_PAGE = 20
TURNS_BEFORE = 3
"""These are read but not shown. They tell what is new in the first turn of a page."""
TURN_CHARS, TURN_PARTS = 10_000, 40
"""What is shown of a turn's inputs, and of its outputs."""
READ_CHARS, LINE_CHARS = 2000, 200
MAX_SCORES = 30


@dataclass
class Turn:
    trace: Trace
    number: int
    ends: list[Shown]
    totals: UsageText


@project_page(Feature.TRACKING)
def session_list(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    experiment, query = tracking.get_experiment(actor.project, number), search_text(request)
    # To count the sessions would take a pass over all traces, so a page knows only whether another follows.
    page = min(max(parse_id(request.GET.get("page", "")) or 1, 1), MAX_PAGES)
    names = list(islice(latest_sessions(experiment.pk, query), (page - 1) * PAGE_SIZE, page * PAGE_SIZE + 1))
    summaries = summarize_sessions(experiment.pk, names[:PAGE_SIZE])
    openers = Trace.objects.filter(pk__in=[each.first_trace for each in summaries])
    first = {
        pk: (eid, one_line(start, LINE_CHARS))
        for pk, eid, start in openers.values_list("pk", "eid", truncated("request_preview", READ_CHARS))
    }
    context = experiment_header(experiment) | {
        "query": query,
        "rows": [(each, *first[each.first_trace]) for each in summaries if each.first_trace in first],
        "newer_page": page - 1,
        "older_page": page + 1 if len(names) > PAGE_SIZE and page < MAX_PAGES else 0,
    }
    return render(request, "traces/sessions.html", context)


@project_page(Feature.TRACKING)
def thread(request: HttpRequest, actor: Actor, trace_id: str) -> HttpResponse:
    """Show the session that a trace is in, at the page in `?page=` or else at the one with that trace."""
    found = selectors.get_trace(actor.project, trace_id)
    if not (session := found.metadata.filter(key=records.SESSION).values_list("value", flat=True).first()):
        raise NotFound("This trace is in no session.")
    traces = traces_in_sessions(found.experiment_id, [session])
    before = traces.filter(Q(start_ms__lt=found.start_ms) | Q(start_ms=found.start_ms, pk__lt=found.pk)).count()
    page = Paginator(traces, TURNS_PER_PAGE).get_page(request.GET.get("page") or before // TURNS_PER_PAGE + 1)
    start = max(0, page.start_index() - 1 - TURNS_BEFORE)
    turns = _turns(actor, list(traces[start : page.end_index()]), start + 1, first_shown=page.start_index())
    context = {"trace": found, "session": session, "page": page, "turns": turns}
    context["session_filter"] = (
        "" if "'" in session or len(session) > 500 else f"metadata.`{records.SESSION}` = '{session}'"
    )
    return render(request, "traces/session.html", context)


def _turns(actor: Actor, traces: Sequence[Trace], first_number: int, first_shown: int) -> list[Turn]:
    scores = Score.objects.filter(is_current=True).order_by("name")[:MAX_SCORES]
    prefetch_related_objects(traces, Prefetch("scores", scores, to_attr="current_scores"))
    usage = usage_by_trace([trace.pk for trace in traces])
    spans = _telling_spans(traces)
    reader, layout = SpanValues([pk for pk, _ in spans.values()]), Layout(TURN_CHARS, TURN_PARTS)
    turns, so_far = [], Thread()
    for number, trace in enumerate(traces, first_number):
        asked, answered = _ends(trace, reader.read(*spans[trace.pk]) if trace.pk in spans else {})
        inputs, outputs = (end.chat.messages if end and end.chat else [] for end in (asked, answered))
        said = so_far.add_turn(inputs, outputs)
        if number < first_shown:
            continue
        attachments = Attachments(actor.project, trace)
        shown = [layout.show(end, attachments, new) for end, new in zip((asked, answered), said, strict=True) if end]
        turns.append(Turn(trace, number, shown, describe_usage(usage[trace.pk])))
    return turns


def _telling_spans(traces: Sequence[Trace]) -> dict[int, tuple[int, str]]:
    """Return the key and type of the span that speaks for each trace.

    That is its root or, if the root has neither inputs nor outputs, as a web request's does, its last call of a model.
    """
    own = Span.objects.filter(trace=OuterRef("pk")).values("pk")
    root = own.filter(parent_eid="", attributes__key__in=ENDS).order_by("start_ns", "pk")
    call = own.filter(type__in=records.CHAT_TYPES).order_by("-start_ns", "-pk")
    chosen = Trace.objects.filter(pk__in=[each.pk for each in traces]).values_list(
        Coalesce(root[:1], call[:1]), flat=True
    )
    rows = Span.objects.filter(pk__in=list(chosen)).values_list("trace", "pk", "type")
    return {trace: (pk, type) for trace, pk, type in rows}


def _ends(trace: Trace, found: dict[str, SpanValue]) -> list[SpanValue | None]:
    """Return a turn's inputs and outputs. Plain text, or one named value, is what the user or the assistant said."""
    ends: list[SpanValue | None] = []
    for key, role, preview in zip(
        ENDS, ("user", "assistant"), (trace.request_preview, trace.response_preview), strict=True
    ):
        end = found.get(key)
        if preview and not (end and (end.is_whole or end.chat)):
            # The start of a long history says less than the preview, which has its last message.
            end = SpanValue(values.decode_if_json(preview), is_whole=not end)
        if end and not end.chat:
            said, others = _said(end.value)
            if isinstance(said, str):
                end.chat = Chat([Message(role, [read_part(said)])], others)
        ends.append(end)
    return ends


def _said(value: Any) -> tuple[Any, dict[str, Any]]:
    """Return what was said in a value that is no conversation, and the arguments that came with it."""
    if not isinstance(value, dict) or not value:
        return value, {}
    names = ("question", "query", "message", "prompt", "input", "text", "answer", "response", "output", "content")
    key = next(iter(value)) if len(value) == 1 else next((name for name in names if name in value), None)
    return (value, {}) if key is None else (value[key], {name: each for name, each in value.items() if name != key})
