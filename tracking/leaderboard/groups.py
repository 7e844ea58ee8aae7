"""Gathers candidates that repeat one configuration, so that a lucky seed does not win."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from protocol.filters import Sort
from protocol.floats import as_number, nearly_equal
from tracking.leaderboard.figures import params_of, values_of
from tracking.leaderboard.ranking import Ranking, sort_by_value
from tracking.leaderboard.standings import Data, Standings
from tracking.leaderboard.verdicts import UNFINISHED_STATUSES, flaw
from tracking.models import Status


class Spread(NamedTuple):
    mean: float
    deviation: float | None
    """The sample's standard deviation. One value has none."""
    size: int
    """How many values went into it."""


@dataclass(eq=False, slots=True)
class Group:
    members: list[int]
    successful: list[int]
    """The members that count towards a mean: finished, and with no NaN or infinity for a score."""
    unfinished: int
    parent: int | None = None

    @property
    def first(self) -> int:
        """The member whose params stand for those that all share."""
        return self.members[0]

    @property
    def failures(self) -> int:
        return len(self.members) - len(self.successful) - self.unfinished

    def mean(self, values: Mapping[int, float]) -> float | None:
        return _mean(own) if (own := self._successful_values(values)) else None

    def spread(self, values: Mapping[int, float]) -> Spread | None:
        if not (own := self._successful_values(values)):
            return None
        mean = _mean(own)
        if len(own) == 1 or not math.isfinite(mean):
            return Spread(mean, None, len(own))
        is_constant = nearly_equal(min(own), max(own))
        return Spread(mean, 0 if is_constant else math.dist(own, [mean] * len(own)) / math.sqrt(len(own) - 1), len(own))

    def _successful_values(self, values: Mapping[int, float]) -> list[float]:
        return [value for value in map(values.get, self.successful) if value is not None]


def by_parent(ranking: Ranking) -> list[Group]:
    """Group candidates by their parent. A parent that has none itself heads its group, and is a member of none."""
    parents, heads = ranking.parents, set(ranking.parents.values())
    groups = _group_by([pk for pk in ranking.order if parents[pk] or pk not in heads], parents, ranking)
    for group in groups:
        group.parent = parents[group.first]
    return groups


def by_name(ranking: Ranking, names: Mapping[int, str]) -> list[Group]:
    """Group the candidates by the name of their group."""
    return _group_by(ranking.order, names, ranking)


def by_signature(ranking: Ranking, signatures: Mapping[int, object]) -> list[Group]:
    """Group the candidates whose params have the same signature.

    A parent is left out if it lacks the params or a score, or if it repeats a child's score.
    """
    score = ranking.scores.get
    parents = {parent: score(parent) for parent in set(ranking.parents.values()) if parent}
    containers = {parent for pk, parent in ranking.parents.items() if parent and score(pk) == parents[parent]}
    containers.update(parent for parent, own in parents.items() if own is None or signatures.get(parent) is None)
    return _group_by([pk for pk in ranking.order if pk not in containers], signatures, ranking)


def standings_of(groups: Sequence[Group], ranking: Ranking) -> Standings[Group]:
    """Return the groups' standings by their mean score. A group is provisional while one of its members runs."""
    means = {group: mean for group in groups if (mean := group.mean(ranking.scores)) is not None}
    running, finished = Status.RUNNING.value, Status.FINISHED.value
    statuses = {group: running if group.unfinished else finished for group in groups}
    data: dict[Group, Data] = {}
    if known := ranking.standings.data:
        data = {group: frozenset(each for pk in group.successful for each in known.get(pk, ())) for group in groups}
    return Standings(groups, means, ranking.standings.higher_is_better, statuses, data)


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


def _group_by(ids: Sequence[int], signatures: Mapping[int, object], ranking: Ranking) -> list[Group]:
    gathered = defaultdict(list)
    for pk in ids:
        gathered[signatures.get(pk)].append(pk)
    statuses, scores = ranking.standings.statuses, ranking.scores
    unfinished = {pk for pk in ids if statuses[pk] in UNFINISHED_STATUSES}
    # One that finished without a score is no failure: it still has the other metrics.
    apart = unfinished.union(pk for pk in ids if flaw(scores.get(pk, 0), statuses[pk]))
    return [
        Group(members, members, 0)
        if apart.isdisjoint(members)
        else Group(members, [pk for pk in members if pk not in apart], len(unfinished.intersection(members)))
        for members in gathered.values()
    ]
