"""Draws metrics against another metric, such as the epoch or the number of tokens. Steps pair their values."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Sequence

from tracking.series.samples import Bucket, Curve, Sample, Window, merge_buckets, sample
from tracking.series.steps import SeriesSet


def sample_against(
    candidate_ids: Collection[int], keys: Collection[str], x_key: str, *, window: Window | None, buckets: int
) -> Sample:
    """Return the curves with `x_key` for their places. Between two of its steps, that is taken to change evenly.

    Points before its first step or after its last have no place, and are left out.
    """
    curves, damaged = {}, []
    for pk in candidate_ids:
        found = sample([pk], {*keys, x_key}, axis="step", buckets=buckets)
        if window and (steps := _steps_within(found.curves.get((pk, x_key)), window)):
            found = sample([pk], {*keys, x_key}, axis="step", window=steps, buckets=buckets)
        damaged += found.damaged
        if found.axis != "step" or not (x := found.curves.get((pk, x_key))):
            continue
        known = [bucket for bucket in x.buckets if bucket.size > bucket.non_finite]
        for key in keys:
            if known and (curve := found.curves.get((pk, key))):
                exact = _exact_places(pk, x_key, known, curve.buckets, buckets)
                if placed := _placed(curve.buckets, known, exact):
                    curves[pk, key] = Curve(placed, [_placed(each, known, {}) for each in curve.abandoned])
    return Sample(f"metrics.{x_key}", 0, curves, damaged)


def _steps_within(x: Curve | None, window: Window) -> Window | None:
    buckets = x.buckets if x else []
    inside = [at for at, each in enumerate(buckets) if each.maximum >= window.low and each.minimum <= window.high]
    if not inside:
        return None
    return Window("step", buckets[max(inside[0] - 1, 0)].first, buckets[min(inside[-1] + 1, len(buckets) - 1)].last)


def _exact_places(
    pk: int, x_key: str, x: Sequence[Bucket], curve: Sequence[Bucket], buckets: int
) -> dict[float, float]:
    """Look up the place of each single point that lies where x jumps, as at the end of an epoch. A mean would miss."""
    pixel = (max(each.maximum for each in x) - min(each.minimum for each in x)) / buckets
    around = (merge_buckets(list(x[max(at - 1, 0) : at + 2])) for at in range(len(x)))
    jumps = [
        own for own, near in zip(x, around, strict=True) if own.size > 1 and near.maximum - near.minimum > 8 * pixel
    ]
    steps = [
        int(own.first)
        for own in curve
        if own.first == own.last and any(jump.first <= own.first <= jump.last for jump in jumps)
    ]
    if not steps:
        return {}
    found = SeriesSet([pk], [x_key])
    points = found.points_at([(series, step) for series in found for step in steps])
    return {step: value for own in points.values() for step, _, value, is_nan in own if not is_nan}


def _placed(curve: Sequence[Bucket], x: Sequence[Bucket], exact: dict[float, float]) -> list[Bucket]:
    middles = [(each.first + each.last) / 2 for each in x]
    by_place = defaultdict(list)
    for bucket in curve:
        step = (bucket.first + bucket.last) / 2
        if not x[0].first <= step <= x[-1].last:
            continue
        at = min(bisect_left(middles, step), len(x) - 1)
        place = x[at].mean
        if at and middles[at] > step:
            share = (middles[at] - step) / (middles[at] - middles[at - 1])
            place = place if x[at - 1].mean == place else x[at - 1].mean * share + place * (1 - share)
        place = exact.get(step, place)
        by_place[place].append(bucket._replace(first=place, last=place))
    return [merge_buckets(by_place[place]) for place in sorted(by_place)]
