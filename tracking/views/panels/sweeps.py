"""What the panels that analyse a sweep share."""

from collections.abc import Callable, Collection, Sequence

from tracking.leaderboard.figures import Keys, keys_of
from tracking.leaderboard.objectives import Objective
from tracking.leaderboard.repeats import tells_repeats_apart
from tracking.models import Candidate, Status
from tracking.views.board import Board
from tracking.views.cells import colour_of
from tracking.views.panels.axes import Axis, percent
from tracking.views.panels.base import Data, Empty
from tracking.views.source import evenly

SWEEP_CODE = 'mlflow.log_params({"lr": lr, "width": width})\nmlflow.log_metric("val/loss", loss)'
MAX_KEYED = 300


def sample_of(board: Board) -> tuple[list[int], Keys]:
    """Return the candidates to draw, taken evenly from the best to the worst, and their keys. Parents are no trials."""
    ranking = board.ranking
    parents = set(ranking.parents.values())
    ids = evenly([pk for pk in ranking.order if pk not in parents])
    return ids, keys_of(evenly(ids, MAX_KEYED))


def sample_note(board: Board, ids: Collection[int]) -> list[str]:
    parents = board.ranking.parents
    total = len(set(board.ranking.order).difference(parents.values()))
    return [f"From {len(ids):,} of {total:,} candidates, taken evenly from the best to the worst."] * (len(ids) < total)


def tuned_params(keys: Keys) -> list[str]:
    """Return the params that vary, without those that only tell repeats apart."""
    return [key for key in keys.varying if not tells_repeats_apart(key)]


def scored_objective(board: Board) -> Objective:
    if board.objective is None or not board.ranking.scores:
        raise Empty("It takes candidates with params and a score.", SWEEP_CODE)
    return board.objective


def names_of(ids: Collection[int]) -> dict[int, tuple[int, str]]:
    """Return each candidate's iid and name, in the order given."""
    found = {pk: (iid, name) for pk, iid, name in Candidate.objects.filter(pk__in=ids).values_list("pk", "iid", "name")}
    return {pk: found[pk] for pk in ids if pk in found}


def dots(
    board: Board, ids: Sequence[int], x: Axis, y: Axis, describe: Callable[[int], str], marked: Collection[int]
) -> tuple[list[Data], dict[int, tuple[int, str]]]:
    """Return the dots for tracking/panels/plot.html, the marked ones on top, and `names_of` them."""
    names, statuses, marked = names_of(ids), board.ranking.standings.statuses, set(marked)
    drawn = [
        {
            "iid": iid,
            "x": percent(x.positions[pk]),
            "y": percent(y.positions[pk], upward=True),
            "colour": colour_of(iid),
            "label": f"{name[:80]}: {describe(pk)}"
            + ("" if statuses[pk] == Status.FINISHED else f" ({statuses[pk].lower()})"),
            "is_marked": pk in marked,
        }
        for pk, (iid, name) in names.items()
    ]
    return sorted(drawn, key=lambda dot: bool(dot["is_marked"])), names
