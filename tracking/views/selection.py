"""Tags, moves or deletes the candidates that `c` names in the query string: all of them, or none."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from database.transactions import write_transaction
from projects.actors import Actor
from protocol.errors import InvalidParameter, shorten
from tracking import selectors
from tracking.models import Candidate, Experiment
from tracking.nesting import descendants
from tracking.selectors import Scope
from tracking.services import candidates as services
from tracking.views.forms import MoveForm, WithChildrenForm, developer_form
from tracking.views.source import selected
from web.forms import TagForm, done, form_page, post_data
from web.numbers import format_count
from web.pages import next_url


@developer_form
def tag_candidates(request: HttpRequest, actor: Actor) -> HttpResponse:
    chosen = selected(request.GET, actor)

    def save(key: str, value: str) -> HttpResponse:
        with write_transaction():
            for each in _in_lock_order(chosen):
                services.set_candidate_tags(actor, each.eid, {key: value})
        return done(request, f"Tagged {_count(chosen)}.", _back(request, actor, chosen))

    return form_page(request, TagForm(post_data(request)), save, **_page_context(request, actor, chosen, "Tag"))


@developer_form
def move_candidates(request: HttpRequest, actor: Actor) -> HttpResponse:
    chosen = selected(request.GET, actor)
    below = _descendants(actor, chosen)
    form = MoveForm(post_data(request), len(below))
    targets = selectors.experiments(actor.project, Scope.ACTIVE).order_by("name")
    form.fields["experiment"].queryset = targets  # type: ignore[attr-defined]

    def save(experiment: Experiment, with_children: bool = False) -> HttpResponse:
        moved = [each for each in (chosen + below if with_children else chosen) if each.experiment_id != experiment.pk]
        if not moved:
            subject = "It is" if len(chosen) == 1 else "They are"
            raise InvalidParameter(f"{subject} in this experiment already. Choose another.").about("experiment")
        with write_transaction():
            for each in _in_lock_order(moved):
                services.move_candidate(actor, each.eid, experiment)
        return done(request, f"Moved {_count(moved)} to {shorten(experiment.name, 80)}.", _back(request, actor, chosen))

    intro = "Files and logged models move too. Every URI stays."
    return form_page(request, form, save, intro=intro, **_page_context(request, actor, chosen, "Move"))


@developer_form
def delete_candidates(request: HttpRequest, actor: Actor) -> HttpResponse:
    chosen = selected(request.GET, actor)
    below = _descendants(actor, chosen)
    form = WithChildrenForm(post_data(request), len(below))

    def save(with_children: bool = False) -> HttpResponse:
        deleted = chosen + below if with_children else chosen
        services.delete_candidate(actor, *(each.eid for each in deleted))
        return done(request, f"Put {_count(deleted)} in the trash.", _back(request, actor, chosen))

    intro = (
        "Metrics and files go to the trash too, and can be restored. A script that still logs there will fail. "
        "Model versions stay as they are."
    )
    return form_page(request, form, save, intro=intro, danger=True, **_page_context(request, actor, chosen, "Delete"))


def _descendants(actor: Actor, chosen: Sequence[Candidate]) -> list[Candidate]:
    active = selectors.candidates(actor.project, Scope.ACTIVE)
    below = descendants([each.pk for each in chosen], active)
    return list(active.filter(pk__in=list(below)).only("eid", "experiment"))


def _in_lock_order(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: each.pk)


def _page_context(request: HttpRequest, actor: Actor, chosen: Sequence[Candidate], verb: str) -> dict[str, Any]:
    names = [shorten(each.name, 80) for each in chosen[:8]]
    return {
        "title": f"{verb} {_count(chosen)}",
        "consequences": names + [f"and {len(chosen) - 8} more"] * (len(chosen) > 8),
        "submit": verb,
        "check": lambda: _check_active(chosen),
        "cancel_url": _back(request, actor, chosen),
    }


def _check_active(candidates: Sequence[Candidate]) -> None:
    for each in candidates:
        each.check_active()


def _back(request: HttpRequest, actor: Actor, chosen: Sequence[Candidate]) -> str:
    return next_url(request, reverse("tracking:experiment", args=[actor.project.path, chosen[0].experiment.number]))


def _count(candidates: Sequence[Candidate]) -> str:
    return format_count(len(candidates), "candidate")
