"""A param against a metric. The server places the dots, so that each is a link and none needs a script."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from projects.models import Project
from tracking.leaderboard.figures import Keys, params_of, values_of
from tracking.leaderboard.ranking import Ranking
from tracking.models import Candidate, Status
from tracking.models.base import as_number
from tracking.views.board import DEFAULT_PARAM_COLUMNS
from tracking.views.cells import shorten_apart
from web.numbers import format_number

MAX_LABELS = 8
# Further out, the distance between two values may itself be too large or too small for a float.
MAX_MAGNITUDE, MIN_MAGNITUDE = 1e150, 1e-150


@dataclass(frozen=True, slots=True)
class Axis:
    positions: dict[int, float]
    """By candidate, in percent of the axis."""
    ticks: list[tuple[float, str]]


def scatter_context(
    request: HttpRequest, project: Project, ids: Sequence[int], keys: Keys, ranking: Ranking
) -> dict[str, Any]:
    """Return the context of tracking/parts/scatter.html."""
    if not keys.params or not keys.metrics:
        return {}
    objective = ranking.objective
    param = request.GET.get("param") or _default_param(ids, keys)
    metric = request.GET.get("metric") or (objective.metric if objective else keys.metrics[0])
    texts, values = params_of(ids, [param])[param], values_of(ids, [metric], objective)[metric]
    numbers = {pk: number for pk, text in texts.items() if (number := as_number(text)) is not None}
    is_numeric = len(numbers) == len(texts)
    log_x, log_y = "log_param" in request.GET, "log_metric" in request.GET
    if "param" not in request.GET and numbers:
        log_x = 0 < min(numbers.values()) * 30 <= max(numbers.values())

    x = _number_axis(numbers, log_x) if is_numeric else _text_axis(texts)
    y = _number_axis(values, log_y)
    shown = [pk for pk in ids if pk in x.positions and pk in y.positions]
    is_objective = objective is not None and metric == objective.metric
    standings = ranking.standings
    best = set(takewhile(lambda pk: standings.place(pk) == 1, standings.contenders)) if is_objective else set()
    names = Candidate.objects.filter(pk__in=shown).values_list("pk", "iid", "name")
    dots = [
        {
            "iid": iid,
            "x": f"{x.positions[pk]:.2f}",
            "y": f"{100 - y.positions[pk]:.2f}",
            "label": f"{name[:80]}: {texts[pk][:80]}, {format_number(values[pk], 6)}{_remark(standings.statuses[pk])}",
            "is_best": pk in best,
        }
        for pk, iid, name in names.order_by("pk")
    ]
    return {
        "scatter": {
            "keys": keys,
            "candidate_count": len(ids),
            # Reversing each dot's address would take longer than the rest of the page.
            "address": reverse("tracking:candidate", args=[project.path, 0]).removesuffix("0"),
            "param": param,
            "metric": metric,
            "log_x": log_x,
            "log_y": log_y,
            "dots": sorted(dots, key=lambda dot: bool(dot["is_best"])),
            "left_out": len(ids) - len(shown),
            "x_ticks": [(f"{position:.2f}", label) for position, label in x.ticks],
            "y_ticks": [(f"{100 - position:.2f}", label) for position, label in y.ticks],
        }
    }


def _remark(status: str) -> str:
    return "" if status == Status.FINISHED else f" ({status.lower()})"


def _default_param(ids: Sequence[int], keys: Keys) -> str:
    """Return the varying param that takes the most distinct numbers."""
    varied = [key for key in keys.varying if key not in keys.seeds][:DEFAULT_PARAM_COLUMNS] or keys.varying[:1]
    values = params_of(ids[:50], varied)
    return max(varied, key=lambda key: len(set(map(as_number, values[key].values())) - {None}), default=keys.params[0])


def _text_axis(texts: dict[int, str]) -> Axis:
    labels = sorted(set(texts.values()))
    positions = {label: (index + 0.5) * 100 / len(labels) for index, label in enumerate(labels)}
    named = labels[:: math.ceil(len(labels) / MAX_LABELS)]
    ticks = [(positions[label], text) for label, text in zip(named, shorten_apart(named, 14), strict=True)]
    return Axis({pk: positions[text] for pk, text in texts.items()}, ticks)


def _number_axis(values: dict[int, float], log: bool) -> Axis:
    drawable = {
        pk: value for pk, value in values.items() if abs(value) < MAX_MAGNITUDE and (value > MIN_MAGNITUDE or not log)
    }
    if not drawable:
        return Axis({}, [])
    scale = math.log10 if log else float
    low, high = scale(min(drawable.values())), scale(max(drawable.values()))
    margin = max((high - low) * 0.06 or abs(low) * 0.1 or 1, abs(low) * 1e-12, MIN_MAGNITUDE)
    low, high = low - margin, high + margin

    def position(value: float) -> float:
        return (scale(value) - low) / (high - low) * 100

    if log and high - low >= 1:
        powers = range(math.ceil(low), math.floor(high) + 1)
        ticks = [10.0**power for power in powers[:: math.ceil(len(powers) / MAX_LABELS)]]
    else:
        ticks = [tick for tick in _round_numbers(*((10**low, 10**high) if log else (low, high))) if tick > 0 or not log]
    digits = next((n for n in range(4, 17) if len({format_number(tick, n) for tick in ticks}) == len(ticks)), 17)
    labelled = [(position(tick), format_number(tick, digits)) for tick in ticks]
    return Axis({pk: position(value) for pk, value in drawable.items()}, labelled)


def _round_numbers(low: float, high: float) -> list[float]:
    if high <= low:
        return [low]
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (unit * factor) <= 6)
    return [step * multiple for multiple in range(math.ceil(low / step), math.floor(high / step) + 1)]
