"""The Charts tab, and what other pages need to draw curves."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Feature
from tracking.leaderboard.metric_names import sort_by_relevance
from tracking.leaderboard.objectives import Objective
from tracking.models import Candidate, Status
from tracking.sql import leaderboard as sql
from tracking.views.board import MIN_RANKED, Board
from tracking.views.cells import shorten_apart
from tracking.views.curves import MAX_CURVES
from tracking.views.experiments import experiment_context
from tracking.views.scatter import scatter_context
from web.pages import project_page

LINE_COUNTS = (5, 10, 20, 50)
MAX_DOTS = MIN_RANKED
LABEL_WIDTH = 50
# With ten colours, these tell fifty lines apart.
DASHES = ("", "6 3", "2 2", "9 3 2 3", "12 5")


@dataclass(frozen=True, slots=True)
class Line:
    """One candidate, or a group that is drawn as its mean within a band."""

    label: str
    members: Sequence[Candidate]
    position: int

    @property
    def colour(self) -> int:
        return self.position % 10

    @property
    def dash(self) -> str:
        return DASHES[self.position // 10]


def charts_context(lines: Sequence[Line], objective: Objective | None, only: set[str] | None = None) -> dict[str, Any]:
    """Return the context of tracking/parts/charts.html, with a chart for every metric or for those in `only`."""
    members = [each for line in lines for each in line.members]
    keys = sort_by_relevance(sql.metric_keys([each.pk for each in members]))
    sections = [(name, [key for key in own if only is None or key in only]) for name, own in _sections(keys, objective)]
    return {
        "lines": lines,
        "chart_count": len(keys),
        "sections": [(name, own) for name, own in sections if own],
        "is_live": any(each.status == Status.RUNNING for each in members),
    }


def lines_of(candidates: Iterable[Candidate]) -> list[Line]:
    listed = list(candidates)
    names = shorten_apart([each.name or "Unnamed" for each in listed], LABEL_WIDTH)
    return [Line(name, [each], position) for position, (each, name) in enumerate(zip(listed, names, strict=True))]


@project_page(Feature.TRACKING)
def experiment_charts(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    context = experiment_context(request, actor, number)
    board: Board = context["board"]
    count = parse_id(request.GET.get("lines")) if parse_id(request.GET.get("lines")) in LINE_COUNTS else 10
    if board.groups:
        lines = _group_lines(board, count)
    else:
        found = Candidate.objects.in_bulk(board.ranking.order[:count])
        lines = lines_of(found[pk] for pk in board.ranking.order[:count] if pk in found)
    context |= charts_context(lines, board.objective)
    context |= scatter_context(request, actor.project, board.ranking.order[:MAX_DOTS], board.keys, board.ranking)
    context |= {"count": count, "line_counts": LINE_COUNTS, "available": len(board.groups) or board.row_count}
    context["are_best"] = not board.sort and not board.standings.obstacle and len(board.standings.contenders) >= count
    return render(request, "tracking/experiment_charts.html", context)


def _group_lines(board: Board, count: int) -> list[Line]:
    groups = [group for group in board.groups[:count] if group.successful]
    max_members = MAX_CURVES // max(len(groups), 1)
    found = Candidate.objects.in_bulk(
        [pk for group in groups for pk in (*group.successful[:max_members], group.parent) if pk]
    )
    lines = []
    labels = [
        found[group.parent].name if group.parent else ", ".join(map("=".join, params.items())) or "Others"
        for group, params in zip(groups, board.shared_params(groups), strict=True)
    ]
    for position, (group, label) in enumerate(zip(groups, shorten_apart(labels, LABEL_WIDTH), strict=True)):
        size = (
            f"{max_members} of {len(group.successful):,}"
            if len(group.successful) > max_members
            else len(group.successful)
        )
        lines.append(Line(f"{label} ({size})", [found[pk] for pk in group.successful[:max_members]], position))
    return lines


def _sections(keys: Sequence[str], objective: Objective | None) -> list[tuple[str, list[str]]]:
    """Group the keys by their prefix, the objective's first."""
    sections = defaultdict(list)
    for key in sorted(keys, key=lambda key: not objective or key != objective.metric):
        sections[key.partition("/")[0] if "/" in key else ""].append(key)
    # A hundred figures per class or layer must not bury the rest.
    first, *others = [*sections.items()] or [("", [])]
    return [first, *sorted(others, key=lambda section: len(section[1]) > 12)] if keys else []
