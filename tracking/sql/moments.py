"""Pairs metrics where a step holds several values, as when a script gives no step or a run is resumed.

The time then tells which value of another metric belongs to the objective's best. If the best itself is repeated at
its step, the last time counts.
"""

import math
from collections.abc import Collection, Iterator

from database.statements import fetch
from tracking.sql.leaderboard import COLUMNS, ids_table, key_condition

# NULL is then free to mean missing. SQLite gives text that float() reads.
_NUMBER = "CASE WHEN is_nan THEN 'NaN' ELSE value END"
# Of the last point at the best step: that it is not the best, or not the only one of its millisecond.
_IS_NOT_JUST_THE_BEST = """is_nan OR value <> m.best OR (
    SELECT count(*) FROM tracking_metricpoint
    WHERE series_id = m.id AND timestamp = p.timestamp AND step = m.step) > 1"""


def beside_best(
    ids: Collection[int], keys: Collection[str], objective: str, summary: str
) -> Iterator[tuple[int, str, float, int | None]]:
    """Yield rows as `summaries` does, for the candidates that logged the objective again at the step of its best.

    A series with no value that surely belongs to the best gives its last, with None for a step.
    """
    column, step = COLUMNS[summary]
    table, value = ids_table(ids)
    among_keys, key_list = key_condition("s.key", keys)
    own, other = "m.id", "s.id"
    earlier, later = "AND timestamp < m.at", "AND timestamp > m.at"
    rows = fetch(
        f"""
        WITH repeated AS MATERIALIZED (
            SELECT m.* FROM (
                SELECT s.id, s.candidate_id, s.{step} AS step, s.{column} AS best
                FROM {table} CROSS JOIN tracking_metricseries s
                WHERE s.candidate_id = ids.value AND s.key = %s AND s.count > 1 AND s.{column} IS NOT NULL) m
            WHERE {_seek(_IS_NOT_JUST_THE_BEST, own, "DESC")}),
        best AS MATERIALIZED (
            SELECT m.*, {_seek("timestamp", own, "DESC", "AND value = m.best AND NOT is_nan")} AS at FROM repeated m),
        moment AS MATERIALIZED (
            SELECT m.*, {_seek("timestamp", own, "ASC")} AS began, {_seek("timestamp", own, "DESC")} AS ended,
                {_seek("timestamp", own, "DESC", earlier)} AS previous, {_seek("timestamp", own, "ASC", later)} AS next,
                {_count_at(own)} AS twins
            FROM best m)
        SELECT s.candidate_id, s.key, m.step, CASE WHEN NOT s.is_nan THEN s.value END, CASE
            WHEN m.twins > 1 OR {_count_at(other)} > 1 THEN NULL
            WHEN {_count_at(other)} = 1 THEN {_seek(_NUMBER, other, "ASC", "AND timestamp = m.at")}
            WHEN {_seek("timestamp", other, "ASC")} >= m.began AND {_seek("timestamp", other, "DESC")} >= m.ended
                THEN {_seek(_NUMBER, other, "ASC", f"{later} AND timestamp < coalesce(m.next, {2**63 - 1})")}
            WHEN {_seek("timestamp", other, "ASC")} <= m.began AND {_seek("timestamp", other, "DESC")} <= m.ended
                THEN {_seek(_NUMBER, other, "DESC", f"{earlier} AND timestamp > coalesce(m.previous, -1)")}
            END
        FROM moment m CROSS JOIN tracking_metricseries s WHERE s.candidate_id = m.candidate_id AND {among_keys}
        """,
        [value, objective, *key_list],
    )
    for pk, key, best_step, last, then in rows:
        yield (pk, key, math.nan if last is None else last, None) if then is None else (pk, key, float(then), best_step)


def _seek(what: str, series: str, direction: str, condition: str = "") -> str:
    """Return SQL for something of the series' first or last point at the best step that meets the condition."""
    return f"""(SELECT {what} FROM tracking_metricpoint p WHERE series_id = {series} AND step = m.step {condition}
        ORDER BY timestamp {direction} LIMIT 1)"""


def _count_at(series: str) -> str:
    """Return SQL for how many points the series has at the very step and time of the best."""
    return f"""(SELECT count(*) FROM tracking_metricpoint
        WHERE series_id = {series} AND timestamp = m.at AND step = m.step)"""
