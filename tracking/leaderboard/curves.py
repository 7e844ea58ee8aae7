"""Samples metrics for charts. A sample keeps every spike, and the same points always give the same sample."""

import math
from dataclasses import dataclass

from django.db.models import OuterRef, QuerySet, Subquery

from database.statements import batches
from tracking.models import Candidate, MetricPoint, MetricSeries
from tracking.sql import curves as sql
from tracking.sql.curves import ChartPoint, Stretch
from tracking.sql.landmarks import BLOCK, outstanding

BLOCKS_PER_CHART = 1500
FEWEST_BLOCKS, MOST_BLOCKS = 24, 400


@dataclass(frozen=True, slots=True)
class Curve:
    iid: int
    began_ms: int
    is_thinned: bool
    points: list[ChartPoint]


@dataclass(frozen=True, slots=True)
class Window:
    """What a zoomed chart shows: steps, or milliseconds since each series began."""

    by_time: bool
    low: int
    high: int


def sample(candidates: QuerySet[Candidate], key: str, window: Window | None = None) -> list[Curve]:
    began = MetricPoint.objects.filter(series=OuterRef("pk")).order_by("timestamp").values("timestamp")[:1]
    series = MetricSeries.objects.filter(candidate__in=candidates, key=key).annotate(began=Subquery(began))
    found = list(series.values_list("pk", "count", "began", "candidate__iid").order_by("pk"))
    most = min(max(BLOCKS_PER_CHART // max(len(found), 1), FEWEST_BLOCKS), MOST_BLOCKS)

    short = sql.whole([pk for pk, count, *_ in found if count <= 3 * most])
    curves = []
    for pk, count, began_ms, iid in found:
        points, count = (short[pk], count) if pk in short else _thinned(_stretch(pk, began_ms, window), most)
        curves.append(Curve(iid, began_ms or 0, len(points) < count, sorted(points, key=sql.BY_TIME)))
    return curves


def _stretch(pk: int, began_ms: int, window: Window | None) -> Stretch:
    if window is None:
        return Stretch(pk)
    if not window.by_time:
        return Stretch(pk, window.low, window.high)
    low, high = (min(max(began_ms + bound, 0), 2**63 - 1) for bound in (window.low, window.high))
    return Stretch(pk, first_timestamp=low, last_timestamp=high)


def _thinned(stretch: Stretch, most: int) -> tuple[list[ChartPoint], int]:
    """At most three points from each of `most` blocks, and the last; and about how many there are in all."""
    landmarks = sql.landmarks(stretch)
    estimate = len(landmarks) * BLOCK // 3
    if stretch.first_step is not None and estimate > 6 * most:
        # Steps have no index, and times do. This leaves out only stray points that would hardly be in the sample.
        before, after = sql.around(stretch.series_id, landmarks[0].timestamp, landmarks[-1].timestamp)
        stretch = stretch._replace(first_timestamp=before, last_timestamp=after)
    if len(landmarks) >= most:
        width = max(math.ceil(len(landmarks) / most), 3)
        points = [point for block in batches(landmarks, width) for point in outstanding(block)]
        return list({*points, *sql.last(stretch)}), estimate
    # With so few landmarks, there are few enough points to read.
    count, first, last = sql.extent(stretch)
    if first is None:
        return [], 0
    stretch = stretch._replace(first_timestamp=None, last_timestamp=last)
    points = sql.blocks(stretch, ChartPoint(-(2**63), first, -math.inf, False), _width(count, most))
    return list({*points, *sql.last(stretch)}), count


def _width(count: int, most: int) -> int:
    """A power of two, so that the blocks of a growing series seldom move."""
    return 1 if count <= 3 * most else 1 << (math.ceil(count / most) - 1).bit_length()
