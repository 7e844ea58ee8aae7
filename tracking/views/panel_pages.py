"""One panel by itself: as a page, as its body for the scripts, and as CSV. And the form that edits one."""

from dataclasses import replace
from itertools import chain
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import InvalidParameter, Refusal
from tracking.views.panels import parse_panel
from tracking.views.panels.base import Data, Empty, Panel, Rows
from tracking.views.pulse import watching
from tracking.views.source import Source
from tracking.views.workspace import Card, Workspace, element_id, panel_query, report_action
from tracking.workspace.view import MAX_PANELS
from web.api.responses import json_response
from web.csv_files import csv_response
from web.pages import next_url, project_page

DEFAULT_PIXELS = 600


@project_page(Feature.TRACKING)
def panel(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    """Show the panel in `?show=`, with each `set.<field>` changed, in the form that `?as=` names."""
    changes = {name.removeprefix("set."): request.GET[name] for name in request.GET if name.startswith("set.")}
    shown = parse_panel(request.GET.get("show", ""), changes)
    form = request.GET.get("as")
    try:
        source = Source.parse(actor, request.GET)
    except Refusal as refusal:
        if form != "body":
            raise
        return answer(actor, type(shown), message_of(refusal))
    if form == "csv":
        return csv_of(shown.all_rows(source), shown.heading)
    query = panel_query(source, shown)
    if form is None and changes:
        return redirect(f"{request.path}?{query}")
    pixels = max(parse_id(request.GET.get("pixels")), 0) or DEFAULT_PIXELS
    try:
        data = {} if form is None and shown.draws_itself else shown.data(source, pixels)
    except Refusal as refusal:
        data = message_of(refusal)
    if form == "body":
        response = answer(actor, type(shown), data, query)
        response["X-Panel"] = urlencode({"show": shown.spec})
        return response
    body = body_of(actor, type(shown), data, query) if data else ""
    card = Card(
        element_id("panel", "alone"),
        shown.heading,
        shown,
        f"{request.path}?{query}",
        report_action(source, query),
        body=body,
    )
    context = {"card": card, "source": source, "workspace": Workspace(request, source, None)}
    live = watching(
        actor, *(([], [each.iid for each in source.chosen]) if source.chosen else ([source.experiment.number],))
    )
    return render(request, "tracking/panel.html", context | {"live": live})


@project_page(Feature.TRACKING)
def edit_panel(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Change a panel, and go back with it pinned. Nothing is stored, so the form is a GET."""
    source, spec = Source.parse(actor, request.GET), request.GET.get("show", "")
    shown = parse_panel(spec)
    fields = {**shown.form_fields(source), "title": forms.CharField(required=False, max_length=200)}
    form = forms.Form(
        request.GET if "save" in request.GET else None,
        prefix="set",
        initial={name: getattr(shown, name) for name in fields},
    )
    form.fields = fields
    path, _, others = next_url(
        request, reverse("tracking:charts", args=[actor.project.path, source.experiment.number])
    ).partition("?")

    def back(pinned: tuple[str, ...]) -> str:
        return f"{path}?" + urlencode([*_pairs(others), *replace(source.view, panel=pinned).pairs()])

    if form.is_valid():
        try:
            changed = parse_panel(spec, form.cleaned_data).spec
            pinned = [changed if each == spec else each for each in dict.fromkeys([*source.view.panel, spec])]
            if len(pinned) > MAX_PANELS:
                raise InvalidParameter(f"A view holds at most {MAX_PANELS} pinned panels.")
            return redirect(back(tuple(dict.fromkeys(pinned))))
        except InvalidParameter as refusal:
            form.add_error(None, str(refusal))
    hidden = [*source.pairs(), ("show", spec), ("next", request.GET.get("next", "")), ("save", "1")]
    context = {"form": form, "title": shown.label, "hidden": hidden, "cancel_url": back(source.view.panel)}
    return render(request, "tracking/edit_panel.html", context | {"is_pinned": spec in source.view.panel})


def message_of(refusal: Refusal) -> Data:
    """Return what a panel shows in place of its data. It spoils no other panel."""
    return (
        {"empty": str(refusal), "code": refusal.hint} if isinstance(refusal, Empty) else {"problem": refusal.page_text}
    )


def body_of(actor: Actor, kind: type[Panel], data: Data, query: str | None = None) -> str:
    """Draw a panel's data. With the panel's query string, it has its controls."""
    root = reverse("tracking:panel", args=[actor.project.path])
    context: dict[str, Any] = {"data": data, "root": root.removesuffix("panel")}
    if query is not None:
        context |= {"url": f"{root}?{query}", "action": root, "hidden": _pairs(query)}
    is_drawn = not data.keys() & {"empty", "problem"}
    return render_to_string(f"tracking/panels/{kind.kind() if is_drawn else 'message'}.html", context)


def answer(actor: Actor, kind: type[Panel], data: Data, query: str | None = None) -> HttpResponse:
    """Answer a script: with HTML, or for a kind that draws itself, with its data or a message's HTML in JSON."""
    if not kind.draws_itself:
        return HttpResponse(body_of(actor, kind, data, query))
    return json_response({"html": "".join(body_of(actor, kind, data))} if data.keys() & {"empty", "problem"} else data)


def csv_of(rows: Rows, name: str) -> HttpResponseBase:
    """Send rows as CSV. A refusal comes before the first of them, and so gets its error page."""
    rest = iter(rows)
    return csv_response(chain([next(rest, [])], rest), name)


def _pairs(query: str) -> list[tuple[str, str]]:
    return [(name, value) for name, values in QueryDict(query).lists() for value in values]
