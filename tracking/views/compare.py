"""Candidates side by side, differences first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString, mark_safe

from projects.actors import Actor
from projects.models import Feature
from protocol.floats import nearly_equal
from tracking.leaderboard.figures import Figures, figures_of, keys_of, params_of
from tracking.leaderboard.objectives import directions_of
from tracking.leaderboard.standings import Standings
from tracking.leaderboard.verdicts import Outcome, judge
from tracking.models import Candidate
from tracking.views.board import Board
from tracking.views.cells import NAME_WIDTH, shorten_apart, stand_in_cell, text_cells
from tracking.views.charts import charts_context, lines_of
from tracking.views.scatter import scatter_context
from tracking.views.selection import selected
from web.numbers import format_column, format_number
from web.pages import project_page

_TONES = {Outcome.BETTER: "good", Outcome.WORSE: "bad"}


@dataclass(frozen=True, slots=True)
class Column:
    candidate: Candidate
    name: str
    place: int | None
    is_provisional: bool
    others: list[int]
    """The iids of the other columns."""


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
    # The chosen candidates are compared, whatever filter or groups the address names.
    board.matching, board.filter, board.layout = board.candidates, "", ""
    if is_mixed := len({each.experiment_id for each in chosen}) > 1:
        board.saved_directions = directions_of(each.experiment for each in chosen)
    objective, keys, standings = board.objective, keys_of(ids), board.ranking.standings
    figures, params = figures_of(ids, keys.metrics, objective), params_of(ids, keys.params)
    metric_rows = [
        _metric_row(board, key, figures, ids, ids[baseline])
        for key in sorted(keys.metrics, key=lambda key: not objective or key != objective.metric)
    ]
    names = shorten_apart([each.name for each in chosen], NAME_WIDTH)
    param_rows = [_param_row(key, [params[key].get(pk) for pk in ids], baseline) for key in keys.params]
    kinds = (("Metrics", metric_rows), ("Params", param_rows))
    context = {
        "board": board,
        "experiment": chosen[0].experiment,
        "columns": [
            Column(
                each,
                name or "Unnamed",
                standings.place(each.pk),
                standings.is_provisional(each.pk),
                [other.iid for other in chosen if other != each],
            )
            for each, name in zip(chosen, names, strict=True)
        ],
        "baseline": chosen[baseline],
        "is_mixed": is_mixed,
        "different": [(kind, [row for row in rows if row.differs or len(ids) == 1]) for kind, rows in kinds],
        "same": [row for _, rows in kinds for row in rows if not row.differs and len(ids) > 1],
        **charts_context(lines_of(chosen), objective),
        **scatter_context(request, actor.project, ids, keys, board.ranking),
    }
    return render(request, "tracking/compare.html", context)


def _metric_row(board: Board, key: str, figures: Figures, ids: Sequence[int], baseline: int) -> Row:
    """Return one metric's row. A last value that stands in for one at the best point takes no part in a verdict."""
    own, objective = figures[key], board.objective
    texts = format_column(own[pk][0] if pk in own else None for pk in ids)
    best_points = figures[objective.metric] if objective and objective.summary != "last" else {}
    stand_ins = {pk for pk, (_, step) in own.items() if pk in best_points and step != best_points[pk][1]}
    if len(set(texts)) == 1:
        return Row(key, False, mark_safe(text_cells(texts[:1])[0]))
    # Where all are last values, such as a test score that is logged once, they are alike.
    unlike = stand_ins if len(stand_ins) < len(own) else set()
    values = {pk: value for pk, (value, _) in own.items() if pk not in unlike}
    standings = board.ranking.standings_by(key, values, board.directions.higher_is_better(key))
    cells = []
    for pk, text in zip(ids, texts, strict=True):
        shown, delta = f"<i>{text}</i>" if pk in stand_ins else text, _delta(standings, pk, baseline)
        if pk in unlike:
            cells.append(stand_in_cell(text, "nowrap"))
        elif standings.place(pk) == 1:
            words = "best so far" if standings.is_provisional(pk) else "best"
            cells.append(f'<td class="best nowrap">{shown}<span class="sr-only"> ({words})</span>{delta}</td>')
        else:
            cells.append(f'<td class="nowrap">{shown}{delta}</td>')
    return Row(key, True, mark_safe("".join(cells)))


def _delta(standings: Standings[int], pk: int, baseline: int) -> str:
    score, base = standings.score(pk), standings.score(baseline)
    if score.value is None or base.value is None or nearly_equal(score.value, base.value):
        return ""
    if not math.isfinite(change := score.value - base.value):
        return ""
    tone = _TONES.get(judge(score, base, standings.higher_is_better).outcome, "muted")
    return f' <span class="delta {tone}">{"+" if change > 0 else ""}{format_number(change, 2)}</span>'


def _param_row(key: str, values: Sequence[str | None], baseline: int) -> Row:
    if len(set(values)) == 1:
        return Row(key, False, mark_safe(text_cells(values[:1])[0]))
    changed = ["changed" if value != values[baseline] else "" for value in values]
    return Row(key, True, mark_safe("".join(text_cells(values, changed))))
