"""Candidates side by side, differences first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString, mark_safe

from projects.actors import Actor
from projects.models import Feature
from tracking.leaderboard.figures import figures_of, keys_of, params_of
from tracking.leaderboard.objectives import higher_is_better
from tracking.models import Candidate
from tracking.views.board import Board
from tracking.views.charts import charts_context, lines_of
from tracking.views.scatter import scatter_context
from tracking.views.selection import selected
from tracking.views.tables import format_params, text_cell
from web.numbers import format_column, format_number
from web.pages import project_page


@dataclass(frozen=True, slots=True)
class Row:
    key: str
    differs: bool
    html: SafeString


@project_page(Feature.TRACKING)
def compare(request: HttpRequest, actor: Actor) -> HttpResponse:
    chosen = selected(request, actor)
    ids = [each.pk for each in chosen]
    baseline = next((at for at, each in enumerate(chosen) if str(each.iid) == request.GET.get("baseline")), 0)
    board = Board(request, chosen[0].experiment, Candidate.objects.filter(pk__in=ids))
    objective, keys = board.objective, keys_of(ids)
    figures, params = figures_of(ids, keys.metrics, objective), params_of(ids, keys.params)
    metric_rows = [
        _metric_row(
            key,
            [figures[key][pk][0] if pk in figures[key] else None for pk in ids],
            baseline,
            higher_is_better(key, objective),
        )
        for key in sorted(keys.metrics, key=lambda key: not objective or key != objective.metric)
    ]
    param_rows = [_param_row(key, [params[key].get(pk) for pk in ids], baseline) for key in keys.params]
    kinds = (("Metrics", metric_rows), ("Params", param_rows))
    context = {
        "board": board,
        "experiment": chosen[0].experiment,
        "columns": [
            (each, board.ranking.place(each.pk) == 1, [other.iid for other in chosen if other != each])
            for each in chosen
        ],
        "baseline": chosen[baseline],
        "is_mixed": len({each.experiment_id for each in chosen}) > 1,
        "different": [(kind, [row for row in rows if row.differs or len(ids) == 1]) for kind, rows in kinds],
        "same": [row for _, rows in kinds for row in rows if not row.differs and len(ids) > 1],
        **charts_context(lines_of(chosen), objective),
        **scatter_context(request, actor.project, ids, keys, objective),
    }
    return render(request, "tracking/compare.html", context)


def _metric_row(key: str, values: Sequence[float | None], baseline: int, maximize: bool | None) -> Row:
    texts = format_column(values)
    if len(set(texts)) == 1:
        return Row(key, False, mark_safe(text_cell(texts[0])))
    numbers = [value for value in values if value is not None and not math.isnan(value)]
    best = None if maximize is None else (max if maximize else min)(numbers, default=None)
    cells = []
    for value, text in zip(values, texts, strict=True):
        delta = _delta(value, values[baseline], maximize)
        if best is not None and value == best:
            cells.append(f'<td class="best nowrap">{text}<span class="sr-only"> (best)</span>{delta}</td>')
        else:
            cells.append(f'<td class="nowrap">{text}{delta}</td>')
    return Row(key, True, mark_safe("".join(cells)))


def _delta(value: float | None, base: float | None, maximize: bool | None) -> str:
    if value is None or base is None or value == base or not math.isfinite(change := value - base):
        return ""
    tone = "muted" if maximize is None else "good" if (change > 0) == maximize else "bad"
    return f' <span class="delta {tone}">{"+" if change > 0 else ""}{format_number(change, 2)}</span>'


def _param_row(key: str, values: Sequence[str | None], baseline: int) -> Row:
    if len(set(values)) == 1:
        return Row(key, False, mark_safe(text_cell(values[0])))
    changed = ["changed" if value != values[baseline] else "" for value in values]
    return Row(key, True, mark_safe("".join(map(text_cell, format_params(values), changed))))
