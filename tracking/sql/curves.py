"""Downsamples a long series inside the database, to points that were really logged."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from django.db import connection, transaction

from database.statements import fetch, placeholders

_POINT = "step, timestamp, value, is_nan"
_KEY = "timestamp, step, value, is_nan"
_KEY_BACKWARDS = "timestamp DESC, step DESC, value DESC, is_nan DESC"

BY_TIME = itemgetter(1, 0, 2, 3)
"""Sorts points as the table's key does."""


class ChartPoint(NamedTuple):
    """A `tracking.records.Point` with names for its fields."""

    step: int
    timestamp: int
    value: float
    is_nan: bool


class SeriesRange(NamedTuple):
    """Some of the points of one series. Every field is a whole number, so they can stand in the SQL itself."""

    series_id: int
    first_step: int | None = None
    last_step: int | None = None
    first_timestamp: int | None = None
    last_timestamp: int | None = None

    @property
    def condition(self) -> str:
        bounds = zip(("series_id =", "step >=", "step <=", "timestamp >=", "timestamp <="), self, strict=True)
        return " AND ".join(f"{comparison} {bound:d}" for comparison, bound in bounds if bound is not None)


def all_points(series_ids: Sequence[int]) -> dict[int, list[ChartPoint]]:
    """Return every point of each of these series, in no order."""
    points: dict[int, list[ChartPoint]] = {pk: [] for pk in series_ids}
    sql = f"SELECT series_id, {_POINT} FROM tracking_metricpoint WHERE series_id IN ({placeholders(series_ids)})"
    for row in fetch(sql, series_ids) if series_ids else []:
        points[row[0]].append(ChartPoint._make(row[1:]))
    return points


def stored_extremes(series_range: SeriesRange) -> list[ChartPoint]:
    """Return the points that `downsampling` noted in this range, by time. A short series has none."""
    rows = fetch(f"SELECT {_POINT} FROM tracking_metriclandmark WHERE {series_range.condition}")
    return list(map(ChartPoint._make, dict.fromkeys(sorted(rows, key=BY_TIME))))


def neighbouring_times(series_id: int, first_timestamp: int, last_timestamp: int) -> tuple[int | None, int | None]:
    """Return the times of the nearest stored extremes before and after these two."""
    [(before, after)] = fetch(
        "SELECT max(timestamp) FILTER (WHERE timestamp < %s), min(timestamp) FILTER (WHERE timestamp > %s) "
        "FROM tracking_metriclandmark WHERE series_id = %s",
        [first_timestamp, last_timestamp, series_id],
    )
    return before, after


def count_and_times(series_range: SeriesRange) -> tuple[int, int | None, int | None]:
    """Return how many points the range has, and their first and last timestamp."""
    sql = f"SELECT count(*), min(timestamp), max(timestamp) FROM tracking_metricpoint WHERE {series_range.condition}"
    [(count, first, last)] = fetch(sql)
    return count, first, last


def last_point(series_range: SeriesRange) -> list[ChartPoint]:
    """Return the range's last point in a list, which is empty if it has none."""
    sql = f"SELECT {_POINT} FROM tracking_metricpoint WHERE {series_range.condition} ORDER BY {_KEY_BACKWARDS} LIMIT 1"
    return list(map(ChartPoint._make, fetch(sql)))


def compute_extremes(series_range: SeriesRange, start: ChartPoint, width: int) -> list[ChartPoint]:
    """Cut the points from `start` on into blocks of `width`, and return each block's first, lowest and highest.

    It gives what `downsampling.first_and_extremes` would, without fetching the points, which takes twice as long.
    """
    onwards = f"SELECT {_KEY} {_from(series_range, _qualified('edge'))} ORDER BY {_KEY}"
    extreme = f"SELECT {_KEY} FROM ({onwards} LIMIT {width:d}) block WHERE NOT is_nan ORDER BY value"

    def point(alias: str, key: str) -> str:
        if connection.vendor == "postgresql":
            return f"LATERAL ({key}) {alias} ON true"
        # SQLite has no LATERAL, but finds the row again by its key.
        same_key = f"{alias}.series_id = {series_range.series_id:d} AND ({_qualified(alias)}) = ({key})"
        return f"tracking_metricpoint {alias} ON {same_key}"

    rows = _fetch_by_index(
        f"""
        WITH RECURSIVE edge AS (
            SELECT * FROM (SELECT {_KEY} {_from(series_range, "%s,%s,%s,%s")} ORDER BY {_KEY} LIMIT 1) head
            UNION ALL
            SELECT {_qualified("next")} FROM edge JOIN {point("next", f"{onwards} LIMIT 1 OFFSET {width:d}")})
        SELECT {_qualified("edge", _POINT)}, {_qualified("low", _POINT)}, {_qualified("high", _POINT)} FROM edge
        LEFT JOIN {point("low", f"{extreme} LIMIT 1")} LEFT JOIN {point("high", f"{extreme} DESC LIMIT 1")}
        """,
        BY_TIME(start),
    )
    return [ChartPoint._make(row[at : at + 4]) for row in rows for at in (0, 4, 8) if row[at] is not None]


def _fetch_by_index(sql: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Fetch with scans turned off. PostgreSQL takes a new series for short, and would sort it for each block."""
    if connection.vendor != "postgresql":
        return fetch(sql, params)
    with transaction.atomic():
        fetch("SELECT set_config(name, 'off', true) FROM unnest('{enable_seqscan,enable_bitmapscan,jit}'::text[]) name")
        return fetch(sql, params)


def _from(series_range: SeriesRange, start: str) -> str:
    return f"FROM tracking_metricpoint WHERE {series_range.condition} AND ({_KEY}) >= ({start})"


def _qualified(alias: str, columns: str = _KEY) -> str:
    return ", ".join(f"{alias}.{column}" for column in columns.split(", "))
