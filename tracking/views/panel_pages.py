"""One panel by itself: as a page, as its body for the scripts, and as CSV. And the form that edits one."""

from dataclasses import replace
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import InvalidParameter, Refusal, shorten
from tracking.views.panel_rendering import body_response, message_of, render_body, rows_response
from tracking.views.panels import parse_panel
from tracking.views.panels.base import Data, Panel
from tracking.views.pulse import live_context
from tracking.views.source import Source
from tracking.views.workspace import Card, Workspace, element_id, panel_query, report_action
from tracking.workspace.view import MAX_PANELS
from web.pages import next_url, project_page

DEFAULT_PIXELS = 600


@project_page(Feature.TRACKING)
def panel(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    """Show the panel in `?show=`, with each `set.<field>` changed, in the form that `?as=` names."""
    changes = {name.removeprefix("set."): request.GET[name] for name in request.GET if name.startswith("set.")}
    shown = parse_panel(request.GET.get("show", ""), changes)
    form = request.GET.get("as", "").lower() or None
    if form not in (None, "body", "csv"):
        raise InvalidParameter(f"A panel comes as csv or as its body, not as “{shorten(form, 40)}”.")
    try:
        source = Source.parse(actor, request.GET)
    except Refusal as refusal:
        if form != "body":
            raise
        return body_response(actor, type(shown), message_of(refusal))
    if form == "csv":
        return rows_response(shown.all_rows(source), shown.heading)
    query = panel_query(source, shown)
    if form is None and changes:
        return redirect(f"{request.path}?{query}")
    pixels = max(parse_id(request.GET.get("pixels")), 0) or DEFAULT_PIXELS
    if form == "body":
        response = body_response(actor, type(shown), _data_of(shown, source, pixels), query)
        response["X-Panel"] = urlencode({"show": shown.spec})
        return response
    numbers = [] if source.chosen else [source.experiment.number]
    live = live_context(actor, numbers, [each.iid for each in source.chosen])
    body = "" if shown.draws_itself else render_body(actor, type(shown), _data_of(shown, source, pixels), query)
    card = Card(
        element_id("panel", "alone"),
        shown.heading,
        shown,
        f"{request.path}?{query}",
        report_action(source, query),
        body=body,
    )
    context = {"card": card, "source": source, "workspace": Workspace(request, source, None), "live": live}
    return render(request, "tracking/panel.html", context)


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
        return f"{path}?" + urlencode(
            [*parse_qsl(others, keep_blank_values=True), *replace(source.view, panel=pinned).pairs()]
        )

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


def _data_of(shown: Panel, source: Source, pixels: int) -> Data:
    try:
        return shown.data(source, pixels)
    except Refusal as refusal:
        return message_of(refusal)
