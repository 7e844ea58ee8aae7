"""Reads a few figures of very many candidates. The callers have found the candidates within one project."""

import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

import msgspec
from django.db import connection

from database.lookups import MAX_BOUND_VALUES
from database.statements import batches, fetch, placeholders
from tracking.sql.metrics import VALUE_OR_NULL

_NEWEST_AND_OLDEST = " UNION ".join(
    f"""SELECT * FROM (
        SELECT id FROM tracking_candidate WHERE experiment_id = %s AND deleted_at IS NULL
        ORDER BY {order} LIMIT {limit}) ends"""
    for order, limit in (("start_time DESC, eid", 150), ("start_time, eid DESC", 50))
)

# MLflow's evaluators give their dataset no context, but they tag the run.
_EVALUATIONS = """tracking_datasetinput i, tracking_dataset d WHERE d.id = i.dataset_id AND (
    lower(substr(i.context, 1, 3)) = 'val' OR lower(substr(i.context, 1, 4)) IN ('eval', 'test', 'dev', 'hold')
    OR i.context = '' AND EXISTS (SELECT 1 FROM tracking_candidatetag t
        WHERE t.owner_id = i.candidate_id AND t.key IN ('mlflow.datasets', 'mlflow.runType')))"""

COLUMNS = {"last": ("value", "step"), "min": ("minimum", "minimum_step"), "max": ("maximum", "maximum_step")}
# SQLite joins at most 64 tables, and PostgreSQL plans many slowly.
_KEYS_PER_STATEMENT = 12


def newest_and_oldest(experiment_id: int) -> list[int]:
    """Return the ids of the experiment's 150 newest and 50 oldest active candidates."""
    return [pk for (pk,) in fetch(_NEWEST_AND_OLDEST, [experiment_id, experiment_id])]


def metric_keys(ids: Collection[int]) -> list[str]:
    among, value = _among("candidate_id", ids)
    return [key for (key,) in fetch(f"SELECT DISTINCT key FROM tracking_metricseries WHERE {among}", [value])]


def metric_counts(experiment_ids: Collection[int]) -> defaultdict[int, Counter[str]]:
    """Count, by experiment, how many finished candidates have each metric. One that only others have counts 0."""
    active, value = _active_in(experiment_ids)
    finished = "count(*) FILTER (WHERE c.status = 'FINISHED')"
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    if _on_sqlite():
        # SQLite groups by sorting. Most candidates have the same keys, so it is faster to sort one list for each.
        own = "SELECT json_group_array(key) FROM tracking_metricseries WHERE candidate_id = c.id"
        sql = f"SELECT c.experiment_id, ({own}), {finished} FROM tracking_candidate c WHERE {active} GROUP BY 1, 2"
        for pk, keys, count in fetch(sql, [value]):
            counts[pk].update(dict.fromkeys(msgspec.json.decode(keys), count))
    else:
        joined = "tracking_candidate c JOIN tracking_metricseries s ON s.candidate_id = c.id"
        sql = f"SELECT c.experiment_id, s.key, {finished} FROM {joined} WHERE {active} GROUP BY 1, 2"
        for pk, key, count in fetch(sql, [value]):
            counts[pk][key] = count
    return counts


def param_keys(ids: Collection[int]) -> list[tuple[str, int, bool]]:
    """Return each param's key, how many of these candidates have it, and whether their values differ."""
    among, value = _among("owner_id", ids)
    return fetch(
        f"SELECT key, count(*), min(value) <> max(value) FROM tracking_param WHERE {among} GROUP BY 1", [value]
    )


def tag_values(experiment_ids: Collection[int], key: str) -> defaultdict[int, list[str]]:
    """Return, by experiment, the distinct values that its active candidates have for the tag."""
    active, value = _active_in(experiment_ids)
    values = defaultdict(list)
    for pk, text in fetch(
        "SELECT DISTINCT c.experiment_id, t.value FROM tracking_candidate c CROSS JOIN tracking_candidatetag t "
        f"WHERE {active} AND t.owner_id = c.id AND t.key = %s",
        [value, key],
    ):
        values[pk].append(text)
    return values


def distinct_param_keys(ids: Collection[int]) -> set[str]:
    """Return every key that one of these candidates has a param for."""
    if _on_sqlite():
        table, value = ids_table(ids)
        own = "SELECT json_group_array(key) FROM tracking_param WHERE owner_id = ids.value"
        lists = fetch(f"SELECT DISTINCT ({own}) FROM {table}", [value])
        return {key for (keys,) in lists for key in msgspec.json.decode(keys)}
    among, value = _among("owner_id", ids)
    return {key for (key,) in fetch(f"SELECT DISTINCT key FROM tracking_param WHERE {among}", [value])}


def best_scores(
    objectives: Mapping[int, tuple[str, str, bool]], excluded: Sequence[str]
) -> dict[int, tuple[int, float]]:
    """Return, by experiment, the candidate with the best finite score, and that score.

    An objective is a key, a summary and `maximize`. Candidates with an `excluded` status are left out.
    """
    parts, params = [], []
    for experiment_id, (key, summary, maximize) in objectives.items():
        column = f"s.{COLUMNS[summary][0]}"
        parts.append(f"""SELECT * FROM (
            SELECT c.experiment_id, c.id, {column} FROM tracking_candidate c CROSS JOIN tracking_metricseries s
            WHERE c.experiment_id = %s AND c.deleted_at IS NULL AND s.candidate_id = c.id AND s.key = %s
              AND c.status NOT IN ({placeholders(excluded)}) AND abs({column}) <= %s
              {"AND NOT s.is_nan" if summary == "last" else ""}
            ORDER BY {column} {"DESC" if maximize else "ASC"}, c.start_time DESC, c.eid LIMIT 1) best""")
        params += [experiment_id, key, *excluded, sys.float_info.max]
    return {pk: (best, score) for pk, best, score in fetch(" UNION ALL ".join(parts), params)} if parts else {}


