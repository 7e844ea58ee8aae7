"""Which params mattered, by `tracking.analysis.importance`."""

import math
from typing import ClassVar

from protocol.errors import InvalidParameter
from tracking.analysis.importance import Effect, Trial, analyse
from tracking.leaderboard.figures import params_of
from tracking.leaderboard.verdicts import Reason
from tracking.models import Status
from tracking.views.panels.base import Data, Empty, Panel
from tracking.views.panels.sweeps import SWEEP_CODE, sample_note, sample_of, scored_objective, tuned_params
from tracking.views.source import Source
from web.numbers import format_count

MAX_PARAMS = 16


class Importance(Panel, tag="importance", frozen=True):
    label: ClassVar[str] = "Which params mattered"
    order: ClassVar[int] = 5
    needs_many: ClassVar[bool] = True

    def data(self, source: Source, pixels: int) -> Data:
        board = source.sweep()
        objective, standings = scored_objective(board), board.ranking.standings
        if standings.obstacle == Reason.UNLIKE_DATA:
            raise InvalidParameter(f"The candidates cannot be compared, since {standings.obstacle}.")
        sample, keys = sample_of(board)
        scores, is_directed = standings.values, objective.maximize is not None
        # A run that diverged says much about its params. Without a direction, it has no end of the scale to go to.
        ids = [pk for pk in sample if pk in scores and standings.statuses[pk] == Status.FINISHED]
        ids = [pk for pk in ids if is_directed or math.isfinite(scores[pk])]
        tuned = tuned_params(keys)
        params = params_of(ids, tuned[: 4 * MAX_PARAMS])
        varying = [key for key in tuned if len({params[key].get(pk) for pk in ids}) > 1]
        if not (chosen := varying[:MAX_PARAMS]):
            raise Empty("No param varies among the candidates that finished with a score.", SWEEP_CODE)
        sign = -1 if objective.maximize else 1
        trials = [
            Trial(
                tuple(params[key].get(pk) for key in chosen),
                sign * scores[pk] if math.isfinite(scores[pk]) else math.inf,
            )
            for pk in ids
        ]
        found = analyse(chosen, trials)
        noun = "configuration" if found.by_configuration else "run"
        notes = sample_note(board, sample)
        if left_out := len(sample) - len(ids):
            notes.append(f"{format_count(left_out, 'candidate')} left out: not finished, or without a score.")
        if len(varying) > MAX_PARAMS:
            notes.append(f"Only the first {MAX_PARAMS} params that vary are tested.")
        return {
            "metric": objective.metric,
            "size": format_count(found.size, noun),
            "needed": found.needed and format_count(max(found.needed, found.size + 1), noun),
            "effects": [
                {
                    "key": effect.key,
                    "share": None if effect.share is None else round(100 * effect.share),
                    "matters": effect.matters,
                    "verdict": _verdict(effect),
                    "best": effect.best[:60] if effect.matters and is_directed else "",
                }
                for effect in found.effects
            ],
            "unexplained": round(100 * found.unexplained),
            "notes": notes,
            "csv": [
                ["param", "share", "p", "verdict", "best"],
                *(
                    [e.key, e.share, e.p, _verdict(e), e.best if e.matters and is_directed else ""]
                    for e in found.effects
                ),
            ],
        }


def _verdict(effect: Effect) -> str:
    if effect.share is None:
        return "changes only with others"
    return "matters" if effect.matters else "no clear effect"
