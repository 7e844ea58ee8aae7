"""Places values along an axis, in percent of its length, for the panels that the server draws."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from protocol.floats import as_number
from tracking.views.cells import shorten_apart
from web.numbers import format_number

Scale = Literal["", "linear", "log"]

MAX_LABELS = 8
# Further out, the distance between two values may itself be too large or too small for a float.
MAX_MAGNITUDE, MIN_MAGNITUDE = 1e150, 1e-150


@dataclass(frozen=True, slots=True)
class Axis:
    positions: dict[int, float]
    """By item. One whose value the axis cannot show has none."""
    ticks: list[tuple[float, str]]
    ends: tuple[float, float] | None = None
    """The values at 0 and 100, if they are numbers. On a log axis, their logarithms."""
    is_log: bool = False

    def marks(self, *, upward: bool = False) -> list[tuple[str, str]]:
        """Return the ticks for a template."""
        return [(percent(position, upward=upward), label) for position, label in self.ticks]


def percent(position: float, *, upward: bool = False) -> str:
    return f"{100 - position if upward else position:.2f}"


def param_axis(texts: Mapping[int, str], scale: str = "") -> Axis:
    """Return an axis of numbers if all texts are, or else of the texts."""
    numbers = {pk: number for pk, text in texts.items() if (number := as_number(text)) is not None}
    return number_axis(numbers, scale) if len(numbers) == len(texts) else _text_axis(texts)


def number_axis(
    values: Mapping[int, float], scale: str = "", *, margin: float = 0.06, round_ticks: bool = False
) -> Axis:
    """Return an axis that is `linear` or `log`. Without a scale, it is log if the values span a factor of 30.

    A few values are their own ticks, unless `round_ticks` is set.
    """
    is_log = scale == "log" or (not scale and _spans_decades(values.values()))
    drawable = {pk: v for pk, v in values.items() if abs(v) < MAX_MAGNITUDE and (v > MIN_MAGNITUDE or not is_log)}
    if not drawable:
        return Axis({}, [])
    scaled: Callable[[Any], float] = math.log10 if is_log else float
    low, high = scaled(min(drawable.values())), scaled(max(drawable.values()))
    room = max((high - low) * margin if high > low else abs(low) * 0.1 or 1, abs(low) * 1e-12, MIN_MAGNITUDE)
    low, high = low - room, high + room

    def position(value: float) -> float:
        return (scaled(value) - low) / (high - low) * 100

    distinct = sorted(set(drawable.values()))
    spots = list(map(position, distinct))
    if not round_ticks and len(distinct) <= 5 and all(after - before > 12 for before, after in pairwise(spots)):
        ticks = distinct
    elif is_log and high - low >= 1.5:
        powers = range(math.ceil(low), math.floor(high) + 1)
        ticks = [10.0**power for power in powers[:: math.ceil(len(powers) / MAX_LABELS)]]
    elif is_log and high - low >= 0.7:
        near = (factor * 10.0**power for power in range(math.floor(low), math.ceil(high)) for factor in (1, 2, 5))
        ticks = [tick for tick in near if 0 <= position(tick) <= 100]
    else:
        ticks = [
            each for each in _round_numbers(*((10**low, 10**high) if is_log else (low, high))) if each > 0 or not is_log
        ]
    digits = next((n for n in range(4, 17) if len({format_number(tick, n) for tick in ticks}) == len(ticks)), 17)
    labelled = [(position(tick), format_number(tick, digits)) for tick in ticks]
    return Axis({pk: position(value) for pk, value in drawable.items()}, labelled, (low, high), is_log)


def _spans_decades(values: Collection[float]) -> bool:
    finite = list(filter(math.isfinite, values))
    return bool(finite) and 0 < min(finite) * 30 <= max(finite)


def _text_axis(texts: Mapping[int, str]) -> Axis:
    labels = sorted(set(texts.values()))
    positions = {label: (index + 0.5) * 100 / len(labels) for index, label in enumerate(labels)}
    named = labels[:: math.ceil(len(labels) / MAX_LABELS)]
    ticks = [(positions[label], text) for label, text in zip(named, shorten_apart(named, 14), strict=True)]
    return Axis({pk: positions[text] for pk, text in texts.items()}, ticks)


def _round_numbers(low: float, high: float) -> list[float]:
    if high <= low:
        return [low]
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (unit * factor) <= 6)
    return [step * multiple for multiple in range(math.ceil(low / step), math.floor(high / step) + 1)]
