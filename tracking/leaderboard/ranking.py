"""Puts candidates in order. Of each it holds only an id, a parent, a status and a score, so all of them fit."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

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
    computed={"duration": F("end_time") - F("start_time")},
)
_FAILED_STATUSES = {Status.FAILED.value, Status.KILLED.value}


@dataclass
class Ranking:
    objective: Objective | None
    order: list[int]
    rows: Sequence[tuple[int, int | None, str]]
    """Each candidate with its parent and its status."""
    scores: dict[int, float]
    by_score: list[int]
    """Those with a score that is a number, the best first."""

    @cached_property
    def parents(self) -> dict[int, int | None]:
        return {pk: parent for pk, parent, _ in self.rows}

    @cached_property
    def failed(self) -> set[int]:
        """The candidates that failed, were killed, or have NaN for a score."""
        nans = {pk for pk, score in self.scores.items() if score != score}
        return nans | {pk for pk, _, status in self.rows if status in _FAILED_STATUSES}

    def place(self, pk: int) -> int | None:
        """Return the candidate's place, from 1. Equal scores share a place."""
        if math.isnan(score := self.scores.get(pk, math.nan)):
            return None
        sign = -1 if self.objective and self.objective.maximize else 1
        return bisect_left(self.by_score, sign * score, key=lambda other: sign * self.scores[other]) + 1

    def only(self, ids: Iterable[int]) -> "Ranking":
        kept = set(ids)
        order, by_score = ([pk for pk in each if pk in kept] for each in (self.order, self.by_score))
        return replace(self, order=order, by_score=by_score)

    def tree_depths(self) -> dict[int, int]:
        """Return each candidate's depth, children after their parent. A family stands where its first member would."""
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


def descendants(ids: Collection[int]) -> QuerySet[Any]:
    """Select the primary keys of three generations. With OR for UNION, PostgreSQL would read every candidate."""
    children = Candidate.objects.filter(parent__in=ids).values("pk")
    grandchildren = Candidate.objects.filter(parent__in=children).values("pk")
    return children.union(grandchildren, Candidate.objects.filter(parent__in=grandchildren).values("pk"), all=True)


def rank(candidates: QuerySet[Candidate], objective: Objective | None, sort: Sort | None = None) -> Ranking:
    """Score the candidates by the objective, and order them by `sort` or else best first."""
    by_metric = sort if sort and sort.field.family == "metrics" else None
    ordered = SCHEMA.order(candidates, [sort] if sort and not by_metric else [])
    rows = list(ordered.values_list("pk", "parent", "status"))
    order = [pk for pk, _, _ in rows]
    keys = [each for each in (objective and objective.metric, by_metric and by_metric.field.key) if each]
    values = values_of(order, list(dict.fromkeys(keys)), objective)
    scores = values[objective.metric] if objective else {}
    by_score = _sort_numbers(order, scores, descending=bool(objective and objective.maximize))
    if by_metric:
        # Not in SQL, where a metric is its last value: a column sorts by what it shows.
        order = sort_by_value(order, values[by_metric.field.key], descending=by_metric.descending)
    elif not sort:
        order = _append_unranked(by_score, order, scores)
    return Ranking(objective, order, rows, scores, by_score)


def sort_by_value(items: Sequence[Item], values: Mapping[Item, float], *, descending: bool) -> list[Item]:
    """Sort by value, with NaN after the numbers and missing values last in either direction. The sort is stable."""
    return _append_unranked(_sort_numbers(items, values, descending=descending), items, values)


def _sort_numbers(items: Sequence[Item], values: Mapping[Item, float], *, descending: bool) -> list[Item]:
    numbers = [item for item in items if not math.isnan(values.get(item, math.nan))]
    return sorted(numbers, key=values.__getitem__, reverse=descending)


def _append_unranked(numbers: list[Item], items: Sequence[Item], values: Mapping[Item, float]) -> list[Item]:
    placed = set(numbers)
    return numbers + sorted((item for item in items if item not in placed), key=lambda item: item not in values)
