"""The trash. Developers, who can delete, restore; maintainers purge."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from database.fields import parse_id
from database.transactions import write_transaction
from operations import trash
from operations.purge import Outcome, empty_trash, purge
from operations.purge_plan import Purgeable
from projects.actors import Actor
from projects.models import Role
from protocol.errors import AlreadyExists, InvalidParameter, NotFound, shorten
from web.forms import confirm, done, form_page, post_button, post_data
from web.numbers import format_count
from web.pages import PAGE_SIZE, maintainer_form, paginate, project_page

MAX_NAMED = 8
PURGE_NOTE = "What a version came from stays, so that the version keeps its files and figures."


class EmptyTrashForm(forms.Form):
    """What is deleted while the question is open was not counted in it, and stays."""

    counted_at = forms.DateTimeField(required=False, widget=forms.HiddenInput)


@project_page(get=Role.DEVELOPER)
def contents(request: HttpRequest, actor: Actor) -> HttpResponse:
    kinds = trash.contents(actor)
    counts = {kind: count for kind, rows in kinds.items() if (count := rows.count())}
    kind = asked if (asked := request.GET.get("kind")) in counts else next(iter(counts), None)
    context: dict[str, Any] = {"tab": "trash", "kind": kind}
    context["kinds"] = [(each, each.replace("-", " "), count) for each, count in counts.items()]
    if kind:
        page, trash_kind = paginate(request, kinds[kind]), trash.KINDS[kinds[kind].model]
        nested = trash_kind.nested(list(page))
        rows = [(thing, len(nested.get(thing.pk, ()))) for thing in page]
        context |= {"page": page, "rows": rows, "trash_kind": trash_kind}
    return render(request, "operations/trash.html", context)


@project_page(get=None, post=Role.DEVELOPER)
def restore(request: HttpRequest, actor: Actor, kind: str, pk: int) -> HttpResponse:
    things, back = _get_trashed(actor, kind, [pk]), _trash_url(actor, kind)
    return post_button(request, lambda: _restore(request, actor, things, back), back=back)


@project_page(get=Role.DEVELOPER, post=Role.DEVELOPER)
def restore_selected(request: HttpRequest, actor: Actor, kind: str) -> HttpResponse:
    """Restore the things that `c` names in the query string: all of them, or none."""
    things, back = _get_trashed(actor, kind, request.GET.getlist("c")), _trash_url(actor, kind)
    return confirm(
        request,
        lambda: _restore(request, actor, things, back),
        *_listed(things),
        title=f"Restore {_name(things)}?",
        submit="Restore",
        danger=False,
        cancel_url=back,
    )


@maintainer_form
def purge_selected(request: HttpRequest, actor: Actor, kind: str, pk: int | None = None) -> HttpResponse:
    """Purge the thing in the address, or those that `c` names in the query string."""
    things = _get_trashed(actor, kind, request.GET.getlist("c") if pk is None else [pk])
    back = _trash_url(actor, kind)
    if len(things) == 1:
        phrase, counts = trash.kind_of(things[0]).holdings(things[0])
        holdings = phrase.format_map({noun: format_count(count, noun) for noun, count in counts.items()})
        intro, consequences = "", [f"It goes for good, with {holdings}.", PURGE_NOTE]
    else:
        intro, consequences = f"These go for good, with all that they hold. {PURGE_NOTE}", _listed(things)
    return confirm(
        request,
        lambda: _report_purge(request, sum((purge(actor, thing) for thing in things), Outcome(0, [])), back),
        *consequences,
        intro=intro,
        title=f"Purge {_name(things)}?",
        submit="Purge",
        cancel_url=back,
    )


@maintainer_form
def empty(request: HttpRequest, actor: Actor) -> HttpResponse:
    kinds = trash.contents(actor)
    counts = [format_count(n, kind.replace("-", " ")[:-1]) for kind, rows in kinds.items() if (n := rows.count())]
    back = _trash_url(actor)

    def save(counted_at: datetime | None) -> HttpResponse:
        return _report_purge(request, empty_trash(actor, {rows.model for rows in kinds.values()}, counted_at), back)

    return form_page(
        request,
        EmptyTrashForm(post_data(request), initial={"counted_at": timezone.now().isoformat()}),
        save,
        consequences=[f"This removes {', '.join(counts) or 'nothing'} for good, with all that they hold.", PURGE_NOTE],
        danger=True,
        title="Empty the trash?",
        submit="Purge all",
        cancel_url=back,
    )


def _get_trashed(actor: Actor, kind: str, keys: Sequence[int | str]) -> list[Purgeable]:
    if not 0 < len(keys) <= PAGE_SIZE:
        raise InvalidParameter(f"Select from 1 to {PAGE_SIZE} rows in the trash first.")
    rows, wanted = trash.contents(actor).get(kind), set(map(parse_id, keys))
    if rows is None or len(things := list(rows.filter(pk__in=wanted))) < len(wanted):
        subject = "That is" if len(wanted) == 1 else "One of those is"
        raise NotFound(f"{subject} not in the trash. It may have been restored or purged.")
    return things


@write_transaction()
def _restore(request: HttpRequest, actor: Actor, things: list[Purgeable], back: str) -> HttpResponse:
    name = _name(things)
    for thing in sorted(things, key=lambda thing: thing.pk):
        try:
            trash.restore(actor, thing)
        except AlreadyExists:
            advice = "is in use again, so nothing was restored. Rename or delete the newer one first."
            raise AlreadyExists(f"The name {thing} {advice}") from None
    count = trash.kind_of(things[0]).left_behind(things)
    hint = f" The trash still has {format_count(count, 'nested candidate')}, deleted separately." if count else ""
    return done(request, f"Restored {name}.{hint}", back)


def _name(things: list[Purgeable]) -> str:
    """Return the name of one thing or the count of several, with the count of those nested below."""
    name = shorten(things[0]) if len(things) == 1 else format_count(len(things), "item")
    nested = sum(map(len, trash.kind_of(things[0]).nested(things).values()))
    return f"{name} and the {nested:,} nested below" if nested else name


def _listed(things: list[Purgeable]) -> list[str]:
    return [shorten(thing, 80) for thing in things]


def _report_purge(request: HttpRequest, outcome: Outcome, back: str) -> HttpResponse:
    if outcome.purged:
        messages.success(request, f"Purged {format_count(outcome.purged, 'item')}.")
    kept = outcome.kept
    for reason in kept[:MAX_NAMED]:
        messages.warning(request, shorten(reason, 600))
    if len(kept) > MAX_NAMED:
        messages.warning(request, f"{len(kept) - MAX_NAMED:,} more stay for the same reason.")
    return redirect(back)


def _trash_url(actor: Actor, kind: str = "") -> str:
    return reverse("operations:trash", args=[actor.project.path], query={"kind": kind} if kind else None)
