"""The best score so far, over the time at which the candidates ended."""

from typing import ClassVar

from protocol.errors import InvalidParameter
from tracking.leaderboard.verdicts import Outcome, judge
from tracking.models import Status
from tracking.views.panels.axes import number_axis, percent
from tracking.views.panels.base import Data, Empty, Panel
from tracking.views.panels.sweeps import SWEEP_CODE, dots, scored_objective
from tracking.views.source import Source, evenly
from web.numbers import format_number

_UNITS = ((86_400_000, "days"), (3_600_000, "hours"), (60_000, "minutes"), (1000, "seconds"))


class Progress(Panel, tag="progress", frozen=True):
    label: ClassVar[str] = "The best so far"
    order: ClassVar[int] = 6
    needs_many: ClassVar[bool] = True

    def data(self, source: Source, pixels: int) -> Data:
        board = source.sweep()
        objective, standings = scored_objective(board), board.ranking.standings
        if standings.obstacle:
            raise InvalidParameter(f"Nothing is the best, since {standings.obstacle}.")
        contenders = set(standings.contenders).difference(board.ranking.parents.values())
        times = board.matching.filter(status=Status.FINISHED).order_by().values_list("pk", "start_time", "end_time")
        spans = {pk: (start, start if end is None else end) for pk, start, end in times if pk in contenders}
        if not spans:
            raise Empty("No candidate has finished with a score yet.", SWEEP_CODE)
        scores, order = standings.values, sorted(spans, key=lambda pk: (spans[pk][1], pk))
        records, sign = order[:1], 1 if objective.maximize else -1
        for pk in order:
            if sign * scores[pk] > sign * scores[best := records[-1]]:
                is_better = (
                    judge(standings.score(pk), standings.score(best), objective.maximize).outcome == Outcome.BETTER
                )
                records += [pk] * is_better
        began = min(start for start, _ in spans.values())
        unit, words = next((each for each in _UNITS if spans[order[-1]][1] - began >= 3 * each[0]), _UNITS[-1])
        ids = list(dict.fromkeys([*evenly(records), *evenly(order)]))
        x = number_axis({pk: (spans[pk][1] - began) / unit for pk in ids}, "linear", round_ticks=True)
        y = number_axis({pk: scores[pk] for pk in ids})
        shown = [pk for pk in ids if pk in y.positions]
        drawn, names = dots(board, shown, x, y, lambda pk: format_number(scores[pk], 6), records)
        steps = [pk for pk in records if pk in names]
        corners = [
            (x.positions[end], y.positions[pk])
            for pk, after in zip(steps, [*steps[1:], order[-1]], strict=False)
            for end in (pk, after)
        ]
        since = len(order) - 1 - order.index(records[-1])
        return {
            "x_label": f"{words} since the first start",
            "y_label": objective.metric,
            "dots": drawn,
            "line": " ".join(f"{percent(left)},{percent(height, upward=True)}" for left, height in corners),
            "x_ticks": x.marks(),
            "y_ticks": y.marks(upward=True),
            "notes": [f"{since:,} of {len(order):,} candidates finished after the best."],
            "csv": [
                ["candidate", "name", "end_time", objective.metric, "was_best"],
                *([*names[pk], spans[pk][1], scores[pk], int(pk in steps)] for pk in order if pk in names),
            ],
        }
