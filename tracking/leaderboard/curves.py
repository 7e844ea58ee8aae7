"""Samples metrics for charts. A sample keeps every spike, and the same points always give the same sample."""

import math
from dataclasses import dataclass

from django.db.models import OuterRef, QuerySet, Subquery

from database.statements import batches
from tracking.models import Candidate, MetricPoint, MetricSeries
from tracking.sql import curves as sql
from tracking.sql.curves import ChartPoint, SeriesRange
from tracking.sql.downsampling import BLOCK_SIZE, first_and_extremes

BLOCKS_PER_CHART = 1500
MIN_BLOCKS, MAX_BLOCKS = 24, 400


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
    """Return each candidate's curve of this metric, thinned to what a chart can show."""
    began = MetricPoint.objects.filter(series=OuterRef("pk")).order_by("timestamp").values("timestamp")[:1]
    series = MetricSeries.objects.filter(candidate__in=candidates, key=key).annotate(began=Subquery(began))
    found = list(series.values_list("pk", "count", "began", "candidate__iid").order_by("pk"))
    max_blocks = min(max(BLOCKS_PER_CHART // max(len(found), 1), MIN_BLOCKS), MAX_BLOCKS)

    short = sql.all_points([pk for pk, count, *_ in found if count <= 3 * max_blocks])
    curves = []
    for pk, count, began_ms, iid in found:
        points, count = (short[pk], count) if pk in short else _thinned(_series_range(pk, began_ms, window), max_blocks)
        curves.append(Curve(iid, began_ms or 0, len(points) < count, sorted(points, key=sql.BY_TIME)))
    return curves


def _series_range(pk: int, began_ms: int, window: Window | None) -> SeriesRange:
    if window is None:
        return SeriesRange(pk)
    if not window.by_time:
        return SeriesRange(pk, window.low, window.high)
    low, high = (min(max(began_ms + bound, 0), 2**63 - 1) for bound in (window.low, window.high))
    return SeriesRange(pk, first_timestamp=low, last_timestamp=high)


def _thinned(series_range: SeriesRange, max_blocks: int) -> tuple[list[ChartPoint], int]:
    """Return up to three points of each block and the last point, and about how many points there are in all."""
    extremes = sql.stored_extremes(series_range)
    estimate = len(extremes) * BLOCK_SIZE // 3
    if series_range.first_step is not None and estimate > 6 * max_blocks:
        # Steps have no index, and times do. This leaves out only stray points that would hardly be in the sample.
        before, after = sql.neighbouring_times(series_range.series_id, extremes[0].timestamp, extremes[-1].timestamp)
        series_range = series_range._replace(first_timestamp=before, last_timestamp=after)
    if len(extremes) >= max_blocks:
        width = max(math.ceil(len(extremes) / max_blocks), 3)
        points = [point for block in batches(extremes, width) for point in first_and_extremes(block)]
        return list({*points, *sql.last_point(series_range)}), estimate
    # With so few extremes, there are few enough points to read.
    count, first, last = sql.count_and_times(series_range)
    if first is None:
        return [], 0
    series_range = series_range._replace(first_timestamp=None, last_timestamp=last)
    points = sql.compute_extremes(
        series_range, ChartPoint(-(2**63), first, -math.inf, False), _width(count, max_blocks)
    )
    return list({*points, *sql.last_point(series_range)}), count


def _width(count: int, max_blocks: int) -> int:
    """Return the points per block: a power of two, so that the blocks of a growing series seldom move."""
    return 1 if count <= 3 * max_blocks else 1 << (math.ceil(count / max_blocks) - 1).bit_length()
