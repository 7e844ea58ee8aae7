"""Samples metrics for charts. A sample keeps every spike, and the same points always give the same sample."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from django.core.cache.backends.locmem import LocMemCache
from django.db.models import OuterRef, QuerySet, Subquery

from tracking.models import Candidate, MetricPoint, MetricSeries
from tracking.sql import curves as sql
from tracking.sql.curves import Point, Span

BLOCKS_PER_CHART = 1500
FEWEST_BLOCKS, MOST_BLOCKS = 24, 400
_BEGINNING: Point = (-(2**63), 0, 0.0, False)

# Finding spikes means reading every point. Points are only ever added, so a process does that once for a series.
_read_blocks = LocMemCache("curves", {"TIMEOUT": None, "OPTIONS": {"MAX_ENTRIES": 1000}})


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
    found = list(series.values_list("pk", "count", "began", "candidate__iid", "candidate__eid").order_by("pk"))
    most = min(max(BLOCKS_PER_CHART // max(len(found), 1), FEWEST_BLOCKS), MOST_BLOCKS)

    short: defaultdict[int, list[Point]] = defaultdict(list)
    for row in sql.whole([pk for pk, count, *_ in found if count <= 3 * most]):
        short[row[0]].append(row[1:])
    curves = []
    for pk, count, began_ms, iid, eid in found:
        if count <= 3 * most:
            points = short[pk]
        elif window:
            points, count = _zoomed(pk, began_ms, window, most)
        else:
            points = _flatten(_all_blocks(pk, eid, count, _width(count, most)), Span(pk))
        curves.append(Curve(iid, began_ms or 0, len(points) < count, sorted(points)))
    return curves


def _all_blocks(pk: int, run_id: str, count: int, width: int) -> list[list[Point]]:
    span, name = Span(pk), f"{run_id}/{pk}/{width}"
    read: tuple[int, list[list[Point]]] = _read_blocks.get(name, (0, []))
    known, blocks = read
    if known == count:
        return blocks
    # A running series only needs its end read, unless a late point has landed further back.
    if blocks and (len(blocks) - 1) * width + sql.extent(span, blocks[-1][0])[0] == count:
        blocks = blocks[:-1] + sql.blocks(span, blocks[-1][0], width)
    else:
        blocks = sql.blocks(span, _BEGINNING, width)
    _read_blocks.set(name, (count, blocks))
    return blocks


def _zoomed(pk: int, began_ms: int, window: Window, most: int) -> tuple[list[Point], int]:
    if window.by_time:
        low, high = (min(max(began_ms + bound, 0), 2**63 - 1) for bound in (window.low, window.high))
        span, start = Span(pk, last_timestamp=high), _before(low)
    else:
        span, start = Span(pk, window.low, window.high), _BEGINNING
    count, first, last = sql.extent(span, start)
    if first is None:
        return [], 0
    span = span._replace(last_timestamp=last)
    return _flatten(sql.blocks(span, _before(first), 1 if count <= 3 * most else _width(count, most)), span), count


def _before(timestamp: int) -> Point:
    return timestamp, -(2**63), -math.inf, False


def _width(count: int, most: int) -> int:
    """A power of two, so that the blocks of a growing series seldom move."""
    return 1 << (math.ceil(count / most) - 1).bit_length()


def _flatten(blocks: Sequence[Sequence[Point]], span: Span) -> list[Point]:
    return list({*chain.from_iterable(blocks), *sql.last(span)})
