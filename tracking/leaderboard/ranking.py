"""Puts candidates in order. Of each it holds only an id, a parent, a status and a score, so all of them fit."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from django.db.models import F, QuerySet

from protocol.filters import Sort
from tracking.leaderboard.figures import values_of
from tracking.leaderboard.objectives import Objective
from tracking.models import Candidate, Param, Status
from tracking.search.fields import Number, Pairs
from tracking.search.schemas import CANDIDATES

Item = TypeVar("Item")

SCHEMA = replace(
    CANDIDATES,
    attributes={**CANDIDATES.attributes, "duration": Number("duration")},
    families={**CANDIDATES.families, "params": Pairs(Param, "params", sort_as_numbers=True)},
)


@dataclass
class Ranking:
    objective: Objective | None
    order: list[int]
    parents: Mapping[int, int | None]
    failed: set[int]
    scores: dict[int, float]
    merit: list[int]
    """Those with a score that is a number, the best first."""

    @cached_property
    def places(self) -> dict[int, int]:
        """From 1. Equal scores share a place."""
        first: dict[float, int] = {}
        return {pk: first.setdefault(self.scores[pk], place) for place, pk in enumerate(self.merit, 1)}

    def only(self, ids: Iterable[int]) -> "Ranking":
        kept = set(ids)
        order, merit = ([pk for pk in each if pk in kept] for each in (self.order, self.merit))
        return replace(self, order=order, merit=merit)

    def nested(self) -> dict[int, int]:
        """Each candidate's depth, children after their parent. A family stands where its first member would."""
        children: defaultdict[int | None, list[int]] = defaultdict(list)
        present, placed = set(self.order), set()
        for pk in self.order:
            member: int | None = pk
            while member is not None and member not in placed:
                placed.add(member)
                parent = self.parents[member] if self.parents[member] in present else None
                children[parent].append(member)
                member = parent
        depths = {}
        pending = [(pk, 0) for pk in reversed(children[None])]
        while pending:
            pk, depths[pk] = pending.pop()
            pending += [(child, depths[pk] + 1) for child in reversed(children[pk])]
        # Two clients that race can make each other's run their parent.
        return depths | {pk: 0 for pk in self.order if pk not in depths}


def searchable(candidates: QuerySet[Candidate]) -> QuerySet[Candidate]:
    return candidates.alias(duration=F("end_time") - F("start_time"))


def rank(candidates: QuerySet[Candidate], objective: Objective | None, sort: Sort | None = None) -> Ranking:
    """Without `sort`, the best come first."""
    by_metric = sort if sort and sort.field.family == "metrics" else None
    ordered = SCHEMA.order(searchable(candidates), [sort] if sort and not by_metric else [])
    rows = list(ordered.values_list("pk", "parent", "status"))
    order = [pk for pk, _, _ in rows]
    scores = values_of(order, objective.metric, objective) if objective else {}
    best_first = in_order(order, scores, descending=bool(objective and objective.maximize))
    if by_metric:
        # Not in SQL, where a metric is its last value: a column sorts by what it shows.
        order = in_order(order, values_of(order, by_metric.field.key, objective), descending=by_metric.descending)
    nans = {pk for pk, score in scores.items() if score != score}
    ended_badly = (Status.FAILED.value, Status.KILLED.value)
    return Ranking(
        objective,
        order=order if sort else best_first,
        parents={pk: parent for pk, parent, _ in rows},
        failed=nans | {pk for pk, _, status in rows if status in ended_badly},
        scores=scores,
        merit=best_first[: len(scores) - len(nans)],
    )


def in_order(items: Sequence[Item], values: Mapping[Item, float], *, descending: bool) -> list[Item]:
    """In both directions: numbers, then NaN, then those without a value. Equals stay as they were."""
    numbers = [item for item in items if item in values and values[item] == values[item]]
    numbers.sort(key=values.__getitem__, reverse=descending)
    if len(numbers) == len(items):
        return numbers
    nans = [item for item in items if item in values and values[item] != values[item]]
    return [*numbers, *nans, *(item for item in items if item not in values)]
