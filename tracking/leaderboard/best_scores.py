"""Has the database find the candidates with the best scores, so that the others need not be read."""

import sys

from django.db.models import F, FilteredRelation, OrderBy, Q, QuerySet, Value

from tracking.leaderboard.objectives import Objective
from tracking.leaderboard.verdicts import FAILED_STATUSES
from tracking.models import Candidate, MetricSeries
from tracking.search.schemas import CANDIDATES
from tracking.sql.leaderboard import COLUMNS, MANY_CANDIDATES

# How many of the whole server's best scores to look through, in turn.
_INDEX_READS = (2000, 100_000)


def best_scored(candidates: QuerySet[Candidate], total: int, objective: Objective, count: int) -> list[int]:
    """Return the ids of the `count` contenders whose series' rows have the best scores, or of all if there are fewer.

    It may return more than that, in no order. `total` is about how many candidates there are.
    """
    column, descending = COLUMNS[objective.summary][0], bool(objective.maximize)
    usable: dict[str, object] = {f"{column}__range": (-sys.float_info.max, sys.float_info.max), "key": objective.metric}
    if objective.summary == "last":
        usable["is_nan"] = Value(False)
    contenders = candidates.exclude(status__in=sorted(FAILED_STATUSES)).order_by()

    # One pass over the metric's index is many times faster than a look-up for each candidate.
    scores = MetricSeries.objects.filter(**usable).order_by(OrderBy(F(column), descending=descending))
    for limit in _INDEX_READS if total > MANY_CANDIDATES else ():
        best = list(scores.values_list("candidate", column)[:limit])
        # Others may tie with the last one.
        sure = [pk for pk, score in best if len(best) < limit or score != best[-1][1]]
        own = set(contenders.filter(pk__in=sure).values_list("pk", flat=True))
        if len(own) >= count or len(best) < limit:
            ranked = [(pk, score) for pk, score in best if pk in own]
            return [pk for at, (pk, score) in enumerate(ranked) if at < count or score == ranked[count - 1][1]]

    scored = contenders.alias(score=FilteredRelation("metrics", condition=Q(metrics__key=objective.metric)))
    scored = scored.filter(**{f"score__{name}": value for name, value in usable.items()})
    ordered = scored.order_by(OrderBy(F(f"score__{column}"), descending=descending), *CANDIDATES.default_order)
    return list(ordered.values_list("pk", flat=True)[:count])
