"""Reads a few figures of very many candidates. The callers have found the candidates within one project."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db import connection

from database.statements import fetch, placeholders

# Which keys an experiment has is judged from its newest and its oldest candidates, so the cost has a bound.
_SURVEYED = " UNION ".join(
    f"""SELECT * FROM (
        SELECT id, experiment_id FROM tracking_candidate WHERE experiment_id = %s AND deleted_at IS NULL
        ORDER BY {order} LIMIT {limit}) ends"""
    for order, limit in (("start_time DESC, eid", 150), ("start_time, eid DESC", 50))
)

COLUMNS = {"last": ("value", "step"), "min": ("minimum", "minimum_step"), "max": ("maximum", "maximum_step")}


def surveyed(experiment_ids: Sequence[int]) -> list[int]:
    sql = " UNION ".join([_SURVEYED] * len(experiment_ids))
    return [pk for pk, _ in fetch(sql, [pk for pk in experiment_ids for _ in range(2)])] if experiment_ids else []


def metric_keys(ids: Collection[int]) -> list[tuple[int, str, int]]:
    """Experiment, key, and how many of these candidates have it."""
    among, value = _among("s.candidate_id", ids)
    return fetch(
        "SELECT c.experiment_id, s.key, count(*) FROM tracking_metricseries s "
        f"JOIN tracking_candidate c ON c.id = s.candidate_id WHERE {among} GROUP BY 1, 2",
        [value],
    )


def param_keys(ids: Collection[int]) -> list[tuple[str, int, bool]]:
    """Key, how many of these candidates have it, and whether their values differ."""
    among, value = _among("owner_id", ids)
    return fetch(
        f"SELECT key, count(*), min(value) <> max(value) FROM tracking_param WHERE {among} GROUP BY 1", [value]
    )


def tag_values(ids: Collection[int], key: str) -> dict[int, str]:
    """By experiment, a value that one of these candidates has."""
    among, value = _among("t.owner_id", ids)
    rows = fetch(
        "SELECT c.experiment_id, max(t.value) FROM tracking_candidatetag t "
        f"JOIN tracking_candidate c ON c.id = t.owner_id WHERE {among} AND {_unindexed('t.key')} = %s GROUP BY 1",
        [value, key],
    )
    return dict(rows)


def best_scores(objectives: Mapping[int, tuple[str, str, bool]]) -> dict[int, tuple[float, int]]:
    """By experiment, the best score and the iid that has it. An objective is a key, a summary and `maximize`."""
    parts, params = [], []
    for experiment_id, (key, summary, maximize) in objectives.items():
        column = f"s.{COLUMNS[summary][0]}"
        parts.append(f"""SELECT * FROM (
            SELECT c.experiment_id, {column}, c.iid FROM tracking_candidate c CROSS JOIN tracking_metricseries s
            WHERE c.experiment_id = %s AND c.deleted_at IS NULL AND s.candidate_id = c.id AND s.key = %s
              AND {"NOT s.is_nan" if summary == "last" else f"{column} IS NOT NULL"}
            ORDER BY {column} {"DESC" if maximize else "ASC"}, c.start_time DESC, c.eid LIMIT 1) best""")
        params += [experiment_id, key]
    return {pk: (score, iid) for pk, score, iid in fetch(" UNION ALL ".join(parts), params)} if parts else {}


def summaries(ids: Collection[int], keys: Collection[str], summary: str) -> list[tuple[int, str, float | None, int]]:
    """Candidate, key, value and step. None stands for NaN."""
    among, value = _among("candidate_id", ids)
    number, step = _number(summary), COLUMNS[summary][1]
    among_keys, key_list = _keys("key", keys)
    return fetch(
        f"SELECT candidate_id, key, {number}, {step} FROM tracking_metricseries WHERE {among} AND {among_keys}",
        [value, *key_list],
    )


def values(ids: Collection[int], key: str, summary: str) -> list[tuple[int, float | None]]:
    """What `summaries` gives for one key, without what a ranking does not need."""
    among, value = _among("candidate_id", ids)
    among_keys, key_list = _keys("key", [key])
    return fetch(
        f"SELECT candidate_id, {_number(summary)} FROM tracking_metricseries WHERE {among} AND {among_keys}",
        [value, *key_list],
    )


def at_best_step(
    ids: Collection[int], keys: Collection[str], objective: str, summary: str
) -> list[tuple[int, str, float | None, int]]:
    """Like `summaries`, at the step of the objective's min or max. A series with no point there gives its last."""
    among, value = _among("s.candidate_id", ids)
    among_keys, key_list = _keys("s.key", keys)
    best = f"o.{COLUMNS[summary][1]}"
    latest = f"FROM tracking_metricpoint WHERE series_id = s.id AND step = {best} AND s.step > {best}"
    latest += " ORDER BY timestamp DESC, step DESC, value DESC LIMIT 1"
    if _on_sqlite():
        key = f"(SELECT timestamp, step, value {latest})"
        point = f"tracking_metricpoint p ON p.series_id = s.id AND (p.timestamp, p.step, p.value) = {key}"
    else:
        point = f"LATERAL (SELECT * {latest}) p ON true"
    return fetch(
        f"""
        SELECT s.candidate_id, s.key, CASE WHEN NOT coalesce(p.is_nan, s.is_nan) THEN coalesce(p.value, s.value) END,
               coalesce(p.step, s.step)
        FROM tracking_metricseries s
        LEFT JOIN tracking_metricseries o ON o.candidate_id = s.candidate_id AND o.key = %s
        LEFT JOIN {point}
        WHERE {among} AND {among_keys}
        """,
        [objective, value, *key_list],
    )


def params(ids: Collection[int], keys: Collection[str]) -> list[tuple[int, str, str]]:
    among, value = _among("owner_id", ids)
    among_keys, key_list = _keys("key", keys)
    return fetch(f"SELECT owner_id, key, value FROM tracking_param WHERE {among} AND {among_keys}", [value, *key_list])


def signatures(ids: Collection[int], keys: Collection[str], *, without: bool) -> dict[int, str]:
    """Each candidate's params with these keys, or all others, as JSON. Equal params give equal text; none, no entry."""
    among, value = _among("owner_id", ids)
    among_keys, key_list = _keys("key", keys)
    # SQLite has no ORDER BY in an aggregate, but reads these from an index, in the order of their keys.
    as_json = "json_group_object(key, value)" if _on_sqlite() else "json_object_agg(key, value ORDER BY key)::text"
    rows = fetch(
        f"SELECT owner_id, {as_json} FROM tracking_param "
        f"WHERE {among} AND {'NOT' if without else ''} ({among_keys}) GROUP BY owner_id",
        [value, *key_list],
    )
    return dict(rows)


def _number(summary: str) -> str:
    return "CASE WHEN NOT is_nan THEN value END" if summary == "last" else COLUMNS[summary][0]


def _among(column: str, ids: Collection[int]) -> tuple[str, Any]:
    """One parameter, however many ids."""
    if _on_sqlite():
        return f"{column} IN (SELECT value FROM json_each(%s))", json.dumps(sorted(ids))
    return f"{column} = ANY(%s::int8[])", f"{{{','.join(map(str, ids))}}}"


def _keys(column: str, keys: Collection[str]) -> tuple[str, list[str]]:
    # No key is empty. A second one also keeps SQLite from the key-first index, which spans every project.
    listed = [*keys, ""]
    return f"{column} IN ({placeholders(listed)})", listed


def _unindexed(column: str) -> str:
    return f"+{column}" if _on_sqlite() else column


def _on_sqlite() -> bool:
    return connection.vendor == "sqlite"