def evaluation_data(ids: Collection[int]) -> list[tuple[int, str, str]]:
    """Return the datasets that these candidates were evaluated on. A row is the candidate, a name and a digest."""
    among, value = _among("i.candidate_id", ids)
    return fetch(f"SELECT i.candidate_id, d.name, d.digest FROM {_EVALUATIONS} AND {among}", [value])


def points_with_data(ids: Collection[int], key: str) -> list[tuple[int, float, str, str]]:
    """Return the points that name a dataset, at the steps of the metric's last, lowest and highest value.

    A row is the candidate, the value, a name and a digest. Only points that were logged for a model keep a dataset.
    """
    among, value = _among("c.id", ids)
    return fetch(
        f"""SELECT c.id, m.value, m.dataset_name, m.dataset_digest
        FROM tracking_candidate c CROSS JOIN tracking_metricseries s CROSS JOIN tracking_loggedmodelmetric m
        WHERE {among} AND s.candidate_id = c.id AND s.key = %s AND m.run_id = c.eid AND m.key = s.key
          AND m.step IN (s.step, s.minimum_step, s.maximum_step) AND m.dataset_digest <> '' AND NOT m.is_nan""",
        [value, key],
    )


def with_unlike_data(experiment_ids: Collection[int]) -> list[int]:
    """Return the experiments whose active candidates were evaluated on more than one dataset."""
    active, value = _active_in(experiment_ids)
    rows = fetch(
        f"""SELECT c.experiment_id FROM tracking_candidate c, {_EVALUATIONS} AND i.candidate_id = c.id AND {active}
        GROUP BY 1 HAVING min(d.name) <> max(d.name) OR min(d.digest) <> max(d.digest)""",
        [value],
    )
    return [pk for (pk,) in rows]


def summaries(ids: Collection[int], keys: Collection[str], summary: str) -> list[tuple[int, str, float, int]]:
    """Return the last, min or max of these metrics. A row is the candidate, the key, the value and the step."""
    among, value = _among("candidate_id", ids)
    among_keys, key_list = key_condition("key", keys)
    sql = f"SELECT candidate_id, key, {_or_nan('s')}, step FROM ({_series(summary)}) s WHERE {among} AND {among_keys}"
    return [(pk, key, float(number), step) for pk, key, number, step in fetch(sql, [value, *key_list])]


def at_best_step(
    ids: Collection[int], keys: Collection[str], objective: str, summary: str
) -> list[tuple[int, str, float, int]]:
    """Return rows as `summaries` does, at the objective's best step. A series with no point there gives its last."""
    among, value = _among("s.candidate_id", ids)
    among_keys, key_list = key_condition("s.key", keys)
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
    table, value = ids_table(ids)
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
    among_keys, key_list = key_condition("key", keys)
    return fetch(f"SELECT owner_id, key, value FROM tracking_param WHERE {among} AND {among_keys}", [value, *key_list])


def param_signatures(ids: Collection[int], keys: Collection[str], *, without: bool) -> dict[int, object]:
    """Return, by candidate, something that is equal where the params with these keys, or all others, are equal.

    One that has none of them is left out, or has None.
    """
    if len(keys) == 1 and not without:
        table, value = ids_table(ids)
        own = "tracking_param p WHERE owner_id = ids.value AND p.key = %s"
        return dict(fetch(f"SELECT owner_id, p.value FROM {table} CROSS JOIN {own}", [value, *keys]))
    if without:
        # On SQLite, NOT IN would add a sixth.
        wanted, key_list = " AND ".join(["key <> %s"] * len(keys)) or "TRUE", list(keys)
    else:
        wanted, key_list = key_condition("key", keys)
    if _on_sqlite():
        # It reads them from an index, in the order of their keys.
        table, value = ids_table(ids)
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


def ids_table(ids: Collection[int]) -> tuple[str, str]:
    """Return SQL for a table `ids` with the column `value`, and its one parameter."""
    listed = msgspec.json.encode(sorted(ids)).decode()
    return ("json_each(%s) ids", listed) if _on_sqlite() else ("unnest(%s::int8[]) ids(value)", f"{{{listed[1:-1]}}}")


def _among(column: str, ids: Collection[int]) -> tuple[str, str]:
    """Return SQL that tests a column against any number of ids, and its one parameter."""
    table, value = ids_table(ids)
    return f"{column} IN (SELECT value FROM {table})" if _on_sqlite() else f"{column} = ANY(%s::int8[])", value


def _active_in(experiment_ids: Collection[int]) -> tuple[str, str]:
    """Return SQL that tests whether `c` is an active candidate of these experiments, and its one parameter."""
    among, value = _among("c.experiment_id", experiment_ids)
    return f"{among} AND c.deleted_at IS NULL", value


def key_condition(column: str, keys: Collection[str]) -> tuple[str, list[str]]:
    """Return SQL that tests a column against these keys, and its parameters."""
    # No key is empty. A second one also keeps SQLite from the key-first index, which spans every project.
    listed = [*keys, ""]
    if len(listed) > MAX_BOUND_VALUES and connection.vendor == "sqlite":
        return f"{column} IN (SELECT value FROM json_each(%s))", [msgspec.json.encode(listed).decode()]
    return f"{column} IN ({placeholders(listed)})", listed


def _on_sqlite() -> bool:
    return connection.vendor == "sqlite"
