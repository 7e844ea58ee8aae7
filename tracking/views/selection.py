"""Tags, moves or deletes the candidates that `c` names in the query string: all of them, or none."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from database.fields import as_id
from database.statements import batches
from database.transactions import write_transaction
from projects.actors import Actor
from protocol.errors import InvalidParameter, NotFound, shorten
from tracking import selectors
from tracking.models import Candidate
from tracking.selectors import Scope
from tracking.services import candidates as services
from tracking.views.experiments import developer_form
from tracking.views.forms import MoveForm, TagForm, WithChildrenForm
from web.pages import next_url, post_data, refusals_into

MAX_SELECTED = 50


def selected(request: HttpRequest, actor: Actor) -> list[Candidate]:
    """In the order given."""
    iids = list(dict.fromkeys(request.GET.getlist("c")))
    if not 0 < len(iids) <= MAX_SELECTED:
        raise InvalidParameter(f"Select from 1 to {MAX_SELECTED} candidates on a leaderboard first.")
    rows = selectors.candidates(actor.project).filter(iid__in=map(as_id, iids)).select_related("experiment")
    found = {str(each.iid): each for each in rows}
    if missing := [iid for iid in iids if iid not in found]:
        raise NotFound(f"This project has no candidate {shorten(missing[0], 20)}.")
    return [found[iid] for iid in iids]


@developer_form
def tag_candidates(request: HttpRequest, actor: Actor) -> HttpResponse:
    chosen = selected(request, actor)
    form = TagForm(post_data(request))
    if form.is_valid():
        with refusals_into(form), write_transaction():
            for each in _in_lock_order(chosen):
                services.set_candidate_tags(actor, each.eid, {form.cleaned_data["key"]: form.cleaned_data["value"]})
            return _done(request, actor, chosen, f"Tagged {_count(chosen)}.")
    return _ask(request, actor, chosen, "Tag", form=form)


@developer_form
def move_candidates(request: HttpRequest, actor: Actor) -> HttpResponse:
    chosen = selected(request, actor)
    below = _descendants(actor, chosen)
    form = MoveForm(post_data(request), len(below))
    targets = selectors.experiments(actor.project, Scope.ACTIVE).order_by("name")
    form.fields["experiment"].queryset = targets  # type: ignore[attr-defined]
    if form.is_valid():
        with refusals_into(form), write_transaction():
            moved, target = chosen + below * form.cleaned_data.get("with_children", 0), form.cleaned_data["experiment"]
            for each in _in_lock_order(moved):
                services.move_candidate(actor, each.eid, target)
            return _done(request, actor, chosen, f"Moved {_count(moved)} to {shorten(target.name, 80)}.")
    return _ask(request, actor, chosen, "Move", form=form, intro="Files and logged models move too. Every URI stays.")


@developer_form
def delete_candidates(request: HttpRequest, actor: Actor) -> HttpResponse:
    chosen = selected(request, actor)
    below = _descendants(actor, chosen)
    form = WithChildrenForm(post_data(request), len(below))
    if form.is_valid():
        with refusals_into(form), write_transaction():
            deleted = chosen + below * form.cleaned_data.get("with_children", 0)
            for each in _in_lock_order(deleted):
                services.delete_candidate(actor, each.eid)
            return _done(request, actor, chosen, f"Put {_count(deleted)} in the trash.")
    intro = (
        "Metrics and files go to the trash too, and can be restored. A script that still logs there will fail. "
        "Model versions stay as they are."
    )
    return _ask(request, actor, chosen, "Delete", form=form, intro=intro, danger=True)


def _descendants(actor: Actor, chosen: Sequence[Candidate]) -> list[Candidate]:
    active = selectors.candidates(actor.project, Scope.ACTIVE).only("eid")
    seen, below, generation = set(chosen), [], list(chosen)
    while generation:
        children = (child for parents in batches(generation) for child in active.filter(parent__in=parents))
        generation = [child for child in children if child not in seen]
        seen.update(generation)
        below += generation
    return below


def _in_lock_order(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: each.pk)


def _ask(request: HttpRequest, actor: Actor, chosen: Sequence[Candidate], verb: str, **context: Any) -> HttpResponse:
    names = [shorten(each.name, 80) for each in chosen[:8]]
    context |= {
        "title": f"{verb} {_count(chosen)}",
        "consequences": names + [f"and {len(chosen) - 8} more"] * (len(chosen) > 8),
        "submit": verb,
        "cancel_url": _back(request, actor, chosen),
    }
    return render(request, "form_page.html", context)


def _done(request: HttpRequest, actor: Actor, chosen: Sequence[Candidate], message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect(_back(request, actor, chosen))


def _back(request: HttpRequest, actor: Actor, chosen: Sequence[Candidate]) -> str:
    return next_url(request, reverse("tracking:experiment", args=[actor.project.path, chosen[0].experiment.number]))


def _count(candidates: Sequence[Candidate]) -> str:
    return f"{len(candidates):,} candidate{pluralize(len(candidates))}"
