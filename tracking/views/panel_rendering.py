"""Turns a panel's data into HTML, a script's reply or CSV, whether it is live or was frozen in a report."""

from itertools import chain
from typing import Any
from urllib.parse import parse_qsl

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string
from django.urls import reverse

from projects.actors import Actor
from protocol.errors import Refusal
from tracking.views.panels.base import Data, Empty, Panel, Rows
from web.api.responses import json_response
from web.csv_files import csv_response


def message_of(refusal: Refusal) -> Data:
    """Return what a panel shows in place of its data. It spoils no other panel."""
    if isinstance(refusal, Empty):
        return {"empty": str(refusal), "code": refusal.hint}
    return {"problem": refusal.page_text}


def is_message(data: Data) -> bool:
    """Say whether the data is from `message_of`, and so has nothing to draw."""
    return "empty" in data or "problem" in data


def render_body(actor: Actor, kind: type[Panel], data: Data, query: str | None = None) -> str:
    """Draw a panel's data. With the panel's query string, it has its controls."""
    path = reverse("tracking:panel", args=[actor.project.path])
    context: dict[str, Any] = {"data": data, "root": path.removesuffix("panel")}
    if query is not None:
        context |= {"url": f"{path}?{query}", "action": path, "hidden": parse_qsl(query, keep_blank_values=True)}
    return render_to_string(f"tracking/panels/{'message' if is_message(data) else kind.kind()}.html", context)


def body_response(actor: Actor, kind: type[Panel], data: Data, query: str | None = None) -> HttpResponse:
    """Answer a script: with HTML, or for a kind that draws itself, with its data or a message's HTML in JSON."""
    if not kind.draws_itself:
        return HttpResponse(render_body(actor, kind, data, query))
    # The join makes a plain str of a SafeString, which msgspec does not encode.
    return json_response({"html": "".join(render_body(actor, kind, data))} if is_message(data) else data)


def rows_response(rows: Rows, name: str) -> HttpResponseBase:
    """Send rows as CSV. A refusal comes before the first of them, and so gets its error page."""
    rest = iter(rows)
    return csv_response(chain([next(rest, [])], rest), name)
