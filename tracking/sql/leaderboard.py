"""Reads a few figures of very many candidates. The callers have found the candidates within one project."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

import msgspec
from django.db import connection
from django.db.models import Exists, OuterRef

from database.fields import Head
from database.lists import among, ids_table, key_condition, pairs_table
from database.statements import batches, fetch, placeholders
from tracking.models import Candidate, CandidateTag
from tracking.series.rows import has_frames
from tracking.series.summaries import VALUE_OR_NULL, counting_figures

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

MANY_CANDIDATES = 20_000
"""Above this, a page does not look at each candidate of an experiment."""
MAX_SURVEYED = 1000

COLUMNS = {"last": ("value", "step"), "min": ("minimum", "minimum_step"), "max": ("maximum", "maximum_step")}
# SQLite has no NaN, and gives text that float() reads.
_OR_NAN = "coalesce(s.number, 'NaN')"


def newest_and_oldest(experiment_id: int) -> list[int]:
    """Return the ids of the experiment's 150 newest and 50 oldest active candidates."""
    return [pk for (pk,) in fetch(_NEWEST_AND_OLDEST, [experiment_id, experiment_id])]


def metric_keys(ids: Collection[int]) -> list[str]:
    of_ids, value = among("candidate_id", ids)
    return [key for (key,) in fetch(f"SELECT DISTINCT key FROM tracking_metricseries WHERE {of_ids}", [value])]


def metric_counts(experiment_ids: Collection[int]) -> defaultdict[int, Counter[str]]:
    """Count, by experiment, how many finished candidates have each metric. One that only others have counts 0.

    Of more than MAX_SURVEYED, the newest count.
    """
    table, value = ids_table(experiment_ids)
    newest = f"""FROM tracking_candidate WHERE experiment_id = ids.value AND deleted_at IS NULL
        ORDER BY start_time DESC, eid LIMIT {MAX_SURVEYED}"""
    finished = "count(*) FILTER (WHERE c.status = 'FINISHED')"
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    if _on_sqlite():
        # SQLite groups by sorting. Most candidates have the same keys, so it is faster to sort one list for each.
        own = "SELECT json_group_array(key) FROM tracking_metricseries WHERE candidate_id = c.id"
        joined = f"{table} CROSS JOIN tracking_candidate c WHERE c.id IN (SELECT id {newest})"
        for pk, keys, count in fetch(f"SELECT ids.value, ({own}), {finished} FROM {joined} GROUP BY 1, 2", [value]):
            counts[pk].update(dict.fromkeys(msgspec.json.decode(keys), count))
    else:
        joined = f"""{table}, LATERAL (SELECT id, status {newest}) c
            JOIN tracking_metricseries s ON s.candidate_id = c.id"""
        for pk, key, count in fetch(f"SELECT ids.value, s.key, {finished} FROM {joined} GROUP BY 1, 2", [value]):
            counts[pk][key] = count
    return counts


def charted_keys(candidate_id: int) -> list[str]:
    """Return the candidate's metrics that have several points. While it has frames, that may be any."""
    several = "" if has_frames(candidate_id) else "AND count > 1"
    return [
        key
        for (key,) in fetch(f"SELECT key FROM tracking_metricseries WHERE candidate_id = %s {several}", [candidate_id])
    ]


def param_keys(ids: Collection[int]) -> list[tuple[str, int, bool]]:
    """Return each param's key, how many of these candidates have it, and whether their values differ."""
    of_ids, value = among("owner_id", ids)
    return fetch(
        f"SELECT key, count(*), min(value) <> max(value) FROM tracking_param WHERE {of_ids} GROUP BY 1", [value]
    )


def tag_values(experiment_ids: Collection[int], key: str) -> defaultdict[int, list[str]]:
    """Return, by experiment, the distinct values that its active candidates have for a tag that has few values."""
    values: defaultdict[int, list[str]] = defaultdict(list)
    large = _with_many_candidates(experiment_ids)
    active, value = _active_in(set(experiment_ids) - set(large))
    for pk, text in fetch(
        "SELECT DISTINCT c.experiment_id, t.value FROM tracking_candidate c CROSS JOIN tracking_candidatetag t "
        f"WHERE {active} AND t.owner_id = c.id AND t.key = %s",
        [value, key],
    ):
        values[pk].append(text)
    # The tag's index gives the values of the whole server, and for each the search ends at the first that has it.
    tags = CandidateTag.objects.filter(key=key).annotate(head=Head("value")).order_by()
    for head in tags.values_list("head", flat=True).distinct() if large else ():
        for pk in large:
            owner = Candidate.objects.filter(pk=OuterRef("owner"), experiment=pk, deleted_at=None)
            values[pk] += tags.filter(Exists(owner), head=head).values_list("value", flat=True)[:1]
    return values


def distinct_param_keys(ids: Collection[int]) -> set[str]:
    """Return every key that one of these candidates has a param for."""
    if _on_sqlite():
        table, value = ids_table(ids)
        own = "SELECT json_group_array(key) FROM tracking_param WHERE owner_id = ids.value"
        lists = fetch(f"SELECT DISTINCT ({own}) FROM {table}", [value])
        return {key for (keys,) in lists for key in msgspec.json.decode(keys)}
    of_ids, value = among("owner_id", ids)
    return {key for (key,) in fetch(f"SELECT DISTINCT key FROM tracking_param WHERE {of_ids}", [value])}


