"""Notes the first, lowest and highest point of each block of a long series, so that a chart need not read them all."""

from collections.abc import Sequence
from itertools import filterfalse
from operator import itemgetter
from typing import Any, TypeVar

from database.statements import fetch, insert
from tracking.models import MetricLandmark

BLOCK_SIZE = 256
# A shorter series is read whole in a few milliseconds, so its writes are spared the work.
LONG_SERIES = 16 * BLOCK_SIZE

AnyPoint = TypeVar("AnyPoint", bound=tuple[Any, ...])
"""Its third field is the value, and its fourth the NaN flag."""

_KINDS = _FIRST, _LOWEST, _HIGHEST = MetricLandmark.Kind.values
_VALUE, _IS_NAN = itemgetter(2), itemgetter(3)
_UPSERT = f"""
    INSERT INTO tracking_metriclandmark AS m (series_id, block, kind, step, timestamp, value, is_nan) VALUES {{rows}}
    ON CONFLICT (series_id, block, kind) DO UPDATE
    SET step = excluded.step, timestamp = excluded.timestamp, value = excluded.value
    WHERE m.kind = {_LOWEST} AND excluded.value < m.value OR m.kind = {_HIGHEST} AND excluded.value > m.value
"""


def record_extremes(series_id: int, points: Sequence[tuple[Any, ...]], before: int, after: int) -> None:
    """Update the extremes of the blocks that newly stored points fall into.

    `before` and `after` are the series' length without and with them. Blocks are in the order of arrival, so a late
    point moves none. A repeated point is harmless.
    """
    if after < LONG_SERIES or after == before:
        return
    if before < LONG_SERIES:
        stored = "SELECT step, timestamp, value, is_nan FROM tracking_metricpoint WHERE series_id = %s"
        before, points = 0, fetch(f"{stored} ORDER BY timestamp, step, value, is_nan", [series_id])
    rows = []
    for block in range(before // BLOCK_SIZE, (before + len(points) - 1) // BLOCK_SIZE + 1):
        members = points[max(block * BLOCK_SIZE - before, 0) : (block + 1) * BLOCK_SIZE - before]
        rows += [
            (series_id, block, kind, *point) for kind, point in zip(_KINDS, first_and_extremes(members), strict=False)
        ]
    insert(_UPSERT, rows)


def first_and_extremes(block: Sequence[AnyPoint]) -> list[AnyPoint]:
    """Return the first point, then the lowest and the highest unless all are NaN. Of equals, the first counts."""
    if not (numbers := list(filterfalse(_IS_NAN, block))):
        return [block[0]]
    values = list(map(_VALUE, numbers))
    return [block[0], numbers[values.index(min(values))], numbers[values.index(max(values))]]
