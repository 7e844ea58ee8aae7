"""Gathers candidates that repeat one configuration, so that a lucky seed does not win."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

import msgspec

from protocol.filters import Sort
from tracking.leaderboard.figures import values_of
from tracking.leaderboard.ranking import Ranking, in_order
from tracking.sql import leaderboard as sql
from tracking.sql.pairs import as_number

Key = TypeVar("Key")


class Spread(NamedTuple):
    mean: float
    deviation: float | None
    """The sample's standard deviation. One value has none."""


@dataclass(eq=False)
class Group:
    members: list[int] = field(default_factory=list)
    sound: list[int] = field(default_factory=list)
    """The members that count towards a mean: not failed, not killed, and with no NaN for a score."""
    signature: str = "{}"
    parent: int | None = None

    @cached_property
    def params(self) -> dict[str, str]:
        return msgspec.json.decode(self.signature, type=dict[str, str])

    @property
    def failures(self) -> int:
        return len(self.members) - len(self.sound)

    def mean(self, values: Mapping[int, float]) -> float | None:
        own = [values[pk] for pk in self.sound if pk in values]
        # Not fsum, which raises for infinities and near the limit of a float.
        return sum(sorted(own)) / len(own) if own else None

    def spread(self, values: Mapping[int, float]) -> Spread | None:
        if (mean := self.mean(values)) is None:
            return None
        gaps = [values[pk] - mean for pk in self.sound if pk in values]
        has_spread = len(gaps) > 1 and math.isfinite(mean)
        return Spread(mean, math.hypot(*gaps) / math.sqrt(len(gaps) - 1) if has_spread else None)


def by_parent(ranking: Ranking) -> list[Group]:
    """A parent that has none itself stands for its group, and is no member of any."""
    heads = set(ranking.parents.values())
    keys = {pk: ranking.parents[pk] for pk in ranking.order if ranking.parents[pk] or pk not in heads}
    return [Group(members, _sound(ranking, members), parent=parent) for parent, members in _gather(keys).items()]


def by_params(ranking: Ranking, keys: Collection[str], *, without: bool = False) -> list[Group]:
    """By these params, or by all others. A parent without a score is a folder, not a trial, and is left out."""
    heads = set(ranking.parents.values())
    ids = [pk for pk in ranking.order if pk in ranking.scores or pk not in heads]
    signatures = sql.signatures(ids, keys, without=without)
    gathered = _gather({pk: signatures.get(pk, "{}") for pk in ids})
    return [Group(members, _sound(ranking, members), signature) for signature, members in gathered.items()]


def best_first(groups: Sequence[Group], ranking: Ranking) -> list[Group]:
    return _by_mean(groups, ranking.scores, descending=bool(ranking.objective and ranking.objective.maximize))


def sort_groups(groups: Sequence[Group], ranking: Ranking, sort: Sort) -> list[Group]:
    key = sort.field.key
    if sort.field.family == "metrics":
        return _by_mean(groups, values_of(ranking.order, key, ranking.objective), descending=sort.descending)
    by_text = sorted(groups, key=lambda group: group.params.get(key, ""), reverse=sort.descending)
    numbers = {group: as_number(group.params[key]) for group in groups if key in group.params}
    return in_order(by_text, {g: math.nan if n is None else n for g, n in numbers.items()}, descending=sort.descending)


def _by_mean(groups: Sequence[Group], values: Mapping[int, float], *, descending: bool) -> list[Group]:
    means = {group: mean for group in groups if (mean := group.mean(values)) is not None}
    return in_order(groups, means, descending=descending)


def _gather(keys: Mapping[int, Key]) -> dict[Key, list[int]]:
    members = defaultdict(list)
    for pk, key in keys.items():
        members[key].append(pk)
    return members


def _sound(ranking: Ranking, members: list[int]) -> list[int]:
    return [pk for pk in members if pk not in ranking.failed]
