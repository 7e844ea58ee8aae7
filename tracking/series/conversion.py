"""Turns the points that release 0.1.0 kept as rows into chunks. Each step stands alone, so it can stop anywhere."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from django.db import connection

from database.lists import among
from database.statements import execute, fetch
from database.transactions import write_transaction
from tracking.models import MetricPoint
from tracking.series import rows, store
from tracking.series.points import Points, in_order

POINTS_PER_STEP = 100_000
_KEY = "series_id, timestamp, step, value, is_nan"


def is_needed() -> bool:
    return MetricPoint.objects.exists()


def remaining() -> int:
    return MetricPoint.objects.count()


def convert() -> Iterator[int]:
    """Move all rows into chunks, and yield the number in each transaction. Nothing else may write meanwhile."""
    first_series = 0
    while True:
        with write_transaction():
            # On PostgreSQL, a scan from the start would pass over all that was deleted.
            rest = "FROM tracking_metricpoint WHERE series_id >= %s"
            if not (found := fetch(f"SELECT {_KEY} {rest} ORDER BY {_KEY} LIMIT {POINTS_PER_STEP}", [first_series])):
                break
            points = {
                pk: in_order([Points.from_rows([(step, time, value, is_nan) for _, time, step, value, is_nan in own])])
                for pk, own in groupby(found, itemgetter(0))
            }
            condition, ids = among("id", points)
            store.apply(list(store.plan([(each, points[each.id]) for each in rows.series_where(condition, [ids])])))
            last = found[-1]
            execute(
                f"DELETE {rest} AND series_id <= %s AND ({_KEY}) <= (%s, %s, %s, %s, %s)",
                [first_series, last[0], *last],
            )
            first_series = last[0]
        yield len(found)
    if connection.vendor == "postgresql":
        execute("TRUNCATE tracking_metricpoint", [])  # Gives the room back.
