"""The values that a leaderboard shows, and the keys that are worth a column."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from tracking.leaderboard.best_point import at_best_point
from tracking.leaderboard.metric_names import MAX_READ_NAMES, is_device_metric, sort_by_relevance
from tracking.leaderboard.objectives import Objective
from tracking.leaderboard.standings import Data
from tracking.sql import leaderboard as sql

_SEED = re.compile(r"(?:(?<![a-zA-Z])(?i:seeds?|random_state|seed_everything)|[a-z]Seed)$")

Figures = defaultdict[str, dict[int, tuple[float, int | None]]]
"""By key and candidate, a value and its step. None marks a last value that stands in for one at the best point."""


@dataclass(frozen=True, slots=True)
class Keys:
    metrics: list[str]
    """The most telling first."""
    params: list[str]
    varying: list[str]

    @property
    def main_metrics(self) -> list[str]:
        return [key for key in self.metrics[:MAX_READ_NAMES] if not is_device_metric(key)]

    @property
    def seeds(self) -> list[str]:
        return [key for key in self.params if is_seed(key)]


def is_seed(key: str) -> bool:
    """Return whether the param is named like a random seed."""
    return bool(_SEED.search(key))


def keys_of(ids: Collection[int]) -> Keys:
    """Return the metric and param keys of these candidates, and which params vary among them."""
    params = sorted(sql.param_keys(ids))
    # A param that only some have varies too, unless they are so few that its column would be nearly empty.
    usual = max((count for _, count, differs in params if differs), default=len(ids))
    varying = sort_params([key for key, _, differs in params if differs])
    varying += [key for key, count, differs in params if not differs and usual / 4 <= count < usual]
    return Keys(sort_by_relevance(sql.metric_keys(ids)), [key for key, *_ in params], varying)


def sort_params(keys: Collection[str]) -> list[str]:
    """Sort param keys for columns. In a large config, the knobs that people turn are near the top."""
    return sorted(keys, key=lambda key: (key.count("/") + key.count("."), is_seed(key), key))


def telling_apart(
    ids: Collection[int], shown: Sequence[str], more: Sequence[str], params: Mapping[str, Mapping[int, str]]
) -> list[str]:
    """Return the `shown` params, and as many of `more` as it takes for candidates that differ to look different."""
    keys, looks = list(shown), {pk: tuple(params[key].get(pk) for key in shown) for pk in ids}
    for key in more:
        extended = {pk: (*look, params[key].get(pk)) for pk, look in looks.items()}
        if len(set(extended.values())) > len(set(looks.values())):
            keys.append(key)
            looks = extended
    return keys


def figures_of(ids: Collection[int], keys: Collection[str], objective: Objective | None) -> Figures:
    """Return the metrics' last values. If the objective counts its min or max, all are read at that same point."""
    rows: list[tuple[int, str, float, int | None]] = []
    if objective is None or objective.summary == "last":
        rows += sql.summaries(ids, keys, "last")
    else:
        rows += sql.summaries(ids, [objective.metric], objective.summary) if objective.metric in keys else []
        if others := set(keys) - {objective.metric}:
            rows += at_best_point(ids, others, objective.metric, objective.summary)
    figures: Figures = defaultdict(dict)
    for pk, key, value, step in rows:
        figures[key][pk] = (value, step)
    return figures


def values_of(ids: Collection[int], keys: Sequence[str], objective: Objective | None) -> dict[str, dict[int, float]]:
    """Return what `figures_of` does without the steps, which is much faster for many candidates."""
    if objective is None or objective.summary == "last":
        return {key: sql.values(ids, key, "last") for key in keys}
    values = {key: sql.values(ids, key, objective.summary) if key == objective.metric else {} for key in keys}
    if others := set(keys) - {objective.metric}:
        for pk, key, value, _ in at_best_point(ids, others, objective.metric, objective.summary):
            values[key][pk] = value
    return values


def evaluation_data_of(ids: Collection[int]) -> dict[int, Data]:
    """Return the datasets that each candidate was evaluated on. One that names none is left out."""
    found = defaultdict(set)
    for pk, name, digest in sql.evaluation_data(ids):
        found[pk].add((name, digest))
    return {pk: frozenset(own) for pk, own in found.items()}


def data_behind(key: str, values: Mapping[int, float], evaluated_on: Mapping[int, Data]) -> Mapping[int, Data]:
    """Return the datasets that each value of a metric may be from: its candidate's, or those of them that it names."""
    if not (several := [pk for pk, own in evaluated_on.items() if len(own) > 1 and pk in values]):
        return evaluated_on
    named = defaultdict(set)
    for pk, value, name, digest in sql.points_with_data(several, key):
        if value == values[pk] and (name, digest) in evaluated_on[pk]:
            named[pk].add((name, digest))
    return {**evaluated_on, **{pk: frozenset(own) for pk, own in named.items()}}


def params_of(ids: Collection[int], keys: Collection[str]) -> defaultdict[str, dict[int, str]]:
    """Return the params' values, by key and candidate."""
    params: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for pk, key, value in sql.params(ids, keys):
        params[key][pk] = value
    return params
