"""Writes points in bulk, keeping each series' summary true, and reads a history."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import Any

from django.db import connection

from database.statements import batches, execute, fetch, insert
from tracking.records import Point
from tracking.sql import downsampling

VALUE_OR_NULL = "CASE WHEN NOT is_nan THEN value END AS number"

_IS_LATER = "(excluded.step, excluded.timestamp, excluded.value) > (s.step, s.timestamp, s.value)"
_IS_LOWER = "s.minimum IS NULL OR (excluded.minimum, excluded.minimum_step) < (s.minimum, s.minimum_step)"
_IS_HIGHER = "s.maximum IS NULL OR (excluded.maximum, s.maximum_step) > (s.maximum, excluded.maximum_step)"
_REPLACED_WHEN = {
    **dict.fromkeys(["step", "timestamp", "value", "is_nan"], _IS_LATER),
    **dict.fromkeys(["minimum", "minimum_step"], _IS_LOWER),
    **dict.fromkeys(["maximum", "maximum_step"], _IS_HIGHER),
}
_MERGE = ", ".join(f"{c} = CASE WHEN {when} THEN excluded.{c} ELSE s.{c} END" for c, when in _REPLACED_WHEN.items())
_UPSERT_SERIES = f"""
    INSERT INTO tracking_metricseries AS s (candidate_id, key, count, {", ".join(_REPLACED_WHEN)}) VALUES {{rows}}
    ON CONFLICT (candidate_id, key) DO UPDATE SET count = s.count + excluded.count, {_MERGE}
    RETURNING id, key, count
"""
_INTO_POINTS = "INTO tracking_metricpoint (series_id, step, timestamp, value, is_nan)"
_INSERT_FEW = f"INSERT {_INTO_POINTS} VALUES {{rows}} ON CONFLICT DO NOTHING RETURNING series_id"
# A long series goes in by the hundred, so that one compiled statement serves.
_BULK = 100
_SQLITE_INSERT = {
    has_nan: f"INSERT OR IGNORE {_INTO_POINTS} VALUES {','.join([f'(?1,?,?,?,{flag})'] * _BULK)}"
    for has_nan, flag in ((False, "0"), (True, "?"))
}
_POSTGRESQL_INSERT = f"""
    INSERT {_INTO_POINTS} SELECT %s, * FROM unnest(%s::int8[], %s::int8[], %s::float8[], %s::bool[])
    ON CONFLICT DO NOTHING
"""


def append_points(candidate_id: int, by_key: Mapping[str, list[Point]]) -> int:
    """Store points, update each series' summary, and return how many were new. The caller holds the candidate's lock.

    The cost does not depend on how long the histories are.
    """
    summaries = [(candidate_id, key, len(points), *_summary(points)) for key, points in by_key.items()]
    series = insert(_UPSERT_SERIES, summaries)
    inserted = _insert_points({series_id: by_key[key] for series_id, key, _ in series})
    for series_id, key, count in series:
        points = by_key[key]
        # A repeated point changes nothing in the summary but the count.
        if repeated := len(points) - inserted[series_id]:
            execute("UPDATE tracking_metricseries SET count = count - %s WHERE id = %s", [repeated, series_id])
        downsampling.record_extremes(series_id, points, before=count - len(points), after=count - repeated)
    return sum(inserted.values())


def history(
    project_id: int, run_id: str, key: str, after: Point | None, limit: int
) -> list[tuple[int, int, float | None]]:
    """Return the step, timestamp and value (None for NaN) of the points behind `after`, in MLflow's order."""
    sql = f"""
        SELECT step, timestamp, {VALUE_OR_NULL} FROM tracking_metricpoint WHERE series_id = (
            SELECT s.id FROM tracking_metricseries s JOIN tracking_candidate c ON c.id = s.candidate_id
            WHERE c.project_id = %s AND c.eid = %s AND s.key = %s)
    """
    params: list[Any] = [project_id, run_id, key]
    if after:
        sql += " AND (timestamp, step, value, is_nan) > (%s, %s, %s, %s)"
        params += [after[1], after[0], *after[2:]]
    return fetch(f"{sql} ORDER BY timestamp, step, value, is_nan LIMIT %s", [*params, limit])


def _summary(points: list[Point]) -> tuple[Any, ...]:
    in_order = sorted(points)
    match downsampling.first_and_extremes(in_order):
        case _, lowest, highest:
            return *in_order[-1], lowest[2], lowest[0], highest[2], highest[0]
    return *in_order[-1], None, None, None, None


def _insert_points(by_series: dict[int, list[Point]]) -> Counter[int]:
    """Insert the points, and return how many of each series were new."""
    inserted: Counter[int] = Counter()
    insert_many = _insert_many_on_sqlite if connection.vendor == "sqlite" else _insert_many_on_postgresql
    rest: list[tuple[Any, ...]] = []
    for series_id, points in by_series.items():
        in_bulk = len(points) - len(points) % _BULK
        if in_bulk:
            inserted[series_id] = insert_many(series_id, points[:in_bulk])
        rest += [(series_id, *point) for point in points[in_bulk:]]
    for (series_id,) in insert(_INSERT_FEW, rest):
        inserted[series_id] += 1
    return inserted


def _insert_many_on_sqlite(series_id: int, points: list[Point]) -> int:
    inserted = 0
    for batch in batches(points, _BULK):
        params = [series_id, *chain.from_iterable(batch)]
        # Binding a flag costs more than the rest of the row.
        if not (has_nan := any(params[4::4])):
            del params[4::4]
        inserted += execute(_SQLITE_INSERT[has_nan], params)
    return inserted


def _insert_many_on_postgresql(series_id: int, points: list[Point]) -> int:
    # Four array literals cost far less to build and to parse than thousands of parameters.
    arrays = [f"{{{','.join(map(repr, column))}}}" for column in zip(*points, strict=True)]
    return execute(_POSTGRESQL_INSERT, [series_id, *arrays], prepare=True)
