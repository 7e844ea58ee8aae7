"""Reads a few figures of very many candidates. The callers have found the candidates within one project."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import msgspec
from django.db import connection

from database.statements import batches, fetch, placeholders
from tracking.sql.metrics import VALUE_OR_NULL

# Which keys an experiment has is judged from its newest and its oldest candidates, so the cost has a bound.
_NEWEST_AND_OLDEST = " UNION ".join(
    f"""SELECT * FROM (
        SELECT id, experiment_id FROM tracking_candidate WHERE experiment_id = %s AND deleted_at IS NULL
        ORDER BY {order} LIMIT {limit}) ends"""
    for order, limit in (("start_time DESC, eid", 150), ("start_time, eid DESC", 50))
)

COLUMNS = {"last": ("value", "step"), "min": ("minimum", "minimum_step"), "max": ("maximum", "maximum_step")}
# SQLite joins at most 64 tables, and PostgreSQL plans many slowly.
_KEYS_PER_STATEMENT = 12


def newest_and_oldest(experiment_ids: Sequence[int]) -> list[int]:
    """Return the ids of each experiment's 150 newest and 50 oldest active candidates."""
    sql = " UNION ".join([_NEWEST_AND_OLDEST] * len(experiment_ids))
    return [pk for pk, _ in fetch(sql, [pk for pk in experiment_ids for _ in range(2)])] if experiment_ids else []


def metric_keys(ids: Collection[int]) -> list[str]:
    among, value = _among("candidate_id", ids)
    return [key for (key,) in fetch(f"SELECT DISTINCT key FROM tracking_metricseries WHERE {among}", [value])]


def metric_counts(experiment_id: int) -> dict[str, int]:
    """Count how many of the experiment's active candidates have each metric."""
    active = "c.experiment_id = %s AND c.deleted_at IS NULL"
    if not _on_sqlite():
        joined = "tracking_candidate c JOIN tracking_metricseries s ON s.candidate_id = c.id"
        return dict(fetch(f"SELECT s.key, count(*) FROM {joined} WHERE {active} GROUP BY 1", [experiment_id]))
    # SQLite groups by sorting. Most candidates have the same keys, so it is faster to sort one list for each.
    own = "SELECT json_group_array(key) FROM tracking_metricseries WHERE candidate_id = c.id"
    counts: Counter[str] = Counter()
    sql = f"SELECT ({own}), count(*) FROM tracking_candidate c WHERE {active} GROUP BY 1"
    for keys, count in fetch(sql, [experiment_id]):
        counts.update(dict.fromkeys(msgspec.json.decode(keys), count))
    return counts


def param_keys(ids: Collection[int]) -> list[tuple[str, int, bool]]:
    """Return each param's key, how many of these candidates have it, and whether their values differ."""
    among, value = _among("owner_id", ids)
    return fetch(
        f"SELECT key, count(*), min(value) <> max(value) FROM tracking_param WHERE {among} GROUP BY 1", [value]
    )


def tag_values(experiment_id: int, key: str) -> list[str]:
    """Return the distinct values that the experiment's active candidates have for the tag."""
    rows = fetch(
        "SELECT DISTINCT t.value FROM tracking_candidate c CROSS JOIN tracking_candidatetag t "
        "WHERE c.experiment_id = %s AND c.deleted_at IS NULL AND t.owner_id = c.id AND t.key = %s",
        [experiment_id, key],
    )
    return [value for (value,) in rows]


def best_scores(objectives: Mapping[int, tuple[str, str, bool]]) -> dict[int, tuple[float, int]]:
    """Return each experiment's best score and the iid that has it. An objective is a key, a summary and `maximize`."""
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


def summaries(ids: Collection[int], keys: Collection[str], summary: str) -> list[tuple[int, str, float, int]]:
    """Return the last, min or max of these metrics. A row is the candidate, the key, the value and the step."""
    among, value = _among("candidate_id", ids)
    among_keys, key_list = _keys("key", keys)
    sql = f"SELECT candidate_id, key, {_or_nan('s')}, step FROM ({_series(summary)}) s WHERE {among} AND {among_keys}"
    return [(pk, key, float(number), step) for pk, key, number, step in fetch(sql, [value, *key_list])]


def at_best_step(
    ids: Collection[int], keys: Collection[str], objective: str, summary: str
) -> list[tuple[int, str, float, int]]:
    """Return rows as `summaries` does, at the objective's best step. A series with no point there gives its last."""
    among, value = _among("s.candidate_id", ids)
    among_keys, key_list = _keys("s.key", keys)
    rows = fetch(
        f"""
        SELECT s.candidate_id, s.key, {_or_nan("s")}, s.step, {_at_best_step("s")}, best.step FROM ({_series("last")}) s
        LEFT JOIN ({_series(summary)}) best ON best.candidate_id = s.candidate_id AND best.key = %s
        WHERE {among} AND {among_keys}
        """,
        [objective, value, *key_list],
    )
    return [
        (pk, key, float(last), step) if then is None else (pk, key, float(then), best_step)
        for pk, key, last, step, then, best_step in rows
    ]


