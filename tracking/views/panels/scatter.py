"""A param or a metric against a metric. Two metrics also get their Pareto front."""

import math
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import ClassVar

from django import forms

from protocol.floats import as_number
from tracking.analysis.importance import Trial, analyse
from tracking.analysis.pareto import front
from tracking.leaderboard.figures import Keys, params_of, values_of
from tracking.leaderboard.metric_names import is_result
from tracking.views.board import DEFAULT_PARAM_COLUMNS, Board
from tracking.views.panels.axes import Scale, number_axis, param_axis, percent
from tracking.views.panels.base import Data, Empty, Panel, choice, named
from tracking.views.panels.sweeps import SWEEP_CODE, dots, sample_note, sample_of
from tracking.views.source import Source
from web.numbers import format_number

SCALES = [("", "Automatic"), ("linear", "Linear"), ("log", "Log")]


class Scatter(Panel, tag="scatter", frozen=True):
    label: ClassVar[str] = "Scatter plot"
    order: ClassVar[int] = 7
    needs_many: ClassVar[bool] = True

    x: str = "params"
    """`params.<key>` or `metrics.<key>`. Without a key, the panel chooses."""
    y: str = ""
    x_scale: Scale = ""
    y_scale: Scale = ""

    def subject(self) -> str:
        return f"{'Metric' if self.x.startswith('metrics') else 'Param'} against metric"

    def data(self, source: Source, pixels: int) -> Data:
        board = source.sweep()
        ids, keys = sample_of(board)
        family, _, x_key = self.x.partition(".")
        if not keys.metrics or not (keys.params or family == "metrics"):
            raise Empty("It takes candidates with params and metrics.", SWEEP_CODE)
        objective, standings = board.objective, board.ranking.standings
        y_key = self.y.removeprefix("metrics.") or (objective.metric if objective else keys.metrics[0])
        everyone = board.ranking.order if family == "metrics" else ids
        is_objective = objective is not None and y_key == objective.metric
        ys = board.ranking.scores if is_objective else values_of(everyone, [y_key], objective)[y_key]
        marked: list[int] = []
        notes = sample_note(board, ids)
        if family == "metrics":
            x_key = x_key or _other_metric(board, keys, y_key)
            xs = values_of(everyone, [x_key], objective)[x_key]
            marked, words = _front(board, (x_key, xs), (y_key, dict(ys)))
            ids, notes = list(dict.fromkeys([*marked[: len(ids)], *ids])), [words, *notes]
            texts = {pk: format_number(xs[pk], 6) for pk in ids if pk in xs}
            x = number_axis({pk: xs[pk] for pk in texts}, self.x_scale)
        else:
            x_key = x_key or _default_param(ids, keys, ys)
            texts = params_of(ids, [x_key])[x_key]
            x = param_axis(texts, self.x_scale)
            marked = list(takewhile(lambda pk: standings.place(pk) == 1, standings.contenders[:100])) * is_objective
        y = number_axis({pk: ys[pk] for pk in ids if pk in ys}, self.y_scale)
        shown = [pk for pk in ids if pk in x.positions and pk in y.positions]
        if left_out := len(ids) - len(shown):
            notes.append(f"{left_out:,} more have no value that these axes can show.")
        drawn, names = dots(board, shown, x, y, lambda pk: f"{texts[pk][:80]}, {format_number(ys[pk], 6)}", marked)
        on_line = [pk for pk in marked if pk in names] if family == "metrics" else []
        return {
            "x": f"{'metrics' if family == 'metrics' else 'params'}.{x_key}",
            "y": f"metrics.{y_key}",
            "x_label": x_key,
            "y_label": y_key,
            "params": named(
                "params", list(dict.fromkeys([*[x_key] * (family != "metrics"), *keys.varying, *keys.params]))
            ),
            "metrics": named("metrics", list(dict.fromkeys([y_key, *[x_key] * (family == "metrics"), *keys.metrics]))),
            "dots": drawn,
            "line": " ".join(f"{percent(x.positions[pk])},{percent(y.positions[pk], upward=True)}" for pk in on_line),
            "x_ticks": x.marks(),
            "y_ticks": y.marks(upward=True),
            "notes": notes,
            "csv": [
                ["candidate", "name", x_key, y_key, "on_front" if family == "metrics" else "is_best"],
                *(
                    [*names[pk], xs[pk] if family == "metrics" else texts[pk], ys[pk], int(pk in marked)]
                    for pk in names
                ),
            ],
        }

    def form_fields(self, source: Source) -> dict[str, forms.Field]:
        keys = source.board.keys
        metrics = named("metrics", keys.metrics)
        xs = [("params", "The param that tells most"), ("metrics", "A second metric"), *named("params", keys.params)]
        return {
            "x": choice("X axis", [*xs, *((name, f"{label} (metric)") for name, label in metrics)], self.x),
            "x_scale": choice("X scale", SCALES),
            "y": choice("Y axis", [("", "The objective"), *metrics], self.y),
            "y_scale": choice("Y scale", SCALES),
        }


def _front(board: Board, *axes: tuple[str, dict[int, float]]) -> tuple[list[int], str]:
    """Return the Pareto front of those that have a place by both metrics, and a sentence about it."""
    directions, contenders = [], []
    for key, values in axes:
        higher = board.directions.higher_is_better(key)
        standings = board.ranking.standings_by(key, values, higher)
        if higher is None:
            return [], f"There is no front, since nobody has said whether higher or lower is better for {key}."
        if standings.obstacle:
            return [], f"There is no front, since {standings.obstacle}."
        directions.append(higher)
        contenders.append(set(standings.contenders))
    points = {pk: (axes[0][1][pk], axes[1][1][pk]) for pk in set.intersection(*contenders)}
    return front(
        points, (directions[0], directions[1])
    ), "The line joins the Pareto front: no candidate beats those on both."


def _other_metric(board: Board, keys: Keys, taken: str) -> str:
    others = [key for key in keys.main_metrics if key != taken]
    if not others:
        raise Empty("It takes two metrics.", 'mlflow.log_metrics({"val/loss": loss, "latency": seconds})')
    directed = (key for key in others if is_result(key) and board.directions.higher_is_better(key) is not None)
    return next(directed, others[0])


def _default_param(ids: Sequence[int], keys: Keys, scores: Mapping[int, float]) -> str:
    """Return the param that matters most in a small sample, or else the one that takes the most distinct numbers."""
    varied = [key for key in keys.varying if key not in keys.seeds][:DEFAULT_PARAM_COLUMNS] or keys.varying[:1]
    some = ids[:: math.ceil(len(ids) / 100)]
    values = params_of(some, varied)
    scored = [pk for pk in some if math.isfinite(scores.get(pk, math.nan))]
    if tested := [key for key in varied if len({values[key].get(pk) for pk in scored}) > 1]:
        trials = [Trial(tuple(values[key].get(pk) for key in tested), scores[pk]) for pk in scored]
        if mattering := [effect.key for effect in analyse(tested, trials).effects if effect.matters]:
            return mattering[0]
    return max(varied, key=lambda key: len(set(map(as_number, values[key].values())) - {None}), default=keys.params[0])
