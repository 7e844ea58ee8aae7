"""Reads other metrics at the point where the objective was best.

That is the best step. Where a step holds several values, as when a script gives no step or a run is resumed, the time
tells which value of another metric belongs to the best. If the best is repeated at its step, its last time counts.
"""

import math
from collections.abc import Collection, Iterator, Sequence

from tracking.records import Point
from tracking.series.steps import SeriesSet


def at_best_point(
    ids: Collection[int], keys: Collection[str], objective: str, summary: str
) -> Iterator[tuple[int, str, float, int | None]]:
    """Yield the candidate, the key, the value and its step. The keys are others than the objective's.

    A series with no point at the best step gives its last. So does one with no value that surely belongs to the best,
    with None for a step.
    """
    found = SeriesSet(ids, {*keys, objective})
    scored = [(each, best) for each in found if each.key == objective and (best := found.summary(each).figure(summary))]
    bests = {each.candidate_id: best for each, best in scored}
    own = found.points_at([(each, step) for each, (_, step) in scored if found.may_repeat_steps(each)])
    repeated = {each.candidate_id: own[each.id] for each, (value, _) in scored if _is_repeated(own[each.id], value)}

    others = [(each, found.summary(each), bests.get(each.candidate_id)) for each in found if each.key != objective]
    points = found.points_at(
        [
            (each, best[1])
            for each, last, best in others
            if best and (last.step > best[1] or each.candidate_id in repeated)
        ]
    )
    for each, last, best in others:
        pk, there = each.candidate_id, points.get(each.id)
        if best and pk in repeated:
            point = _beside(best[0], repeated[pk], there) if there else None
            yield (pk, each.key, _number(point), point[0]) if point else (pk, each.key, last.number, None)
        else:
            yield (pk, each.key, _number(there[-1]), there[-1][0]) if there else (pk, each.key, last.number, last.step)


def _is_repeated(own: Sequence[Point], best: float) -> bool:
    """Say whether the last point at the best step is not the best, or not the only one of its millisecond."""
    return len(own) > 1 and (_number(own[-1]) != best or own[-2][1] == own[-1][1])


def _beside(best: float, own: Sequence[Point], other: Sequence[Point]) -> Point | None:
    """Return the other metric's point that was logged together with the best, or in the same round."""
    at = max((point[1] for point in own if _number(point) == best), default=None)
    times = [point[1] for point in own]
    together = [point for point in other if point[1] == at]
    if at is None or times.count(at) > 1 or len(together) > 1:
        return None
    if together:
        return together[0]
    if other[0][1] >= times[0] and other[-1][1] >= times[-1]:
        following = min((time for time in times if time > at), default=math.inf)
        return next((point for point in other if at < point[1] < following), None)
    if other[0][1] <= times[0] and other[-1][1] <= times[-1]:
        previous = max((time for time in times if time < at), default=-math.inf)
        return next((point for point in reversed(other) if previous < point[1] < at), None)
    return None


def _number(point: Point) -> float:
    return math.nan if point[3] else point[2]
