"""An experiment's traces in figures: over time, by model and by prompt version."""

from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from database.fields import now_ms
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import InvalidParameter
from traces import selectors
from traces.overview import reading
from traces.overview.figures import Breakdown, Figures
from traces.views import overview_charts, periods
from traces.views.slices import DIMENSIONS, PERCENTILES, Group, Slice
from tracking import selectors as tracking
from tracking.models import Experiment
from tracking.views.experiments import experiment_header
from web.pages import project_page

MAX_LINES = 8
MAX_GROUPS = 50
MAX_SCORES = 12


@project_page(Feature.TRACKING)
def overview(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    experiment = tracking.get_experiment(actor.project, number)
    context = experiment_header(experiment)
    times = selectors.traces_in([experiment]).order_by("start_ms").values_list("start_ms", flat=True)
    oldest_ms, newest_ms = times.first(), times.last()
    if oldest_ms is not None and newest_ms is not None:
        context |= {"has_traces": True, "recent": periods.LABELS}
        try:
            period = periods.asked_period(request.GET.dict(), now_ms(), oldest_ms, newest_ms)
        except InvalidParameter as refusal:
            context |= {"problem": refusal.page_text, "ends": [request.GET.get(name, "") for name in ("from", "to")]}
        else:
            context |= _figures(
                request, reverse("traces:traces", args=[actor.project.path, number]), experiment, period
            )
    return render(request, "traces/overview.html", context)


def _figures(request: HttpRequest, list_url: str, experiment: Experiment, period: periods.Period) -> dict[str, Any]:
    by_step = reading.over_time(experiment.pk, period.start_ms, period.end_ms, period.step_ms)
    total = Breakdown.sum(by_step.values())
    chosen = next((Group(each, name) for each in DIMENSIONS.values() if (name := request.GET.get(each.name))), Group())
    figures = chosen.figures(total)
    whole = Slice(list_url, period.start_ms, period.end_ms, chosen, figures, _commonest_scores(figures))
    # A table, and a split, are of all traces: the figures do not say which prompts went with which models.
    dimensions = [] if chosen.dimension else [each for each in DIMENSIONS.values() if each.groups(total)]
    split = next((each for each in dimensions if each.name == request.GET.get("by")), None)
    groups = [Group(split, name) for name in split.busiest(total)[:MAX_LINES]] if split else [chosen]
    return {
        "period": period,
        "ends": [periods.as_input(period.start_ms), periods.as_input(period.end_ms)],
        "whole": whole,
        "percentiles": PERCENTILES,
        "more_scores": len(figures.scores) - len(whole.score_names),
        "dimensions": dimensions,
        "split": split,
        "drawn": len(groups) if split and len(split.groups(total)) > len(groups) else None,
        "charts": [
            {"title": (split and chart.split_title) or chart.title, "url": chart.url, "drawing": drawing}
            for chart in overview_charts.charts(whole)
            if (drawing := overview_charts.drawing(chart, groups, period, by_step, is_split=bool(split)))["lines"]
        ],
        "tables": [
            {
                "dimension": each,
                "count": len(each.groups(total)),
                "rows": [whole.of(Group(each, name), total) for name in each.listed(total, MAX_GROUPS)],
            }
            for each in dimensions
        ],
        "steps": [
            replace(whole, start_ms=first, end_ms=end, figures=own, label=period.label(first))
            for start, first, end in reversed(list(period.steps()))
            if (own := chosen.figures(by_step.get(start))).requests
        ],
    }


def _commonest_scores(figures: Figures) -> list[str]:
    counts = {name: sum(each.count for each in outcomes.sums.values()) for name, outcomes in figures.scores.items()}
    commonest = sorted(counts, key=lambda name: (-counts[name], name))[:MAX_SCORES]
    return sorted(commonest, key=lambda name: (figures.score(name).is_text, name))
