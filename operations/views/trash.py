"""The trash. Developers, who can delete, restore; maintainers purge."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from operations import trash
from operations.purge import Outcome, empty_trash, purge
from operations.purge_plan import Purgeable
from projects.actors import Actor
from projects.models import Role
from protocol.errors import AlreadyExists, NotFound, shorten
from web.forms import confirm, done, post_button
from web.numbers import format_count
from web.pages import maintainer_form, paginate, project_page

MAX_NAMED = 8
PURGE_NOTE = "What a version came from stays, so that the version keeps its files and figures."


@project_page(get=Role.DEVELOPER)
def contents(request: HttpRequest, actor: Actor) -> HttpResponse:
    kinds = trash.contents(actor)
    counts = {kind: count for kind, rows in kinds.items() if (count := rows.count())}
    kind = asked if (asked := request.GET.get("kind")) in counts else next(iter(counts), None)
    context = {
        "tab": "trash",
        "kind": kind,
        "name_template": trash.KINDS[kinds[kind].model].name_template if kind else None,
        "kinds": [(each, each.replace("-", " "), count) for each, count in counts.items()],
        "page": paginate(request, kinds[kind]) if kind else None,
    }
    return render(request, "operations/trash.html", context)


@project_page(get=None, post=Role.DEVELOPER)
def restore(request: HttpRequest, actor: Actor, kind: str, pk: int) -> HttpResponse:
    thing = _get_trashed(actor, kind, pk)
    back = _trash_url(actor, kind)

    def save() -> HttpResponse:
        try:
            trash.restore(actor, thing)
        except AlreadyExists:
            raise AlreadyExists(f"The name {thing} is in use again. Rename or delete the newer one first.") from None
        return done(request, f"Restored {shorten(thing)}.", back)

    return post_button(request, save, back=back)


@maintainer_form
def purge_one(request: HttpRequest, actor: Actor, kind: str, pk: int) -> HttpResponse:
    thing = _get_trashed(actor, kind, pk)
    back = _trash_url(actor, kind)
    phrase, counts = trash.kind_of(thing).holdings(thing)
    holdings = phrase.format_map({noun: format_count(count, noun) for noun, count in counts.items()})
    return confirm(
        request,
        lambda: _report_purge(request, purge(actor, thing), back),
        f"It goes for good, with {holdings}.",
        PURGE_NOTE,
        title=f"Purge {shorten(thing)}?",
        submit="Purge",
        cancel_url=back,
    )


@maintainer_form
def empty(request: HttpRequest, actor: Actor) -> HttpResponse:
    kinds = trash.contents(actor)
    counts = [format_count(n, kind.replace("-", " ")[:-1]) for kind, rows in kinds.items() if (n := rows.count())]
    back = _trash_url(actor)
    return confirm(
        request,
        lambda: _report_purge(request, empty_trash(actor, {rows.model for rows in kinds.values()}), back),
        f"This removes {', '.join(counts) or 'nothing'} for good, with all that they hold.",
        PURGE_NOTE,
        title="Empty the trash?",
        submit="Purge all",
        cancel_url=back,
    )


def _get_trashed(actor: Actor, kind: str, pk: int) -> Purgeable:
    rows = trash.contents(actor).get(kind)
    if rows is None or (thing := rows.filter(pk=pk).first()) is None:
        raise NotFound("That is not in the trash. It may have been restored or purged.")
    return thing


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
