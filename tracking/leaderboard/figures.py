"""The values that a leaderboard shows, and the keys that are worth a column."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tracking.leaderboard.metric_names import is_device_metric, sort_by_relevance
from tracking.leaderboard.objectives import Objective
from tracking.sql import leaderboard as sql

_SEED = re.compile(r"(?:(?<![a-zA-Z])(?i:seeds?|random_state|seed_everything)|[a-z]Seed)$")

Figures = defaultdict[str, dict[int, tuple[float, int]]]
"""By key and candidate, a value and its step."""


@dataclass(frozen=True, slots=True)
class Keys:
    metrics: list[str]
    """The most telling first."""
    params: list[str]
    varying: list[str]

    @property
    def main_metrics(self) -> list[str]:
        return [key for key in self.metrics if not is_device_metric(key)]

    @property
    def seeds(self) -> list[str]:
        return [key for key in self.params if _SEED.search(key)]


def keys_of(ids: Collection[int]) -> Keys:
    """Return the metric and param keys of these candidates, and which params vary among them."""
    params = sorted(sql.param_keys(ids))
    # A param that only some have varies too, unless they are so few that its column would be nearly empty.
    usual = max((count for _, count, differs in params if differs), default=len(ids))
    # In a large config, the knobs that people turn are near the top.
    varying = sorted((key for key, _, differs in params if differs), key=_column_order)
    varying += [key for key, count, differs in params if not differs and usual / 4 <= count < usual]
    return Keys(sort_by_relevance(sql.metric_keys(ids)), [key for key, *_ in params], varying)


def _column_order(key: str) -> tuple[int, bool]:
    return key.count("/") + key.count("."), bool(_SEED.search(key))


def figures_of(ids: Collection[int], keys: Collection[str], objective: Objective | None) -> Figures:
    """Return the metrics' last values. If the objective counts its min or max, all are read at that same step."""
    if objective is None or objective.summary == "last":
        rows = sql.summaries(ids, keys, "last")
    else:
        rows = sql.summaries(ids, [objective.metric], objective.summary) if objective.metric in keys else []
        if others := set(keys) - {objective.metric}:
            rows += sql.at_best_step(ids, others, objective.metric, objective.summary)
    figures: Figures = defaultdict(dict)
    for pk, key, value, step in rows:
        figures[key][pk] = (value, step)
    return figures


def values_of(ids: Collection[int], keys: Sequence[str], objective: Objective | None) -> dict[str, dict[int, float]]:
    """Return what `figures_of` does without the steps, which is much faster for many candidates."""
    return sql.values(ids, keys, *((objective.metric, objective.summary) if objective else ("", "last")))


def params_of(ids: Collection[int], keys: Collection[str]) -> defaultdict[str, dict[int, str]]:
    """Return the params' values, by key and candidate."""
    params: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for pk, key, value in sql.params(ids, keys):
        params[key][pk] = value
    return params
