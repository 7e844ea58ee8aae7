"""Inserts a candidate, and locks one for a write."""

from datetime import datetime, timedelta
from operator import attrgetter

from django.db import DEFAULT_DB_ALIAS, connection
from django.utils import timezone

from database.fields import now_ms, sql_timestamp
from database.statements import execute, fetch, insert
from tracking.models import Candidate, Experiment

# Recording each call's time would be two of the five pages that it writes.
ACTIVITY_PRECISION = timedelta(seconds=10)

_IS_ACTIVE_RUN = """project_id = %s AND eid = %s AND deleted_at IS NULL
    AND (SELECT e.deleted_at IS NULL FROM tracking_experiment e WHERE e.id = experiment_id)"""
_EXPERIMENT = {"id", "project_id", "number", "artifact_location", "deleted_at"}
_NEW = [field.attname for field in Candidate._meta.concrete_fields if not field.primary_key]
_INSERT = f"INSERT INTO tracking_candidate ({', '.join(_NEW)}) VALUES {{rows}} RETURNING id"


def active_experiment(project_id: int, number: int) -> Experiment | None:
    """Return the experiment with the fields that a new candidate needs. The others load when they are read."""
    names = [field.attname for field in Experiment._meta.concrete_fields if field.attname in _EXPERIMENT]
    rows = fetch(
        f"SELECT {', '.join(names)} FROM tracking_experiment "
        "WHERE project_id = %s AND number = %s AND deleted_at IS NULL",
        [project_id, number],
        prepare=True,
    )
    return Experiment.from_db(DEFAULT_DB_ALIAS, names, rows[0]) if rows else None


def insert_candidate(candidate: Candidate) -> None:
    """Save a new candidate as `save()` would, without compiling a query."""
    values = [sql_timestamp(value) if isinstance(value, datetime) else value for value in attrgetter(*_NEW)(candidate)]
    [(candidate.pk,)] = insert(_INSERT, [values])
    candidate._state.adding = False


def note_ending(project_id: int, run_id: str, status: str, topic: str) -> None:
    """Add a RunEvent for an active candidate that is about to get this status, unless it has it already."""
    execute(
        f"""INSERT INTO tracking_runevent (candidate_id, topic, detail, created_ms)
        SELECT id, %s, '', %s FROM tracking_candidate WHERE {_IS_ACTIVE_RUN} AND status <> %s""",
        [topic, now_ms(), project_id, run_id, status],
        prepare=True,
    )


def touch(
    project_id: int, run_id: str, status: str | None = None, end_time: int | None = None, is_activity: bool = True
) -> int | None:
    """Find an active candidate, lock it and record any activity. Return its primary key.

    Every write to a candidate starts here, so writers of one candidate queue up and cannot deadlock.
    """
    now = timezone.now()
    if status is None and end_time is None:
        lock = "" if connection.vendor == "sqlite" else "FOR NO KEY UPDATE"
        rows = fetch(
            f"SELECT id, last_activity_at < %s FROM tracking_candidate WHERE {_IS_ACTIVE_RUN} {lock}",
            [sql_timestamp(now - ACTIVITY_PRECISION), project_id, run_id],
            prepare=True,
        )
        if not (rows and rows[0][1] and is_activity):
            return rows[0][0] if rows else None
    rows = fetch(
        f"""
        UPDATE tracking_candidate
        SET last_activity_at = coalesce(%s, last_activity_at),
            status = coalesce(%s, status), end_time = coalesce(%s, end_time)
        WHERE {_IS_ACTIVE_RUN} RETURNING id
        """,
        [sql_timestamp(now) if is_activity else None, status, end_time, project_id, run_id],
        prepare=True,
    )
    return rows[0][0] if rows else None
