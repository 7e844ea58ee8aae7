"""Notes the first, lowest and highest point of each block of a long series, so that a chart need not read them all."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from database.statements import fetch, insert
from tracking.models import MetricLandmark

BLOCK = 256
# A shorter series is read whole in a few milliseconds, so its writes are spared the work.
LONG = 16 * BLOCK

_FIRST, _LOWEST, _HIGHEST = MetricLandmark.Kind.values
_VALUE = itemgetter(2)
_UPSERT = f"""
    INSERT INTO tracking_metriclandmark AS m (series_id, block, kind, step, timestamp, value, is_nan) VALUES {{rows}}
    ON CONFLICT (series_id, block, kind) DO UPDATE
    SET step = excluded.step, timestamp = excluded.timestamp, value = excluded.value
    WHERE m.kind = {_LOWEST} AND excluded.value < m.value OR m.kind = {_HIGHEST} AND excluded.value > m.value
"""


def note(series_id: int, points: Sequence[tuple[Any, ...]], before: int, after: int) -> None:
    """Call it once `points` are stored, with the series' length without and with them.

    Blocks are in the order of arrival, so a late point moves none. A repeated point is harmless.
    """
    if after < LONG or after == before:
        return
    if before < LONG:
        stored = "SELECT step, timestamp, value, is_nan FROM tracking_metricpoint WHERE series_id = %s"
        before, points = 0, fetch(f"{stored} ORDER BY timestamp, step, value, is_nan", [series_id])
    rows = []
    for block in range(before // BLOCK, (before + len(points) - 1) // BLOCK + 1):
        members = points[max(block * BLOCK - before, 0) : (block + 1) * BLOCK - before]
        rows.append((series_id, block, _FIRST, *members[0]))
        if numbers := [point for point in members if not point[3]]:
            rows.append((series_id, block, _LOWEST, *min(numbers, key=_VALUE)))
            rows.append((series_id, block, _HIGHEST, *max(numbers, key=_VALUE)))
    insert(_UPSERT, rows)
