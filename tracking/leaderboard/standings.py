"""Gives places to candidates or groups, by asking `judge`."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Generic, TypeVar

from tracking.leaderboard.verdicts import UNFINISHED_STATUSES, Outcome, Reason, Score, flaw, judge

Item = TypeVar("Item", bound=Hashable)
Data = frozenset[tuple[str, str]]
"""The datasets that something was evaluated on, each a name and a digest."""


class Standings(Generic[Item]):
    """The places of some items by one value each. Equal values keep the order of `items`."""

    def __init__(
        self,
        items: Sequence[Item],
        values: Mapping[Item, float],
        higher_is_better: bool | None,
        statuses: Mapping[Item, str],
        data: Mapping[Item, Data],
    ) -> None:
        self.values, self.higher_is_better, self.statuses, self.data = values, higher_is_better, statuses, data
        self.contenders = [item for item in items if not flaw(values.get(item), statuses[item])]
        """Those with a usable value, the best first if the direction is known."""
        if higher_is_better is not None:
            self.contenders.sort(key=values.__getitem__, reverse=higher_is_better)
        known = {data[item] for item in self.contenders if data.get(item)} if data else set()
        self.obstacle: Reason | None = None
        """Why none of them has a place."""
        if higher_is_better is None:
            self.obstacle = Reason.NO_DIRECTION
        elif known and not frozenset.intersection(*known):
            self.obstacle = Reason.UNLIKE_DATA

    @cached_property
    def _contending(self) -> set[Item]:
        return set(self.contenders)

    def score(self, item: Item) -> Score:
        """Return what `judge` needs to know of the item."""
        return Score(self.values.get(item), self.statuses[item], self.data.get(item, frozenset()))

    def place(self, item: Item) -> int | None:
        """Return one more than the number of those that are better, so that ties share a place. None if it has none."""
        if self.obstacle or item not in self._contending:
            return None
        own = self.score(item)

        def is_no_better(other: Item) -> bool:
            return judge(self.score(other), own, self.higher_is_better).outcome != Outcome.BETTER

        return bisect_left(self.contenders, True, key=is_no_better) + 1

    def places(self) -> dict[Item, int]:
        """Return every `place`, in one pass."""
        found, better = {}, 0
        scores = [] if self.obstacle else list(map(self.score, self.contenders))
        for at, own in enumerate(scores):
            while better < at and judge(scores[better], own, self.higher_is_better).outcome == Outcome.BETTER:
                better += 1
            found[self.contenders[at]] = better + 1
        return found

    def is_provisional(self, item: Item) -> bool:
        """Return whether the item's value may still change."""
        return self.statuses[item] in UNFINISHED_STATUSES
