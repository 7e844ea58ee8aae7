"""The History tab of a model or a prompt: its entries, what was released on a day, and rolling an alias back."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from django.db.models import Max
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render

from projects import selectors as projects
from projects.actors import Actor
from projects.models import Change, Feature, Role
from protocol.errors import shorten
from registry import history, selectors
from registry.models import Model, ReleaseRequest, Version
from registry.services import release_requests
from registry.views.base import get_model, guest_page, model_context, model_page_url, versions_of
from registry.views.forms import RollBackForm
from web.forms import done, post_button
from web.history import history_rows
from web.history_csv import history_csv
from web.pages import paginate, project_page


@guest_page
def entry_list(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    model = get_model(actor, **address)
    found, context = history.entries(model), model_context(actor, model, "history")
    if alias := request.GET.get("alias", "").strip().lstrip("@"):
        found = history.about_alias(found, alias)
    if on := request.GET.get("on", "").strip():
        try:
            day = date.fromisoformat(on)
        except ValueError:
            context["problem"] = f"'{shorten(on, 40)}' is not a day. Write it as 2026-03-01."
        else:
            found = found.filter(created_ms__lte=history.day_end(day))
            context |= _holders_on_day(actor, model, day, alias)
    page = paginate(request, found, "history_page")
    shown = history_rows(page, _urls(actor, model, page))
    last_moves = history.entries(model).filter(action__in=history.ALIAS_ACTIONS).order_by().values("key")
    newest = set(last_moves.annotate(last=Max("pk")).values_list("last", flat=True))
    rollback = roll_back_context(model)
    for row in shown:
        if row.entry.pk in newest:
            row.roll_back_to = rollback["roll_back_to"].get(row.entry.key)
            row.why_no_roll_back = rollback["why_no_roll_back"].get(row.entry.key, "")
    context |= {"alias": alias, "page": page, "rows": shown}
    return render(request, "registry/model_history.html", context | rollback)


@guest_page
def export(request: HttpRequest, actor: Actor, **address: Any) -> StreamingHttpResponse:
    model = get_model(actor, **address)
    return history_csv(history.entries(model), model.name)


@project_page(get=Role.MAINTAINER)
def export_project(request: HttpRequest, actor: Actor) -> StreamingHttpResponse:
    return history_csv(projects.history(actor), actor.project.path)


@project_page(Feature.REGISTRY, get=None, post=Role.DEVELOPER)
def roll_back(request: HttpRequest, actor: Actor, **address: Any) -> HttpResponse:
    model = get_model(actor, **address)
    back = model_page_url(model, "history")

    def save(alias: str, version: str) -> HttpResponse:
        expected = selectors.get_version(actor.project, model.name, version)
        outcome = release_requests.roll_back(actor, model, alias, to=expected)
        if isinstance(outcome, Version):
            return done(request, f"@{alias} loads version {outcome.number} again.", back)
        return done(request, asked_message(actor, outcome), outcome.get_absolute_url())

    return post_button(request, save, RollBackForm, back=back)


def roll_back_context(model: Model) -> dict[str, Any]:
    """Return the version that each alias would go back to or why it cannot, and which aliases are protected."""
    previous = history.previous_holders(model)
    gone = history.why_gone(model, set(previous.values()))
    return {
        "roll_back_to": {alias: number for alias, number in previous.items() if number not in gone},
        "why_no_roll_back": {alias: gone[number] for alias, number in previous.items() if number in gone},
        "protected": selectors.protected_aliases(model),
    }


def asked_message(actor: Actor, asked: ReleaseRequest, comment: str = "") -> str:
    """Return the message for someone who has just asked for a change, which may have been waiting already."""
    if not asked.was_waiting:
        return "Nothing changes until this is approved. Those who may review it are told in their inbox."
    who = "You have" if asked.user_id == actor.user_id else f"{asked.author} has"
    kept = " Your comment is on it." if comment else ""
    return f"{who} already asked for this, so there is no second request.{kept}"


def _holders_on_day(actor: Actor, model: Model, day: date, alias: str) -> dict[str, Any]:
    held, last = history.holders_during(model, history.day_start(day), history.day_end(day))
    if alias:
        held = {label: numbers for label, numbers in held.items() if label == f"@{alias}"}
    urls = _version_urls(actor, model, {number for numbers in held.values() for number in numbers})
    digests, at_end = history.recorded_digests(model), last.loads()

    def shown(number: int) -> dict[str, Any]:
        return {"number": number, "url": urls.get(number), "digest": digests.get(number, "")}

    table = [
        (label, label in at_end and shown(at_end[label]), [shown(n) for n in numbers if n != at_end.get(label)])
        for label, numbers in sorted(held.items())
    ]
    return {"day": day, "held": table, "was_deleted": last.is_deleted}


def _urls(actor: Actor, model: Model, entries: Iterable[Change]) -> dict[str, str]:
    urls, numbers = {}, set()
    for entry in entries:
        numbers |= {each for each in (entry.version, entry.details.get("previous")) if isinstance(each, int)}
        if number := entry.details.get("request"):
            urls[f"request {number}"] = model_page_url(model, "request", number)
    return urls | {f"version {number}": url for number, url in _version_urls(actor, model, numbers).items()}


def _version_urls(actor: Actor, model: Model, numbers: set[int]) -> dict[int, str]:
    found = versions_of(actor, model).filter(number__in=numbers).select_related("project")
    return {each.number: each.get_absolute_url() for each in found}
