"""Puts candidates in order. Of each it holds only an id, a parent, a status and a score.

For a page near the top, the database first picks those that can be on it.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from django.db.models import Case, FloatField, Q, QuerySet, When
from django.db.models.functions import Cast

from protocol.filters import Sort
from tracking.leaderboard.best_scores import best_scored
from tracking.leaderboard.figures import data_behind, evaluation_data_of, values_of
from tracking.leaderboard.objectives import Objective
from tracking.leaderboard.standings import Data, Item, Standings
from tracking.leaderboard.verdicts import UNFINISHED_STATUSES
from tracking.models import Candidate, Experiment, Param, Status
from tracking.search.fields import CountingMetrics, Number, Pairs
from tracking.search.schemas import CANDIDATES
from tracking.series.summaries import going_back, with_frames
from tracking.sql import leaderboard as sql

# As floats, since on PostgreSQL the difference of two times that clients are free to send could overflow.
_DURATION = Cast("end_time", FloatField()) - Cast("start_time", FloatField())
SCHEMA = replace(
    CANDIDATES,
    attributes={**CANDIDATES.attributes, "duration": Number("duration")},
    families={
        **CANDIDATES.families,
        "metrics": CountingMetrics(),
        "params": Pairs(Param, "params", sort_as_numbers=True),
    },
    computed={"duration": Case(When(~Q(status__in=sorted(UNFINISHED_STATUSES)), then=_DURATION))},
)


@dataclass
class Ranking:
    objective: Objective | None
    order: list[int]
    parents: dict[int, int | None]
    standings: Standings[int]
    evaluated_on: Mapping[int, Data]

    @property
    def scores(self) -> Mapping[int, float]:
        return self.standings.values

    def standings_by(self, key: str, values: Mapping[int, float], higher_is_better: bool | None) -> Standings[int]:
        """Return the standings of these candidates by the values of any metric."""
        data = data_behind(key, values, self.evaluated_on)
        return Standings(self.order, values, higher_is_better, self.standings.statuses, data)

    def only(self, ids: Iterable[int]) -> "Ranking":
        """Return the ranking of some of these candidates, among themselves."""
        kept = set(ids)
        order, whole = [pk for pk in self.order if pk in kept], self.standings
        standings = Standings(order, whole.values, whole.higher_is_better, whole.statuses, whole.data)
        return replace(self, order=order, standings=standings)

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


def rank(candidates: QuerySet[Candidate], objective: Objective | None, sort: Sort | None = None) -> Ranking:
    """Score the candidates by the objective, and order them by `sort` or else best first."""
    by_metric = sort if sort and sort.field.family == "metrics" else None
    ordered = SCHEMA.order(candidates, [sort] if sort and not by_metric else [])
    parents: dict[int, int | None] = {}
    statuses = {}
    for pk, parent, status in ordered.values_list("pk", "parent", "status"):
        parents[pk], statuses[pk] = parent, sys.intern(status)
    order = list(statuses)
    keys = [each for each in (objective and objective.metric, by_metric and by_metric.field.key) if each]
    values = values_of(order, list(dict.fromkeys(keys)), objective)
    scores = values[objective.metric] if objective else {}
    evaluated_on = evaluation_data_of(order)
    data = data_behind(objective.metric, scores, evaluated_on) if objective else evaluated_on
    standings = Standings(order, scores, objective.maximize if objective else None, statuses, data)
    if by_metric:
        # Not in SQL, where a metric is its last value: a column sorts by what it shows.
        order = sort_by_value(order, values[by_metric.field.key], descending=by_metric.descending)
    elif not sort:
        order = best_first(order, standings)
    return Ranking(objective, order, parents, standings, evaluated_on)


def rank_first(
    experiment: Experiment, candidates: QuerySet[Candidate], total: int, objective: Objective | None, count: int
) -> Ranking:
    """Rank some of an experiment's `total` candidates, so that the first `count` and their places are those of `rank`.

    It includes the best one that has finished.
    """
    if total <= count or sql.with_unlike_data([experiment.pk]):
        return rank(candidates, objective)
    # The database does not know the scores of those that are logging, or were resumed.
    logging = with_frames(candidates)
    if objective and (resumed := going_back([objective.metric])):
        logging += candidates.filter(pk__in=resumed).order_by().values_list("pk", flat=True)
    settled = candidates.exclude(pk__in=logging)
    if objective is None or objective.maximize is None:
        newest = SCHEMA.order(candidates, []).values_list("pk", flat=True)[:count]
        # One with a value, if there is any.
        chosen = [*newest, *(best_scored(settled, total, objective, 1)[:1] if objective else ())]
    else:
        chosen = best_scored(settled, total, objective, count)
        if len(chosen) < count:
            return rank(candidates, objective)
        if not Candidate.objects.filter(pk__in=chosen, status=Status.FINISHED).exists():
            chosen += best_scored(settled.filter(status=Status.FINISHED), total, objective, 1)
    return rank(Candidate.objects.filter(pk__in=[*chosen, *logging]), objective)


def best_first(items: Sequence[Item], standings: Standings[Item]) -> list[Item]:
    """Put the contenders first, and then those whose score does not count. Without a direction, keep the order."""
    if standings.higher_is_better is None:
        return list(items)
    contending = set(standings.contenders)
    rest = [item for item in items if item not in contending]
    return standings.contenders + sort_by_value(rest, standings.values, descending=standings.higher_is_better)


def sort_by_value(items: Sequence[Item], values: Mapping[Item, float], *, descending: bool) -> list[Item]:
    """Sort by value, with NaN after the numbers and missing values last in either direction. The sort is stable."""
    numbers = [item for item in items if not math.isnan(values.get(item, math.nan))]
    placed = set(numbers)
    rest = sorted((item for item in items if item not in placed), key=lambda item: item not in values)
    return sorted(numbers, key=values.__getitem__, reverse=descending) + rest