def values(ids: Collection[int], keys: Sequence[str], objective: str, summary: str) -> dict[str, dict[int, float]]:
    """Return, by key and candidate, the values of `summaries` for the objective and of `at_best_step` for other keys.

    One row for each candidate takes half the time of one for each value.
    """
    table, value = _table_of(ids)
    found = {}
    for batch in batches(keys, _KEYS_PER_STATEMENT):
        columns, joined = [], {} if summary == "last" else {"best": (summary, objective)}
        for at, key in enumerate(batch):
            name = "best" if key == objective and summary != "last" else f"s{at}"
            joined.setdefault(name, ("last", key))
            then = _at_best_step(name) if key != objective and summary != "last" else "NULL"
            columns.append(f"CASE WHEN {name}.id IS NOT NULL THEN coalesce({then}, {_or_nan(name)}) END")
        joins = " ".join(
            f"LEFT JOIN ({_series(kind)}) {name} ON {name}.candidate_id = ids.value AND {name}.key = %s"
            for name, (kind, _) in joined.items()
        )
        sql = f"SELECT ids.value, {', '.join(columns)} FROM {table} {joins}"
        rows = fetch(sql, [value, *(key for _, key in joined.values())])
        for at, key in enumerate(batch, 1):
            found[key] = {row[0]: float(row[at]) for row in rows if row[at] is not None}
    return found


def params(ids: Collection[int], keys: Collection[str]) -> list[tuple[int, str, str]]:
    """Return the params with these keys. A row is the candidate, the key and the value."""
    among, value = _among("owner_id", ids)
    among_keys, key_list = _keys("key", keys)
    return fetch(f"SELECT owner_id, key, value FROM tracking_param WHERE {among} AND {among_keys}", [value, *key_list])


def param_signatures(ids: Collection[int], keys: Collection[str], *, without: bool) -> dict[int, object]:
    """Return, by candidate, something that is equal where the params with these keys, or all others, are equal.

    One that has none of them is left out, or has None.
    """
    if len(keys) == 1 and not without:
        table, value = _table_of(ids)
        own = "tracking_param p WHERE owner_id = ids.value AND p.key = %s"
        return dict(fetch(f"SELECT owner_id, p.value FROM {table} CROSS JOIN {own}", [value, *keys]))
    if without:
        # On SQLite, NOT IN would add a sixth.
        wanted, key_list = " AND ".join(["key <> %s"] * len(keys)) or "TRUE", list(keys)
    else:
        wanted, key_list = _keys("key", keys)
    if _on_sqlite():
        # It reads them from an index, in the order of their keys.
        table, value = _table_of(ids)
        own = f"SELECT json_group_object(key, value) FROM tracking_param WHERE owner_id = ids.value AND {wanted}"
        return dict(fetch(f"SELECT ids.value, nullif(({own}), '{{}}') FROM {table}", [*key_list, value]))
    # A hash of 64 bits that ignores the order. Sorting each candidate's params takes three times as long.
    among, value = _among("owner_id", ids)
    digest = "bit_xor(hashtextextended(value, hashtextextended(key, 0)))"
    sql = f"SELECT owner_id, {digest} FROM tracking_param WHERE {among} AND {wanted} GROUP BY 1"
    return dict(fetch(sql, [value, *key_list]))


def _series(summary: str) -> str:
    """Return SQL for each series with the `number` and the `step` of this summary."""
    column, step = COLUMNS[summary]
    number = VALUE_OR_NULL if summary == "last" else f"{column} AS number"
    return f"SELECT id, candidate_id, key, {number}, {step} AS step FROM tracking_metricseries"


def _at_best_step(series: str) -> str:
    """Return SQL for the series' latest value at the step of `best`: NULL if there is none, or it ends there."""
    return f"""(SELECT {_or_nan("p")} FROM (
        SELECT {VALUE_OR_NULL} FROM tracking_metricpoint
        WHERE series_id = {series}.id AND step = best.step AND {series}.step > best.step
        ORDER BY timestamp DESC, step DESC, value DESC LIMIT 1) p)"""


def _or_nan(table: str) -> str:
    """Return SQL that gives NaN for NULL, which is then free to mean missing. SQLite gives text that float() reads."""
    return f"coalesce({table}.number, 'NaN')"


def _table_of(ids: Collection[int]) -> tuple[str, str]:
    """Return SQL for a table `ids` with the column `value`, and its one parameter."""
    listed = msgspec.json.encode(sorted(ids)).decode()
    return ("json_each(%s) ids", listed) if _on_sqlite() else ("unnest(%s::int8[]) ids(value)", f"{{{listed[1:-1]}}}")


def _among(column: str, ids: Collection[int]) -> tuple[str, str]:
    """Return SQL that tests a column against any number of ids, and its one parameter."""
    table, value = _table_of(ids)
    return f"{column} IN (SELECT value FROM {table})" if _on_sqlite() else f"{column} = ANY(%s::int8[])", value


def _keys(column: str, keys: Collection[str]) -> tuple[str, list[str]]:
    # No key is empty. A second one also keeps SQLite from the key-first index, which spans every project.
    listed = [*keys, ""]
    return f"{column} IN ({placeholders(listed)})", listed


def _unindexed(column: str) -> str:
    return f"+{column}" if _on_sqlite() else column


def _on_sqlite() -> bool:
    return connection.vendor == "sqlite"
