"""A candidate's Logs tab: its console stream, or else its log files."""

from functools import partial
from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from database.fields import parse_id
from packages_app.api.transfers import read_bytes
from packages_app.selectors import Tree
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import Refusal
from tracking import selectors
from tracking.media import logs, terminal
from tracking.views.pulse import live_context
from tracking.workspace.patterns import Pattern
from web.pages import project_page

MAX_FILES = 200
_IS_LOG = Q(path__iendswith=".log") | Q(path__iendswith=".out") | Q(path__iendswith=".err")


@project_page(Feature.TRACKING)
def candidate_logs(request: HttpRequest, actor: Actor, iid: int) -> HttpResponse:
    found, live = selectors.get_candidate_by_iid(actor.project, iid), live_context(actor, iids=[parse_id(iid)])
    tree, console = Tree(found.package_id), logs.ConsoleLog.of(found)
    paths = list(tree.files().filter(_IS_LOG).order_by("-uploaded_at").values_list("path", flat=True)[:MAX_FILES])
    # In a run on several machines, the first by name is rank 0's.
    path = request.GET.get("file") or ("" if console else min(paths, default=""))
    log: logs.Log | None = console
    if path:
        file = tree.file(path)
        log = logs.FileLog(file, partial(read_bytes, file.blob))
    context = {
        "candidate": found,
        "tab": "logs",
        "live": live,
        "log": log,
        "has_console": bool(console),
        "paths": sorted({*paths, path} - {""}),
        "path": path,
        "query": request.GET.get("q", "").strip(),
    }
    try:
        context |= _lines(request, log, str(context["query"])) if log else {}
    except Refusal as refusal:
        context["problem"] = refusal.page_text
    return render(request, "tracking/candidate_logs.html", context)


def _lines(request: HttpRequest, log: logs.Log, query: str) -> dict[str, Any]:
    before, after = (min(parse_id(request.GET.get(name)), log.end) for name in ("before", "after"))
    before = log.end if before < 0 else before
    if query:
        lines, start = logs.search(log, Pattern(query), before)
        return {"matches": [(line.position, _html(line)) for line in lines], "start": start, "end": before}
    window = log.before(before) if after < 0 else log.after(after)
    text = mark_safe("\n".join(map(_html, terminal.resolve(window.lines))))
    return {"text": text, "start": window.start, "end": window.end, "from_top": after >= 0}


def _html(line: terminal.Line) -> SafeString:
    parts = [
        f'<span class="ansi-{colour}{" strong" * is_bold}">{escape(text)}</span>' if colour or is_bold else escape(text)
        for text, colour, is_bold in line.spans
    ]
    return mark_safe("".join(parts))
