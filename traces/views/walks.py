"""A walk through the traces of a list: its start, one page for each trace, and its end."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from projects.actors import Actor
from projects.models import Feature, Role
from protocol import limits
from protocol.errors import InvalidParameter, NotFound
from traces import selectors
from traces.definitions.selectors import label_schemas
from traces.models import Assessment, Trace, Walk
from traces.questions import DEFAULT_FEEDBACK, MAX_QUESTIONS, RECENT_TRACES, answers_of
from traces.scores.rule import TEXT_CHARS, read_value
from traces.scores.search import counting
from traces.services import reviews
from traces.views.excerpts import truncated
from traces.views.listing import Listing
from traces.views.trace import trace_page
from tracking import selectors as tracking
from tracking.models import Experiment
from tracking.views.forms import developer_form
from web.forms import form_page, post_data
from web.pages import project_page

NEARBY = 20
"""A name that was used on this many traces before the current one is offered again."""


class StartForm(forms.Form):
    question = forms.CharField(
        widget=forms.TextInput({"list": "names", "autocomplete": "off", "autofocus": True}),
        help_text="The feedback that you give on each trace. Take a scorer's name to correct its values.",
    )
    skip_answered = forms.BooleanField(label="Leave out traces where I have answered it", required=False, initial=True)


@dataclass(frozen=True)
class Step:
    """A place in a walk, counted from 1."""

    walk: Walk
    position: int

    @property
    def total(self) -> int:
        return len(self.walk.trace_ids)

    @property
    def previous_url(self) -> str:
        return _url(self.walk, self.position - 1) if self.position > 1 else ""

    @property
    def next_url(self) -> str:
        return _url(self.walk, self.position + 1)

    @property
    def list_url(self) -> str:
        pages = reverse("tracking:experiments", args=[self.walk.project.path]).removesuffix("experiments")
        return pages + self.walk.list_path


@developer_form
def start_in_experiment(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    experiment = tracking.get_experiment(actor.project, number)
    list_url = reverse("traces:traces", args=[actor.project.path, number])
    return _start(request, actor, experiment, Listing.of_experiment(request.GET, experiment), list_url)


@developer_form
def start_in_candidate(request: HttpRequest, actor: Actor, iid: int) -> HttpResponse:
    candidate = tracking.get_candidate_by_iid(actor.project, iid)
    list_url = reverse("traces:candidate_traces", args=[actor.project.path, iid])
    return _start(request, actor, candidate.experiment, Listing.of_candidate(request.GET, candidate), list_url)


@developer_form
def step(request: HttpRequest, actor: Actor, pk: int, position: int) -> HttpResponse:
    walk = _get_walk(actor, pk)
    if not 0 < position <= len(walk.trace_ids):
        raise NotFound(f"This review has {len(walk.trace_ids):,} traces.")
    place = Step(walk, position)
    found = selectors.traces(actor.project).select_related("experiment").filter(pk=walk.trace_ids[position - 1]).first()
    if not found:
        return render(request, "traces/walk_gap.html", {"step": place, "is_unsaved": request.method == "POST"})
    nearby = walk.trace_ids[max(0, position - 1 - NEARBY) : position - 1]
    return trace_page(
        request, actor, found, walk.question, nearby, run_id=walk.run_id, next_url=place.next_url, step=place
    )


@project_page(Feature.TRACKING, get=Role.DEVELOPER)
def end(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    """Count the reviewer's answers, and lead to the first trace that has none."""
    walk = _get_walk(actor, pk)
    existing = set(selectors.traces(actor.project).filter(pk__in=walk.trace_ids).values_list("pk", flat=True))
    own = answers_of(actor, Assessment.objects.filter(trace__in=existing, kind="feedback", name=walk.question))
    answers = dict(own.order_by("created_ms", "pk").values_list("trace", truncated("text", TEXT_CHARS)))
    open_positions = [at for at, each in enumerate(walk.trace_ids, 1) if each in existing and each not in answers]
    context = {
        "step": Step(walk, len(walk.trace_ids) + 1),
        "answered": len(answers),
        "outcomes": dict(Counter(read_value(text)[0].value for text in answers.values())),
        "deleted": len(walk.trace_ids) - len(existing),
        "unanswered": len(open_positions),
        "unanswered_url": open_positions and _url(walk, open_positions[0]),
    }
    return render(request, "traces/walk_end.html", context)


def _start(request: HttpRequest, actor: Actor, experiment: Experiment, listing: Listing, list_url: str) -> HttpResponse:
    query = request.GET.copy()
    query.pop("page", None)
    list_url += f"?{query.urlencode()}" if query else ""
    if listing.problem:
        raise InvalidParameter(listing.problem)

    def save(question: str, skip_answered: bool) -> HttpResponse:
        if question not in names:
            question = next((name for name in names if name.casefold() == question.casefold()), question)
        walk = reviews.start_walk(
            actor,
            listing.ordered,
            question,
            list_path=list_url.partition("/-/ml/")[2],
            run_id=listing.evaluation,
            skip_answered=skip_answered,
        )
        return redirect(_url(walk, 1))

    asked = label_schemas(experiment).filter(kind="feedback").values_list("name", flat=True)[:MAX_QUESTIONS]
    names = list(dict.fromkeys([*_score_names(listing.ordered, listing.evaluation), *asked]))
    in_filter = sorted((name for name in names if f"feedback.{name}" in listing.text.replace("`", "")), key=len)
    likeliest = [listing.filtered_score, *reversed(in_filter), listing.sorted_score, *names, DEFAULT_FEEDBACK]
    form = StartForm(post_data(request), initial={"question": next(filter(None, likeliest))})
    context: dict[str, Any] = {"count": listing.matching.count(), "most": limits.WALK_TRACES, "names": names}
    return form_page(
        request, form, save, "traces/walk_start.html", title="Review", submit="Start", cancel_url=list_url, **context
    )


def _score_names(ordered: QuerySet[Trace], evaluation: str) -> list[str]:
    """Return the names of the scores on the first of these traces, those that pass or fail first."""
    scores = counting(evaluation).filter(trace__in=list(ordered.values_list("pk", flat=True)[:RECENT_TRACES]))
    found = scores.values_list("name", "outcome").distinct().order_by("name")[: 5 * MAX_QUESTIONS]
    return list(dict.fromkeys(name for name, _ in sorted(found, key=lambda each: each[1] not in ("pass", "fail"))))


def _get_walk(actor: Actor, pk: int) -> Walk:
    walks = Walk.objects.filter(project=actor.project, user=actor.user_id).select_related("project")
    if not (walk := walks.filter(pk=pk).first()):
        raise NotFound("You have no such review. Start one from a list of traces.")
    return walk


def _url(walk: Walk, position: int) -> str:
    if position > len(walk.trace_ids):
        return reverse("traces:walk_end", args=[walk.project.path, walk.pk])
    return reverse("traces:walk", args=[walk.project.path, walk.pk, position])
