"""Makes records from MLflow's fields, which its YAML, its tables and its JSON name almost alike."""

import math
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from database.fields import INT64
from imports import records
from imports.records import FileLocation, History, Pairs
from protocol import limits
from protocol.messages import enum_name
from tracking.models import LoggedModelStatus, Status
from tracking.records import Metric, Point

Fields = Mapping[str, Any]


def text(fields: Fields, *names: str) -> str:
    """Return the first of these fields that is set, as text."""
    return next((str(fields[name]) for name in names if fields.get(name) not in (None, "")), "")


def required(fields: Fields, name: str) -> str:
    if not (value := text(fields, name)):
        raise KeyError(name)
    return value


def int64(value: Any) -> int:
    try:
        number = int(value)
    except (ValueError, TypeError):
        raise ValueError(f"'{value}' is not a whole number") from None
    if number not in INT64:
        raise ValueError(f"{number} does not fit in 64 bits")
    return number


def time(fields: Fields, *names: str) -> int | None:
    """Return the first of these fields that is set, as an integer."""
    return next((int64(fields[name]) for name in names if fields.get(name) not in (None, "")), None)


def number(value: Any) -> float:
    """Return a metric's value. MLflow's databases store an infinity as the largest float; GitLab sends NaN as null."""
    result = math.nan if value is None else float(value)
    return math.copysign(math.inf, result) if abs(result) == sys.float_info.max else result


def point(step: Any, timestamp: Any, value: float) -> Point:
    is_nan = value != value
    return int64(step or 0), int64(timestamp or 0), 0.0 if is_nan else value + 0.0, is_nan


def model_metric(fields: Fields) -> tuple[str, Metric]:
    return text(fields, "run_id"), Metric(
        key=text(fields, "key", "metric_name"),
        value=number(fields.get("value", fields.get("metric_value"))),
        timestamp=time(fields, "timestamp", "metric_timestamp_ms") or 0,
        step=time(fields, "step", "metric_step"),
        dataset_name=text(fields, "dataset_name"),
        dataset_digest=text(fields, "dataset_digest"),
    )


def pairs(rows: Iterable[Fields] | None, key: str = "key", value: str = "value") -> Pairs:
    return {str(row[key]): "" if row.get(value) is None else str(row[value]) for row in rows or ()}


def dataset(fields: Fields) -> Pairs:
    return {name: text(fields, name, f"dataset_{name}") for name in limits.DATASET_FIELDS}


def experiment(id: str, fields: Fields, tags: Pairs) -> records.ExperimentRecord:
    return records.ExperimentRecord(
        id=id,
        name=required(fields, "name"),
        is_deleted=_is_deleted(fields),
        created_ms=time(fields, "creation_time"),
        updated_ms=time(fields, "last_update_time"),
        tags=tags,
    )


def run(
    id: str, fields: Fields, params: Pairs, tags: Pairs, histories: list[History], home: str = ""
) -> records.RunRecord:
    return records.RunRecord(
        id=id,
        name=text(fields, "run_name", "name"),
        user=text(fields, "user_id"),
        status=enum_name("status", fields["status"], Status.values),
        start_time=time(fields, "start_time") or 0,
        end_time=time(fields, "end_time"),
        is_deleted=_is_deleted(fields),
        params=params,
        tags=tags,
        histories=histories,
        files_at=FileLocation(text(fields, "artifact_uri"), id, home),
    )


def logged_model(
    id: str, fields: Fields, params: Pairs, tags: Pairs, metrics: Iterable[tuple[str, Metric]], home: str = ""
) -> records.LoggedModelRecord:
    status = str(fields["status"]).removeprefix("LOGGED_MODEL_").removeprefix("UPLOAD_")
    return records.LoggedModelRecord(
        id=id,
        name=required(fields, "name"),
        model_type=text(fields, "model_type"),
        status=enum_name("status", status, LoggedModelStatus.values),
        run_id=text(fields, "source_run_id"),
        is_deleted=_is_deleted(fields),
        created_ms=time(fields, "creation_timestamp_ms", "creation_timestamp") or 0,
        updated_ms=time(fields, "last_updated_timestamp_ms", "last_updated_timestamp") or 0,
        params=params,
        tags=tags,
        metrics=metrics,
        files_at=FileLocation(text(fields, "artifact_uri", "artifact_location"), id, home),
    )


def model(fields: Fields, tags: Pairs, aliases: Pairs) -> records.ModelRecord:
    return records.ModelRecord(
        name=required(fields, "name"),
        description=text(fields, "description"),
        author=text(fields, "user_id"),
        created_ms=time(fields, "creation_timestamp", "creation_time") or 0,
        updated_ms=time(fields, "last_updated_timestamp", "last_updated_time") or 0,
        tags=tags,
        aliases={alias: int64(version) for alias, version in aliases.items()},
    )


def version(fields: Fields, tags: Pairs) -> records.VersionRecord:
    return records.VersionRecord(
        number=int64(fields["version"]),
        is_deleted=fields.get("current_stage") == "Deleted_Internal",
        description=text(fields, "description"),
        stage=text(fields, "current_stage") or "None",
        source=text(fields, "source"),
        location=text(fields, "storage_location", "source"),
        run_id=text(fields, "run_id"),
        run_link=text(fields, "run_link"),
        model_id=text(fields, "model_id"),
        author=text(fields, "user_id"),
        created_ms=time(fields, "creation_timestamp", "creation_time") or 0,
        updated_ms=time(fields, "last_updated_timestamp", "last_updated_time") or 0,
        tags=tags,
    )


def webhook(fields: Fields, events: Iterable[Fields]) -> records.WebhookRecord:
    return records.WebhookRecord(
        id=required(fields, "webhook_id"),
        name=required(fields, "name"),
        description=text(fields, "description"),
        url=required(fields, "url"),
        events=[f"{event['entity']}.{event['action']}".lower() for event in events],
    )


def _is_deleted(fields: Fields) -> bool:
    return text(fields, "lifecycle_stage").lower() == "deleted"
