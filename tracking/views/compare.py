"""Candidates side by side, differences first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString, mark_safe

from projects.actors import Actor
from projects.models import Feature
from protocol.floats import nearly_equal
from tracking.leaderboard.figures import Figures, figures_of, keys_of, params_of, sort_params
from tracking.leaderboard.standings import Standings
from tracking.leaderboard.verdicts import Outcome, judge
from tracking.models import Candidate
from tracking.views.board import Board
from tracking.views.cells import NAME_WIDTH, shorten_apart, stand_in_cell, text_cells
from tracking.views.circumstances import Facts, code_of, data_of, requirements_of
from tracking.views.panels.scatter import Scatter
from tracking.views.pulse import live_context
from tracking.views.source import Source, selected
from tracking.views.workspace import Workspace
from tracking.workspace.view import View
from web.numbers import format_column, format_number
from web.pages import project_page

MAX_METRICS = 50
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
    chosen = selected(request.GET, actor)
    ids, live = [each.pk for each in chosen], live_context(actor, iids=[each.iid for each in chosen])
    baseline = next((at for at, each in enumerate(chosen) if str(each.iid) == request.GET.get("baseline")), 0)
    source = Source.of(actor, replace(View.parse(request.GET), brush=()), chosen)
    board = source.board
    objective, keys, standings = board.objective, keys_of(ids), board.ranking.standings
    workspace = Workspace(request, source, objective)
    first = [*([objective.metric] if objective else []), *workspace.pinned_metrics]
    first = [key for key in dict.fromkeys(first) if key in keys.metrics]
    others = [key for key in keys.metrics if key not in first]
    if workspace.pattern:
        listed = others = list(filter(workspace.pattern.matches, others))
    else:
        # The last sample of the machine's own figures always differs, and explains nothing.
        listed = [key for key in others if not key.startswith("system/")]
    listed = listed[:MAX_METRICS]
    figures = figures_of(ids, [*first, *listed], objective)

    def metric_rows(own: Sequence[str]) -> list[Row]:
        return [_metric_row(board, key, figures, ids, ids[baseline]) for key in own]

    def text_rows(facts: Facts) -> list[Row]:
        return [_param_row(name, [own.get(pk) for pk in ids], baseline) for name, own in facts.items()]

    params = params_of(ids, keys.params)
    kinds = (
        ("Params", text_rows({key: params[key] for key in sort_params(keys.params)})),
        ("Objective and pinned" if len(first) > 1 else "Objective", metric_rows(first)),
        ("Code", text_rows(code_of(chosen))),
        ("Data", text_rows(data_of(chosen))),
        ("Requirements", text_rows(requirements_of(chosen))),
        ("Other metrics", metric_rows(listed)),
    )
    names = shorten_apart([each.name for each in chosen], NAME_WIDTH)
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
        "is_mixed": len(source.experiments) > 1,
        "more_metrics": len(others) - len(listed),
        "live": live,
        "different": [(kind, [row for row in rows if row.differs or len(ids) == 1]) for kind, rows in kinds],
        "same": [row for _, rows in kinds for row in rows if not row.differs and len(ids) > 1],
        "workspace": workspace,
        "scatter": workspace.card(Scatter()) if len(ids) > 2 and keys.varying else None,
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
        elif standings.place(pk) == 1 and len(values) > 1:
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
