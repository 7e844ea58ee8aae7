"""What a leaderboard says above its table: who won, with what and by how much, or why nobody did."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from protocol.filters import quote_value
from tracking.analysis.lead import lead_of
from tracking.leaderboard.figures import is_seed, params_of
from tracking.leaderboard.groups import Group
from tracking.leaderboard.verdicts import Outcome, Reason, judge
from tracking.models import Candidate, Experiment
from tracking.silence import find_silent
from tracking.views.board import Board
from tracking.views.cells import shorten_apart
from tracking.views.filter_box import is_comparison
from web.numbers import format_column, format_count, format_number

MAX_DATASETS = 8


@dataclass(slots=True)
class Winner:
    score: str
    lead: str
    is_tie: bool
    candidate: Candidate | None = None
    group: Group | None = None
    params: Sequence[tuple[str, str, str]] = ()
    """Each a key, its value, and that value cut to fit."""
    deviation: str = ""
    interval: Sequence[str] = ()
    """The ends of the lead's confidence interval, if both groups have repeats."""
    is_clear: bool = False
    """The interval lies above zero."""
    has_seeds: bool = False
    """The rows are candidates, and some differ in a seed."""
    provisional: str = ""
    """Why the verdict may still change."""
    finished: Candidate | None = None
    """The best of the finished candidates, if the winner is not one."""
    finished_score: str = ""


@dataclass(slots=True)
class NoWinner:
    has_values: bool
    needs_direction: bool = False
    keeper: Experiment | None = None
    """The experiment that would keep a chosen direction."""
    datasets: Sequence[tuple[str, str, int, str]] = ()
    """If the data is unlike: each dataset's name, digest and number of candidates, and the filter that finds them."""
    choices = (("maximize", "Higher is better"), ("minimize", "Lower is better"))


def winner_of(board: Board) -> Winner | NoWinner:
    """Return the board's winner, a candidate or a group, or why it has none."""
    standings, has_values = board.standings, bool(board.ranking.scores)
    if standings.obstacle == Reason.NO_DIRECTION:
        keeper = board.goals.experiment
        return NoWinner(has_values, needs_direction=has_values, keeper=None if keeper.deleted_at else keeper)
    if standings.obstacle == Reason.UNLIKE_DATA:
        return NoWinner(has_values, datasets=_datasets(board))
    if not (top := standings.contenders[:2]):
        return NoWinner(has_values)
    values = [standings.values[each] for each in top]
    verdict = judge(standings.score(top[0]), standings.score(top[-1]), standings.higher_is_better)
    lead = format_number(abs(values[0] - values[-1]), 2) if verdict.outcome == Outcome.BETTER else ""
    winner = Winner(format_column(values)[0], lead, is_tie=len(top) > 1 and verdict.outcome == Outcome.TIE)
    if board.groups:
        _describe_group(winner, board, top)
    else:
        _describe_candidate(winner, board, top)
    if verdict.is_provisional and not winner.provisional:
        winner.provisional = "The next one has not finished."
    return winner


def _describe_candidate(winner: Winner, board: Board, top: Sequence[int]) -> None:
    standings, keys = board.ranking.standings, board.main_params
    own = params_of(top, keys)
    winner.params = _params([{key: own[key][pk] for key in keys if pk in own[key]} for pk in top])
    winner.candidate = Candidate.objects.filter(pk=top[0]).first()
    winner.has_seeds = not board.opened_group and any(map(is_seed, board.keys.varying))
    if winner.candidate and standings.is_provisional(top[0]):
        is_silent = find_silent([winner.candidate])
        winner.provisional = "It never finished, and has gone silent." if is_silent else "It has not finished."
        if finished := next((pk for pk in standings.contenders if not standings.is_provisional(pk)), None):
            winner.finished = Candidate.objects.filter(pk=finished).first()
            winner.finished_score = format_column([standings.values[finished], standings.values[top[0]]])[0]


def _describe_group(winner: Winner, board: Board, top: Sequence[Group]) -> None:
    best = winner.group = top[0]
    spreads = [spread for group in top if (spread := group.spread(board.ranking.scores))]
    winner.candidate = Candidate.objects.filter(pk=best.parent).first() if best.parent else None
    winner.params = _params(board.shared_params(top))
    winner.deviation = "" if spreads[0].deviation is None else format_number(spreads[0].deviation, 2)
    if winner.lead and (lead := lead_of(*spreads)):
        winner.interval, winner.is_clear = [format_number(end, 2) for end in (lead.low, lead.high)], lead.is_clear
    if best.unfinished:
        winner.provisional = f"Its mean leaves out {format_count(best.unfinished, 'unfinished member')}."


def _params(top: Sequence[Mapping[str, str]]) -> list[tuple[str, str, str]]:
    """Return the first one's params, cut so that they can be told from the next one's."""
    return [(key, value, shorten_apart([value, top[-1].get(key, value)])[0]) for key, value in top[0].items()]


def _datasets(board: Board) -> list[tuple[str, str, int, str]]:
    standings = board.ranking.standings
    uses = Counter(dataset for pk in standings.contenders for dataset in sorted(standings.data.get(pk, ())))
    within = f"({board.filter}) AND " if is_comparison(board.filter) else ""
    return [
        (
            name,
            digest,
            count,
            f"{within}datasets.digest = {quote_value(digest)} AND datasets.name = {quote_value(name)}",
        )
        for (name, digest), count in uses.most_common(MAX_DATASETS)
    ]
