"""The list of experiments, an experiment's leaderboard, and making, changing and deleting one."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from database.patterns import contains
from projects.actors import Actor
from projects.models import Feature, Role
from protocol.errors import shorten
from tracking import selectors
from tracking.leaderboard.objectives import objectives_of
from tracking.leaderboard.overview import activity_of, leaders
from tracking.models import Candidate, Experiment
from tracking.services import experiments as services
from tracking.services.objectives import set_direction, set_experiment_objective
from tracking.views.forms import NOTES_TAG, NameAndNotesForm, ObjectiveForm, developer_form, name_and_notes, notes_of
from tracking.views.panels.leaderboard import Leaderboard
from tracking.views.pulse import live_context
from tracking.views.saved_views import address_of
from tracking.views.source import Source
from tracking.views.workspace import panel_query, report_action
from tracking.workspace.view import View
from web.forms import confirm, done, form_page, post_button, post_data
from web.numbers import format_count
from web.pages import next_url, project_page, search_text

PAGE_SIZE = 20
_ORDERS = ("activity", "name", "count")
_NEVER = datetime.min.replace(tzinfo=UTC)


@project_page(Feature.TRACKING)
def experiment_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = search_text(request)
    sort = request.GET.get("sort", "") if request.GET.get("sort") in _ORDERS else "activity"
    found = selectors.listed_experiments(actor.project).filter(contains("name", query))
    names = {pk: (number, name) for pk, number, name in found.values_list("pk", "number", "name")}
    activity = activity_of(names)
    ids = sorted(names, key=names.__getitem__, reverse=True)
    if sort == "name":
        ids.sort(key=lambda pk: names[pk][1])
    else:
        ids.sort(key=lambda pk: activity[pk].total if sort == "count" else activity[pk].last_at or _NEVER, reverse=True)
    page = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
    shown = sorted(found.filter(pk__in=page.object_list), key=lambda each: page.index(each.pk))
    objectives = objectives_of(shown)
    best = leaders(objectives, {pk: own.total for pk, own in activity.items()})
    winners = Candidate.objects.only("iid", "status").in_bulk([pk for pk, _ in best.values()])
    best_of = {owner: (winners.get(pk), score) for owner, (pk, score) in best.items()}
    context = {
        "query": query,
        "sort": sort,
        "page": page,
        "rows": [
            (each, activity[each.pk], objectives.get(each), *best_of.get(each.pk, (None, None))) for each in shown
        ],
        "is_new": not selectors.candidates(actor.project).exists(),
    }
    return render(request, "tracking/experiments.html", context)


@project_page(Feature.TRACKING)
def experiment(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    page = ExperimentPage(request, actor, number)
    return page.to_default_view() or page.render("tracking/experiment.html")


class ExperimentPage:
    """What an experiment's tabs share: its header, its view, and the views that were saved."""

    def __init__(self, request: HttpRequest, actor: Actor, number: int) -> None:
        found = selectors.get_experiment(actor.project, number)
        self.request, self.source = request, Source(actor, View.parse(request.GET), found)
        self.saved = list(selectors.saved_views(actor, found).order_by("-is_default", "name"))
        self.live = live_context(actor, [found.number])
        self.tab = str(request.resolver_match and request.resolver_match.url_name)

    def to_default_view(self) -> HttpResponse | None:
        """Lead a bare address to the same tab in the default view, if there is one."""
        if not self.request.GET and self.saved and self.saved[0].is_default:
            return redirect(address_of(self.source.actor, self.saved[0], self.tab))
        return None

    def render(self, template: str, **context: Any) -> HttpResponse:
        source = self.source
        opened = next((each for each in self.saved if str(each.pk) == self.request.GET.get("view")), None)
        context |= {
            **experiment_header(source.experiment, source.board.total),
            "board": source.board,
            "live": self.live,
            "views": {
                "saved": self.saved,
                "opened": opened,
                "is_changed": opened and opened.query != replace(source.view, page="").query,
                "tab": self.tab,
            },
            "report_actions": report_action(source, panel_query(source, Leaderboard())),
        }
        return render(self.request, template, context)


def experiment_header(found: Experiment, total: int | None = None) -> dict[str, Any]:
    """Return the context of the header above an experiment's tabs."""
    total = found.candidates.filter(deleted_at=None).count() if total is None else total
    return {"experiment": found, "total": total, "notes": notes_of(found)}


@developer_form
def new_experiment(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(name: str, notes: str) -> HttpResponse:
        created = services.create_experiment(actor, name, tags={NOTES_TAG: notes} if notes else {})
        return redirect(_url(actor, created))

    back = reverse("tracking:experiments", args=[actor.project.path])
    form = NameAndNotesForm(post_data(request))
    return form_page(request, form, save, title="New experiment", submit="Create", cancel_url=back)


@developer_form
def edit_experiment(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    found = selectors.get_experiment(actor.project, number)
    form = NameAndNotesForm(post_data(request), initial=name_and_notes(found))
    form.fields["name"].disabled = found.belongs_to_model
    form.fields["name"].help_text = (
        "It follows its model." if found.belongs_to_model else "A script that sets the old name makes a new experiment."
    )

    def stored() -> dict[str, str]:
        return name_and_notes(services.check_active(services.get_for_update(actor, found)))

    def save(name: str | None = None, notes: str | None = None) -> HttpResponse:
        if name is not None:
            services.rename_experiment(actor, found, name)
        if notes is not None:
            services.set_experiment_tags(actor, found, {NOTES_TAG: notes})
        return redirect(_url(actor, found))

    return form_page(
        request,
        form,
        save,
        stored=stored,
        check=lambda: services.check_active(found),
        title="Edit the experiment",
        submit="Save",
        cancel_url=_url(actor, found),
    )


@developer_form
def delete_experiment(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    found = selectors.get_experiment(actor.project, number)

    def save() -> HttpResponse:
        services.delete_experiment(actor, found)
        back = reverse("tracking:experiments", args=[actor.project.path])
        return done(request, f"The experiment {shorten(found.name, 80)} is in the trash.", back)

    candidates = format_count(found.candidates.filter(deleted_at=None).count(), "candidate")
    return confirm(
        request,
        save,
        f"The experiment goes to the trash with its {candidates}, and can be restored.",
        "Scripts that still log to it will fail. Its name is free at once.",
        "Model versions that came from it stay as they are.",
        check=lambda: services.check_deletable(services.check_active(found)),
        title=f"Delete {shorten(found.name, 80)}?",
        submit="Delete the experiment",
        cancel_url=_url(actor, found),
    )


@project_page(Feature.TRACKING, get=None, post=Role.DEVELOPER)
def set_objective(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    found = selectors.get_experiment(actor.project, number)

    def save(metric: str, direction: str, summary: str) -> HttpResponse:
        maximize, back = direction == "maximize", next_url(request, _url(actor, found))
        if not summary:
            set_direction(actor, found, metric, maximize=maximize)
            return done(request, f"{'Higher' if maximize else 'Lower'} is better for {shorten(metric, 80)}.", back)
        set_experiment_objective(actor, found, metric, maximize=maximize, summary=summary)
        return done(request, "The objective is saved.", back)

    return post_button(request, save, ObjectiveForm)


def _url(actor: Actor, found: Experiment) -> str:
    return reverse("tracking:experiment", args=[actor.project.path, found.number])