def leaders(objectives: Mapping[int, tuple[str, str, bool]], excluded: Sequence[str]) -> dict[int, tuple[int, float]]:
    """Return, by experiment, the candidate with the best finite score, and that score.

    An objective is a key, a summary and `maximize`. Candidates with an `excluded` status are left out. No candidate
    of these experiments may have frames.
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
    of_ids, value = among("i.candidate_id", ids)
    return fetch(f"SELECT i.candidate_id, d.name, d.digest FROM {_EVALUATIONS} AND {of_ids}", [value])


def points_with_data(ids: Collection[int], key: str) -> list[tuple[int, float, str, str]]:
    """Return the points that name a dataset, at the steps of the metric's last, lowest and highest value.

    A row is the candidate, the value, a name and a digest. Only points that were logged for a model keep a dataset.
    """
    steps = {(pk, step) for each in COLUMNS for pk, _, _, step in summaries(ids, [key], each) if step is not None}
    found = []
    for batch in batches(sorted(steps)):
        table, pairs = pairs_table(batch)
        found += fetch(
            f"""SELECT c.id, m.value, m.dataset_name, m.dataset_digest
            FROM {table} CROSS JOIN tracking_candidate c CROSS JOIN tracking_loggedmodelmetric m
            WHERE c.id = pairs.first AND m.run_id = c.eid AND m.step = pairs.second AND m.key = %s
              AND m.dataset_digest <> '' AND NOT m.is_nan
              AND c.project_id = (SELECT project_id FROM tracking_loggedmodel WHERE id = m.logged_model_id)""",
            [*pairs, key],
        )
    return found


def with_unlike_data(experiment_ids: Collection[int]) -> list[int]:
    """Return the experiments whose active candidates were evaluated on more than one dataset."""
    differ = "GROUP BY 1 HAVING min(d.name) <> max(d.name) OR min(d.digest) <> max(d.digest)"
    of_ids, value = among("experiment_id", experiment_ids)
    if not (several := fetch(f"SELECT experiment_id FROM tracking_dataset d WHERE {of_ids} {differ}", [value])):
        return []
    active, value = _active_in([pk for (pk,) in several])
    evaluated = f"tracking_candidate c, {_EVALUATIONS} AND i.candidate_id = c.id AND {active}"
    return [pk for (pk,) in fetch(f"SELECT c.experiment_id FROM {evaluated} {differ}", [value])]


def summaries(ids: Collection[int], keys: Collection[str], summary: str) -> list[tuple[int, str, float, int | None]]:
    """Return the last, min or max of these metrics. A row is the candidate, the key, the value and the step."""
    counting = counting_figures(ids, keys, summary)
    of_candidates, value = among("candidate_id", ids)
    of_keys, key_list = key_condition("key", keys)
    sql = f"SELECT candidate_id, key, {_OR_NAN}, step FROM ({_series(summary)}) s WHERE {of_candidates} AND {of_keys}"
    return [
        (pk, key, *(counting.get((pk, key), (float(number), step)) or (math.nan, None)))
        for pk, key, number, step in fetch(sql, [value, *key_list])
    ]


def values(ids: Collection[int], key: str, summary: str) -> dict[int, float]:
    """Return, by candidate, the values of `summaries` for one metric. That takes half the time."""
    counting = counting_figures(ids, [key], summary)
    table, value = ids_table(ids)
    own = f"({_series(summary)}) s WHERE s.candidate_id = ids.value AND s.key = %s"
    found = {
        pk: float(number)
        for pk, number in fetch(f"SELECT ids.value, {_OR_NAN} FROM {table} CROSS JOIN {own}", [value, key])
    }
    found.update({pk: figure[0] if figure else math.nan for (pk, _), figure in counting.items()})
    return found


def params(ids: Collection[int], keys: Collection[str]) -> list[tuple[int, str, str]]:
    """Return the params with these keys. A row is the candidate, the key and the value."""
    of_ids, value = among("owner_id", ids)
    of_keys, key_list = key_condition("key", keys)
    return fetch(f"SELECT owner_id, key, value FROM tracking_param WHERE {of_ids} AND {of_keys}", [value, *key_list])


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
    of_ids, value = among("owner_id", ids)
    digest = "bit_xor(hashtextextended(value, hashtextextended(key, 0)))"
    sql = f"SELECT owner_id, {digest} FROM tracking_param WHERE {of_ids} AND {wanted} GROUP BY 1"
    return dict(fetch(sql, [value, *key_list]))


def _series(summary: str) -> str:
    """Return SQL for each series with the `number` and the `step` of this summary."""
    column, step = COLUMNS[summary]
    number = VALUE_OR_NULL if summary == "last" else f"{column} AS number"
    return f"SELECT id, candidate_id, key, {number}, {step} AS step FROM tracking_metricseries"


def _with_many_candidates(experiment_ids: Collection[int]) -> list[int]:
    table, value = ids_table(experiment_ids)
    own = "SELECT 1 FROM tracking_candidate WHERE experiment_id = ids.value AND deleted_at IS NULL"
    sql = f"SELECT ids.value FROM {table} WHERE ({own} LIMIT 1 OFFSET {MANY_CANDIDATES}) IS NOT NULL"
    return [pk for (pk,) in fetch(sql, [value])]


def _active_in(experiment_ids: Collection[int]) -> tuple[str, str]:
    """Return SQL that tests whether `c` is an active candidate of these experiments, and its one parameter."""
    of_ids, value = among("c.experiment_id", experiment_ids)
    return f"{of_ids} AND c.deleted_at IS NULL", value


def _on_sqlite() -> bool:
    return connection.vendor == "sqlite"
