"""A leaderboard as CSV, streamed, with every param and metric."""

from collections.abc import Iterator, Sequence

from django.http import HttpRequest, StreamingHttpResponse

from database.statements import batches
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import InvalidParameter
from tracking import selectors
from tracking.leaderboard.figures import figures_of, keys_of, params_of, values_of
from tracking.leaderboard.verdicts import UNFINISHED_STATUSES
from tracking.models import Candidate
from tracking.views.board import Board, children_board
from tracking.workspace.view import View
from web.csv_files import csv_response
from web.numbers import as_datetime
from web.pages import project_page

_READ = ["pk", "iid", "eid", "name", "parent__eid", "status", "start_time", "end_time"]
_FIXED = ["iid", "run_id", "name", "parent_run_id", "status", "start_time", "end_time", "place", "objective_step"]


@project_page(Feature.TRACKING)
def export(request: HttpRequest, actor: Actor, number: int) -> StreamingHttpResponse:
    view = View.parse(request.GET)
    if parent := request.GET.get("children_of"):
        board = children_board(view, selectors.get_candidate_by_iid(actor.project, parent))
    else:
        board = Board(view, selectors.get_experiment(actor.project, number))
    return csv_response(board_rows(board), board.experiment.name)


def board_rows(board: Board) -> Iterator[Sequence[object]]:
    if board.problem:
        raise InvalidParameter(board.problem)
    return _group_rows(board) if board.groups else _candidate_rows(board)


def _candidate_rows(board: Board) -> Iterator[Sequence[object]]:
    """Yield a row for each candidate, in the order of the page. A tree's rows end with their depth."""
    ranking, objective = board.ranking, board.objective
    keys = keys_of(ranking.order)
    headings = [*_FIXED, *(f"metrics.{key}" for key in keys.metrics), *(f"params.{key}" for key in keys.params)]
    yield [*headings, "depth"] if board.depths else headings
    places = ranking.standings.places()
    for ids in batches(board.row_order):
        rows = Candidate.objects.filter(pk__in=ids).values_list(*_READ, named=True)
        found = {each.pk: each for each in rows}
        figures, params = figures_of(ids, keys.metrics, objective), params_of(ids, keys.params)
        scores = figures[objective.metric] if objective else {}
        yield from (
            [
                each.iid,
                each.eid,
                each.name,
                each.parent__eid,
                each.status,
                _iso_time(each.start_time),
                None if each.status in UNFINISHED_STATUSES else _iso_time(each.end_time),
                places.get(pk),
                scores[pk][1] if pk in scores else None,
                *(figures[key][pk][0] if pk in figures[key] else None for key in keys.metrics),
                *(params[key].get(pk, "") for key in keys.params),
                *([board.depths[pk]] if board.depths else []),
            ]
            for pk in ids
            if (each := found.get(pk))
        )


def _group_rows(board: Board) -> Iterator[Sequence[object]]:
    """Yield a row for each group, in the order of the page, with each metric's mean, deviation and count."""
    metrics = keys_of(board.ranking.order).metrics
    if board.layout == "seeds":
        keys = list(board.configuration_params([], keys_of([group.first for group in board.groups]).params))
    else:
        keys = board.group_keys
    has_parent = board.layout == "parent"
    headings = [
        *("place", "count", "unfinished", "failures"),
        *(("parent_run_id", "parent_name") if has_parent else ()),
        *(key if board.layout == "group" else f"params.{key}" for key in keys),
        *(f"metrics.{key}.{figure}" for key in metrics for figure in ("mean", "deviation", "count")),
    ]
    yield headings
    for some in batches(board.groups):
        parents = Candidate.objects.only("eid", "name").in_bulk([group.parent for group in some if group.parent])
        params = board.configuration_params(some, keys)
        values = values_of([pk for group in some for pk in group.successful], metrics, board.objective)
        yield from (
            [
                *(board.group_standings.place(group), len(group.members), group.unfinished, group.failures),
                *(_parent_cells(parents.get(group.parent)) if has_parent else ()),
                *(params[key].get(group.first, "") for key in keys),
                *(figure for key in metrics for figure in group.spread(values[key]) or (None, None, 0)),
            ]
            for group in some
        )


def _parent_cells(parent: Candidate | None) -> tuple[str, str]:
    return (parent.eid, parent.name) if parent else ("", "")


def _iso_time(milliseconds: int | None) -> str | int | None:
    moment = as_datetime(milliseconds)
    return moment.isoformat(timespec="milliseconds") if moment else milliseconds
