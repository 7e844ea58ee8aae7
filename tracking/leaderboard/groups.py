"""Gathers candidates that repeat one configuration, so that a lucky seed does not win."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from protocol.filters import Sort
from tracking.leaderboard.figures import params_of, values_of
from tracking.leaderboard.ranking import Ranking, sort_by_value
from tracking.models.base import as_number
from tracking.sql import leaderboard as sql


class Spread(NamedTuple):
    mean: float
    deviation: float | None
    """The sample's standard deviation. One value has none."""


@dataclass(eq=False, slots=True)
class Group:
    members: list[int]
    successful: list[int]
    """The members that count towards a mean: not failed, not killed, and with no NaN for a score."""
    parent: int | None = None

    @property
    def first(self) -> int:
        """The member whose params stand for those that all share."""
        return self.members[0]

    @property
    def failures(self) -> int:
        return len(self.members) - len(self.successful)

    def mean(self, values: Mapping[int, float]) -> float | None:
        return _mean(own) if (own := self._successful_values(values)) else None

    def spread(self, values: Mapping[int, float]) -> Spread | None:
        if not (own := self._successful_values(values)):
            return None
        mean = _mean(own)
        has_spread = len(own) > 1 and math.isfinite(mean)
        return Spread(mean, math.dist(own, [mean] * len(own)) / math.sqrt(len(own) - 1) if has_spread else None)

    def _successful_values(self, values: Mapping[int, float]) -> list[float]:
        return [value for value in map(values.get, self.successful) if value is not None]


def by_parent(ranking: Ranking) -> list[Group]:
    """Group candidates by their parent. A parent that has none itself heads its group, and is a member of none."""
    parents, heads = ranking.parents, set(ranking.parents.values())
    groups = _group_by([pk for pk in ranking.order if parents[pk] or pk not in heads], parents, ranking.failed)
    for group in groups:
        group.parent = parents[group.first]
    return groups


def by_params(ranking: Ranking, keys: Collection[str], *, without: bool = False) -> list[Group]:
    """Group candidates by these params or, with `without`, by all others.

    A parent is left out if it lacks the params or a score, or if it repeats a child's score.
    """
    signatures, score = sql.param_signatures(ranking.order, keys, without=without), ranking.scores.get
    parents = {parent: score(parent) for parent in {parent for _, parent, _ in ranking.rows} if parent}
    containers = {parent for pk, parent, _ in ranking.rows if parent and score(pk) == parents[parent]}
    containers.update(parent for parent, own in parents.items() if own is None or signatures.get(parent) is None)
    return _group_by([pk for pk in ranking.order if pk not in containers], signatures, ranking.failed)


def best_first(groups: Sequence[Group], ranking: Ranking) -> list[Group]:
    return _by_mean(groups, ranking.scores, descending=bool(ranking.objective and ranking.objective.maximize))


def place(group: Group, by_score: Sequence[Group], ranking: Ranking) -> int | None:
    """Return the group's place, from 1. Equal means share a place."""
    if (mean := group.mean(ranking.scores)) is None or math.isnan(mean):
        return None
    earlier = range(by_score.index(group))
    return bisect_left(earlier, True, key=lambda at: by_score[at].mean(ranking.scores) == mean) + 1


def sort_groups(groups: Sequence[Group], ranking: Ranking, sort: Sort) -> list[Group]:
    key = sort.field.key
    if sort.field.family == "metrics":
        return _by_mean(groups, values_of(ranking.order, [key], ranking.objective)[key], descending=sort.descending)
    texts = params_of([group.first for group in groups], [key])[key]
    by_text = sorted(groups, key=lambda group: texts.get(group.first, ""), reverse=sort.descending)
    numbers = {group: as_number(texts[group.first]) for group in groups if group.first in texts}
    return sort_by_value(
        by_text, {g: math.nan if n is None else n for g, n in numbers.items()}, descending=sort.descending
    )


def _mean(values: Sequence[float]) -> float:
    """Return a mean that does not depend on the values' order, so that equal groups tie."""
    try:
        return math.fsum(values) / len(values)
    except (ValueError, OverflowError):
        return sum(values) / len(values)


def _by_mean(groups: Sequence[Group], values: Mapping[int, float], *, descending: bool) -> list[Group]:
    means = {group: mean for group in groups if (mean := group.mean(values)) is not None}
    return sort_by_value(groups, means, descending=descending)


def _group_by(ids: Sequence[int], signatures: Mapping[int, object], failed: set[int]) -> list[Group]:
    gathered = defaultdict(list)
    for pk in ids:
        gathered[signatures.get(pk)].append(pk)
    return [
        Group(members, members if failed.isdisjoint(members) else [pk for pk in members if pk not in failed])
        for members in gathered.values()
    ]
