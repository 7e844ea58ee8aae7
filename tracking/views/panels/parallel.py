"""Parallel coordinates: an axis for each param and for the score, and a line for each candidate.

The script lets people brush an axis. Each brush is in the address, where it filters the table and the other panels.
"""

from typing import Annotated, ClassVar

import msgspec
from django import forms
from msgspec import Meta

from tracking.leaderboard.brushes import parse_brushes
from tracking.leaderboard.figures import params_of, values_of
from tracking.views.board import as_field
from tracking.views.panels.axes import Axis, number_axis, param_axis, percent
from tracking.views.panels.base import Data, Empty, Panel, named
from tracking.views.panels.sweeps import SWEEP_CODE, names_of, sample_note, sample_of, scored_objective, tuned_params
from tracking.views.source import Source
from web.numbers import format_number

DEFAULT_PARAMS, MAX_AXES, SHADES = 7, 16, 5


class Parallel(Panel, tag="parallel", frozen=True):
    label: ClassVar[str] = "Parallel coordinates"
    order: ClassVar[int] = 4
    has_script: ClassVar[bool] = True
    is_wide: ClassVar[bool] = True
    needs_many: ClassVar[bool] = True

    axes: Annotated[tuple[str, ...], Meta(max_length=MAX_AXES)] = ()
    """Columns' names. Without any, the params that vary. The objective is always the last."""

    def data(self, source: Source, pixels: int) -> Data:
        board = source.sweep(brushed=False)
        objective, standings = scored_objective(board), board.ranking.standings
        ids, keys = sample_of(board)
        chosen = self.axes or [f"params.{key}" for key in tuned_params(keys)[:DEFAULT_PARAMS]]
        names = [*(name for name in chosen if name != f"metrics.{objective.metric}"), f"metrics.{objective.metric}"]
        fields = [field for name in dict.fromkeys(names) if (field := as_field(name)) and field.family]
        if len(fields) < 2:
            raise Empty("No param varies.", SWEEP_CODE)
        texts = params_of(ids, [field.key for field in fields if field.family == "params"])
        numbers = values_of(ids, [field.key for field in fields if field.family == "metrics"], objective)
        columns = [texts[field.key] if field.family == "params" else numbers[field.key] for field in fields]
        axes = [param_axis(texts[f.key]) if f.family == "params" else number_axis(numbers[f.key]) for f in fields]
        brushes = {brush.name: brush for brush in parse_brushes(source.view.brush)}
        inside = set(ids)
        for brush in brushes.values():
            inside &= brush.among(ids, objective)
        places = {pk: at for at, pk in enumerate(pk for pk in standings.contenders if pk in axes[-1].positions)}
        lefts = [100 * at / (len(axes) - 1) for at in range(len(axes))]
        labels = names_of(ids)
        return {
            "axes": [
                {
                    "name": (name := f"{field.family}.{field.key}"),
                    "label": field.key,
                    "left": percent(left),
                    "ticks": axis.marks(upward=True),
                    "scale": _scale(axis, texts[field.key]),
                    "brush": brushes[name].spec if name in brushes else "",
                }
                for field, axis, left in zip(fields, axes, lefts, strict=True)
            ],
            "lines": [
                {
                    "iid": iid,
                    "label": f"{name[:80]}: {format_number(standings.values.get(pk), 6)}",
                    "path": _path([(left, axis.positions.get(pk)) for left, axis in zip(lefts, axes, strict=True)]),
                    "shade": "out"
                    if pk not in inside
                    else "none"
                    if standings.obstacle or pk not in places
                    else SHADES * places[pk] // len(places),
                }
                for pk, (iid, name) in sorted(labels.items(), key=lambda each: each[0] not in inside)[::-1]
            ],
            "is_ranked": not standings.obstacle,
            "notes": sample_note(board, ids),
            "csv": [
                ["candidate", "name", *(f"{field.family}.{field.key}" for field in fields)],
                *([*labels[pk], *(column.get(pk) for column in columns)] for pk in labels if pk in inside),
            ],
        }

    def form_fields(self, source: Source) -> dict[str, forms.Field]:
        keys = source.board.keys
        metrics = [(name, f"{label} (metric)") for name, label in named("metrics", keys.metrics[:30])]
        choices = {name: name for name in self.axes} | dict([*named("params", keys.varying), *metrics])
        field = forms.MultipleChoiceField(
            choices=choices.items(),
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="Without any, the params that vary.",
        )
        return {"axes": field}


def _scale(axis: Axis, texts: dict[int, str]) -> str:
    """Return, as JSON, what the script needs to turn places on the axis into values."""
    if axis.ends:
        return msgspec.json.encode({"ends": axis.ends, "log": axis.is_log}).decode()
    return msgspec.json.encode({"texts": sorted({(axis.positions[pk], texts[pk]) for pk in axis.positions})}).decode()


def _path(points: list[tuple[float, float | None]]) -> str:
    """Return an SVG path through the points. A value that is missing, or cannot be drawn, lies below its axis."""
    return "M" + "L".join(f"{left:.1f} {106 if place is None else 100 - place:.1f}" for left, place in points)
