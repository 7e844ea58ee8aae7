"""Writes points in bulk, keeping each series' summary true, and reads a history."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from operator import itemgetter
from typing import Any

from django.db import connection

from database.statements import batches, change, fetch, insert
from protocol.messages import Metric
from tracking.sql import landmarks

Point = tuple[int, int, float, bool]
"""Step, timestamp, value and the NaN flag."""

_STEP, _VALUE, _RECENCY = itemgetter(0), itemgetter(2), itemgetter(0, 1, 2)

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
_INSERT_POINTS = "INSERT INTO tracking_metricpoint (series_id, step, timestamp, value, is_nan)"


def as_point(metric: Metric) -> Point:
    is_nan = metric.value != metric.value
    # Adding 0.0 turns -0.0, which only PostgreSQL would keep, into 0.0.
    return metric.step or 0, metric.timestamp, 0.0 if is_nan else metric.value + 0.0, is_nan


def append(candidate_id: int, metrics: Iterable[Metric]) -> None:
    """The caller holds the candidate's lock. The cost does not depend on how long the histories are."""
    by_key: defaultdict[str, list[Point]] = defaultdict(list)
    for metric in metrics:
        by_key[metric.key].append(as_point(metric))
    append_points(candidate_id, by_key)


def append_points(candidate_id: int, by_key: Mapping[str, list[Point]]) -> int:
    """Like `append`, and gives the number of points that were new."""
    summaries = [(candidate_id, key, len(points), *_summary(points)) for key, points in by_key.items()]
    series = insert(_UPSERT_SERIES, summaries)
    by_series = {series_id: by_key[key] for series_id, key, _ in series}
    inserted = _insert_on_sqlite(by_series) if connection.vendor == "sqlite" else _insert_on_postgresql(by_series)
    for series_id, key, count in series:
        points = by_key[key]
        # A repeated point changes nothing in the summary but the count.
        if repeated := len(points) - inserted[series_id]:
            change("UPDATE tracking_metricseries SET count = count - %s WHERE id = %s", [repeated, series_id])
        landmarks.note(series_id, points, before=count - len(points), after=count - repeated)
    return sum(inserted.values())


def history(
    project_id: int, run_id: str, key: str, after: Point | None, limit: int
) -> list[tuple[int, int, float | None]]:
    """Step, timestamp and value (None for NaN), by timestamp, step and value, from behind the point `after`."""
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
    # Of equals, min and max give the first: here that is the earliest step.
    numbers = sorted([point for point in points if not point[3]], key=_STEP)
    latest = max(points, key=_RECENCY)
    if not numbers:
        return *latest, None, None, None, None
    lowest, highest = min(numbers, key=_VALUE), max(numbers, key=_VALUE)
    return *latest, lowest[2], lowest[0], highest[2], highest[0]


def _insert_on_sqlite(by_series: dict[int, list[Point]]) -> dict[int, int]:
    inserted = dict.fromkeys(by_series, 0)
    for series_id, points in by_series.items():
        # Few sizes of statement, so that each is compiled once.
        for batch in batches(points, 100):
            params = list(chain.from_iterable(batch))
            # sqlite3 binds a bool several times more slowly than an int.
            params[3::4] = map(int, params[3::4])
            rows = ",".join(["(%s,%s,%s,%s)"] * len(batch))
            sql = f"{_INSERT_POINTS} SELECT %s, * FROM (VALUES {rows}) WHERE TRUE ON CONFLICT DO NOTHING"
            inserted[series_id] += change(sql, [series_id, *params])
    return inserted


def _insert_on_postgresql(by_series: dict[int, list[Point]]) -> dict[int, int]:
    rows = [(series_id, *point) for series_id, points in by_series.items() for point in points]
    # Five array literals cost far less to build and to parse than thousands of parameters.
    arrays = [f"{{{','.join(map(repr, column))}}}" for column in zip(*rows, strict=True)]
    inserted = fetch(
        f"{_INSERT_POINTS} SELECT * FROM unnest(%s::int8[], %s::int8[], %s::int8[], %s::float8[], %s::bool[]) "
        "ON CONFLICT DO NOTHING RETURNING series_id",
        arrays,
    )
    return Counter(series_id for (series_id,) in inserted)
