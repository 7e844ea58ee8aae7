"""Reads candidates whole, as MLflow's runs, without making a model instance."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from django.db import connection

from database.statements import batches, fetch, placeholders


class Info(NamedTuple):
    id: int
    eid: str
    iid: int
    name: str
    experiment_number: int
    user_id: str
    status: str
    start_time: int
    end_time: int | None
    artifact_uri: str
    is_deleted: bool


class Row(NamedTuple):
    info: Info
    has_inputs_or_outputs: bool
    params: bytes | str | None
    """A JSON list of keys and values, ready to send."""
    tags: bytes | str | None


_INFO = """c.id, c.eid, c.iid, c.name, e.number, c.user_id, c.status, c.start_time, c.end_time, c.artifact_uri,
    c.deleted_at IS NOT NULL OR e.deleted_at IS NOT NULL"""
_FROM = "FROM tracking_candidate c JOIN tracking_experiment e ON e.id = c.experiment_id"
_BY_RUN_ID = "WHERE c.project_id = %s AND c.eid = %s"


def find_info(project_id: int, run_id: str) -> Info | None:
    rows = fetch(f"SELECT {_INFO} {_FROM} {_BY_RUN_ID}", [project_id, run_id], prepare=True)
    return Info(*rows[0]) if rows else None


def find(project_id: int, run_id: str) -> Row | None:
    """Return the candidate with this run id, with its params and tags."""
    rows = fetch(f"{_select(connection.vendor)} {_BY_RUN_ID}", [project_id, run_id], prepare=True)
    return _row(rows[0]) if rows else None


def load(ids: Sequence[int]) -> list[Row]:
    """Return the candidates with these primary keys, in the order given."""
    rows = {
        row[0]: _row(row)
        for batch in batches(ids)
        for row in fetch(f"{_select(connection.vendor)} WHERE c.id IN ({placeholders(batch)})", batch)
    }
    return [rows[pk] for pk in ids if pk in rows]


def _row(columns: tuple[Any, ...]) -> Row:
    return Row(Info(*columns[:-3]), *columns[-3:])


@cache
def _select(vendor: str) -> str:
    if vendor == "sqlite":
        # The index gives them by key. As bytes, they need not be decoded and encoded again.
        as_json = "nullif(json_group_array(json_object('key', key, 'value', value)), '[]')"
        pairs = f"(SELECT CAST({as_json} AS BLOB) FROM TABLE WHERE owner_id = c.id)"
    else:
        rows = "SELECT key, value FROM TABLE WHERE owner_id = c.id ORDER BY key"
        pairs = f"(SELECT json_agg(p)::text FROM ({rows}) p)"
    return f"""
        SELECT {_INFO},
               EXISTS (SELECT 1 FROM tracking_datasetinput WHERE candidate_id = c.id)
                   OR EXISTS (SELECT 1 FROM tracking_modellink WHERE candidate_id = c.id),
               {pairs.replace("TABLE", "tracking_param")}, {pairs.replace("TABLE", "tracking_candidatetag")}
        {_FROM}
    """
