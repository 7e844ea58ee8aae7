"""Samples metrics for charts. A sample keeps every spike, and the same points always give the same sample."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter

from django.db.models import OuterRef, QuerySet, Subquery

from database.statements import batches
from tracking.models import Candidate, MetricPoint, MetricSeries
from tracking.sql import curves as sql
from tracking.sql.curves import Point, Span
from tracking.sql.landmarks import BLOCK

BLOCKS_PER_CHART = 1500
FEWEST_BLOCKS, MOST_BLOCKS = 24, 400


@dataclass(frozen=True, slots=True)
class Curve:
    iid: int
    began_ms: int
    is_thinned: bool
    points: list[Point]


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

    short: defaultdict[int, list[Point]] = defaultdict(list)
    for row in sql.whole([pk for pk, count, *_ in found if count <= 3 * most]):
        short[row[0]].append(row[1:])
    curves = []
    for pk, count, began_ms, iid in found:
        points, count = (short[pk], count) if count <= 3 * most else _thinned(_span(pk, began_ms, window), most)
        curves.append(Curve(iid, began_ms or 0, len(points) < count, sorted(points)))
    return curves


def _span(pk: int, began_ms: int, window: Window | None) -> Span:
    if window is None:
        return Span(pk)
    if not window.by_time:
        return Span(pk, window.low, window.high)
    low, high = (min(max(began_ms + bound, 0), 2**63 - 1) for bound in (window.low, window.high))
    return Span(pk, first_timestamp=low, last_timestamp=high)


def _thinned(span: Span, most: int) -> tuple[list[Point], int]:
    """At most three points from each of `most` blocks, and the last; and about how many there are in all."""
    if len(landmarks := sql.landmarks(span)) >= most:
        width = math.ceil(len(landmarks) / most)
        blocks = [_outstanding(block) for block in batches(landmarks, max(width, 3))]
        return _flatten(blocks, span), len(landmarks) * BLOCK // 3
    # With so few landmarks, there are few enough points to read.
    count, first, last = sql.extent(span)
    if first is None:
        return [], 0
    span = span._replace(first_timestamp=None, last_timestamp=last)
    return _flatten(sql.blocks(span, _before(first), 1 if count <= 3 * most else _width(count, most)), span), count


def _outstanding(block: Sequence[Point]) -> list[Point]:
    numbers = sorted((point for point in block if not point[3]), key=itemgetter(2))
    return [block[0], *numbers[:1], *numbers[-1:]]


def _before(timestamp: int) -> Point:
    return timestamp, -(2**63), -math.inf, False


def _width(count: int, most: int) -> int:
    """A power of two, so that the blocks of a growing series seldom move."""
    return 1 << (math.ceil(count / most) - 1).bit_length()


def _flatten(blocks: Sequence[Sequence[Point]], span: Span) -> list[Point]:
    return list({*chain.from_iterable(blocks), *sql.last(span)})
