"""Claims a candidate for a write, and reads many candidates whole without making a model instance."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from database.statements import batches, fetch, placeholders
from tracking.sql.metrics import VALUE_OR_NULL


class Row(NamedTuple):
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
    has_inputs_or_outputs: bool
    params: str | None
    """A JSON list of keys and values, ready to send."""
    tags: str | None


def touch(project_id: int, run_id: str, status: str | None = None, end_time: int | None = None) -> int | None:
    """Finds an active candidate, locks it and records the activity, in one statement. Gives its primary key.

    Every write to a candidate starts here, so writers of one candidate queue up and cannot deadlock.
    """
    rows = fetch(
        """
        UPDATE tracking_candidate
        SET last_activity_at = %s, status = coalesce(%s, status), end_time = coalesce(%s, end_time)
        WHERE project_id = %s AND eid = %s AND deleted_at IS NULL
          AND (SELECT e.deleted_at IS NULL FROM tracking_experiment e WHERE e.id = experiment_id)
        RETURNING id
        """,
        [connection.ops.adapt_datetimefield_value(timezone.now()), status, end_time, project_id, run_id],
    )
    return rows[0][0] if rows else None


def find(project_id: int, run_id: str) -> Row | None:
    rows = fetch(f"{_select()} WHERE c.project_id = %s AND c.eid = %s", [project_id, run_id])
    return Row(*rows[0]) if rows else None


def load(ids: Sequence[int]) -> list[Row]:
    """In the order given."""
    rows = {
        row[0]: Row(*row)
        for batch in batches(ids)
        for row in fetch(f"{_select()} WHERE c.id IN ({placeholders(batch)})", batch)
    }
    return [rows[pk] for pk in ids if pk in rows]


def latest_metrics(ids: Sequence[int]) -> list[tuple[int, str, float | None, int, int]]:
    """Candidate, key, value (None for NaN), timestamp and step. Not as JSON, in which SQLite rounds to 15 digits."""
    sql = f"SELECT candidate_id, key, {VALUE_OR_NULL}, timestamp, step FROM tracking_metricseries"
    return [
        row
        for batch in batches(ids)
        for row in fetch(f"{sql} WHERE candidate_id IN ({placeholders(batch)}) ORDER BY candidate_id, key", batch)
    ]


def _select() -> str:
    if connection.vendor == "sqlite":
        # The index gives them by key.
        as_json = "nullif(json_group_array(json_object('key', key, 'value', value)), '[]')"
        pairs = f"(SELECT {as_json} FROM {{}} WHERE owner_id = c.id)"
    else:
        pairs = "(SELECT json_agg(p)::text FROM (SELECT key, value FROM {} WHERE owner_id = c.id ORDER BY key) p)"
    return f"""
        SELECT c.id, c.eid, c.iid, c.name, e.number, c.user_id, c.status, c.start_time, c.end_time, c.artifact_uri,
               c.deleted_at IS NOT NULL OR e.deleted_at IS NOT NULL,
               EXISTS (SELECT 1 FROM tracking_datasetinput WHERE candidate_id = c.id)
                   OR EXISTS (SELECT 1 FROM tracking_modellink WHERE candidate_id = c.id),
               {pairs.format("tracking_param")}, {pairs.format("tracking_candidatetag")}
        FROM tracking_candidate c JOIN tracking_experiment e ON e.id = c.experiment_id
    """
