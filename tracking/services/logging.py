"""What a training script records. Each call is stored whole or not at all, and is safe to repeat."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from database.shared_commits import write_together
from database.statements import insert
from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import invalid_value
from tracking import selectors
from tracking.models import Candidate, CandidateTag, Param
from tracking.records import Metric, Steps, points_by_key
from tracking.series import append, frames
from tracking.series.store import store_points
from tracking.services import candidates, pairs
from tracking.services.datasets import check_inputs, corrected_digests, link_inputs

MODEL_HISTORY_TAG = "mlflow.log-model.history"
# The server writes this tag, and it grows with every model, so it gets more room than a client's.
MODEL_HISTORY_LIMIT = 16 * limits.VALUE

_INSERT_MODEL_POINTS = """
    INSERT INTO tracking_loggedmodelmetric
        (logged_model_id, run_id, key, dataset_name, dataset_digest, is_copy, step, timestamp, value, is_nan)
    VALUES {rows} ON CONFLICT DO NOTHING
"""
_INSERT_LINKS = """
    INSERT INTO tracking_modellink (candidate_id, is_output, model_id, step) VALUES {rows} ON CONFLICT DO NOTHING
"""


def log_batch(
    actor: Actor,
    run_id: str,
    *,
    metrics: Sequence[Metric] = (),
    params: Mapping[str, str] | None = None,
    tags: Mapping[str, str] | None = None,
) -> None:
    """Record metrics, params and tags of a candidate. A param that it has cannot get another value."""
    frame = _checked_frame(metrics) if metrics else None
    of_models = [metric for metric in metrics if metric.model_id]

    def store() -> None:
        pk = candidates.lock_for_update(actor, run_id, is_activity=bool(metrics or params))
        pairs.add_params(Param, pk, params, of=f"run ID='{run_id}'")
        candidates.write_tags(actor, pk, tags or {})
        is_copy = bool(of_models) and append.has_all(pk, metrics)
        if frame and not is_copy:
            append.append(pk, metrics, frame)
        if of_models:
            link_metrics(actor, run_id, of_models, is_copy=is_copy)

    write_together(store)


def log_steps(actor: Actor, run_id: str, groups: Sequence[Steps]) -> None:
    """Record many steps of metrics at once, at a fraction of what `log_batch` would cost."""
    checked = []
    for group in groups:
        _check_metrics(group.keys, min(group.timestamps))
        step, timestamp = group.steps[0], group.timestamps[0]
        firsts = [Metric(key, value, timestamp, step) for key, value in zip(group.keys, group.values, strict=False)]
        checked.append((firsts, frames.encode_steps(group)))
    with write_transaction():
        pk = candidates.lock_for_update(actor, run_id)
        for firsts, frame in checked:
            append.append(pk, firsts, frame)


@write_transaction()
def set_results(actor: Actor, run_id: str, results: Mapping[str, float | None], timestamp: int) -> None:
    """Give metrics one point each, in place of the one that they had. None deletes it.

    A metric that has several points loses none of them, and the new one joins them.
    """
    _check_metrics(list(results), timestamp)
    pk = candidates.lock_for_update(actor, run_id)
    append.drop_lone_points(pk, results)
    if metrics := [Metric(key, value, timestamp) for key, value in results.items() if value is not None]:
        store_points(pk, points_by_key(metrics))


@write_transaction()
def replace_params(actor: Actor, run_id: str, params: Mapping[str, str | None]) -> None:
    """Set params, for a client in whose protocol they may change. None deletes one."""
    pk = candidates.lock_for_update(actor, run_id)
    Param.objects.filter(owner=pk, key__in=list(params)).delete()
    pairs.add_params(Param, pk, {key: value for key, value in params.items() if value is not None}, of=run_id)


def log_inputs(
    actor: Actor,
    run_id: str,
    *,
    datasets: Sequence[tuple[Mapping[str, str], Mapping[str, str]]] = (),
    model_ids: Sequence[str] = (),
) -> None:
    """Record the datasets and logged models that a candidate used. Each dataset is its fields and its tags."""
    inputs = check_inputs(datasets)
    with write_transaction():
        candidate = Candidate.objects.only("experiment").get(pk=candidates.lock_for_update(actor, run_id))
        link_inputs(candidate, inputs)
        link_models(candidate.pk, [(model_id, 0) for model_id in model_ids], is_output=False)


@write_transaction()
def log_outputs(actor: Actor, run_id: str, models: Sequence[tuple[str, int]]) -> None:
    """Record the logged models that a candidate made. Each is an id and the step that it was saved at."""
    link_models(candidates.lock_for_update(actor, run_id), models, is_output=True)


@write_transaction()
def record_model(actor: Actor, run_id: str, description: Mapping[str, Any]) -> None:
    """Add a model's description to the JSON list in a tag, where MLflow 1 and 2 keep a run's models."""
    pk = candidates.lock_for_update(actor, run_id)
    stored = CandidateTag.objects.filter(owner=pk, key=MODEL_HISTORY_TAG).values_list("value", flat=True).first()
    try:
        history = json.loads(stored or "[]")
    except (ValueError, RecursionError):
        history = None
    if not isinstance(history, list):
        raise invalid_value(MODEL_HISTORY_TAG, stored, "The run's tag must be a JSON list. Delete it, and log again.")
    if description not in history:
        pairs.set_tags(CandidateTag, pk, {MODEL_HISTORY_TAG: json.dumps([*history, description])}, MODEL_HISTORY_LIMIT)


def check_metric_key(key: str) -> str:
    """Return the key if a metric can have it."""
    return limits.check_name("Metric name", key, limits.KEY)


def _check_keys(keys: Sequence[str]) -> None:
    # One test of all keys together passes nearly every call, and is many times cheaper.
    if not (all(keys) and "".join(keys).isprintable() and max(map(len, keys), default=0) <= limits.KEY):
        for key in keys:
            check_metric_key(key)


def _check_metrics(keys: Sequence[str], earliest: int) -> None:
    _check_keys(keys)
    if earliest < 0:
        raise invalid_value("timestamp", earliest, "It cannot be negative.")


def _checked_frame(metrics: Sequence[Metric]) -> frames.Frame:
    _check_keys([metric.key for metric in metrics])
    frame = frames.encode(metrics)
    if frame.first_time < 0:
        metric = next(metric for metric in metrics if metric.timestamp < 0)
        rule = "Timestamp must be a nonnegative long (64-bit integer)"
        raise invalid_value("timestamp", metric.timestamp, f"metric '{metric.key}' (value={metric.value}). {rule}")
    return frame


def link_metrics(actor: Actor, run_id: str, metrics: Sequence[Metric], *, is_copy: bool | None = None) -> None:
    """Record each metric for the logged model that it names. The caller holds the transaction.

    `is_copy` says whether the run already had these points, if that is known.
    """
    named = {str(metric.model_id) for metric in metrics}
    models = dict(
        selectors.logged_models(actor.project, deleted_too=True).filter(eid__in=named).values_list("eid", "pk")
    )
    if unknown := named - models.keys():
        raise selectors.logged_model_not_found(min(unknown))
    digests = corrected_digests(actor.project.pk, run_id) if any(each.dataset_digest for each in metrics) else {}
    rows = [
        (
            models[str(metric.model_id)],
            run_id,
            metric.key,
            *_dataset_of(metric, digests),
            is_copy,
            *point,
        )
        for metric in metrics
        for point in points_by_key([metric])[metric.key]
    ]
    insert(_INSERT_MODEL_POINTS, rows)


def _dataset_of(metric: Metric, digests: Mapping[tuple[str, str], str]) -> tuple[str, str]:
    name = limits.check_text("dataset_name", metric.dataset_name or "", limits.DATASET_FIELDS["name"])
    digest = limits.check_text("dataset_digest", metric.dataset_digest or "", limits.DATASET_FIELDS["digest"])
    return name, digests.get((name, digest), digest)


def link_models(pk: int, models: Sequence[tuple[str, int]], *, is_output: bool) -> None:
    """Record logged models, each an id and a step, as the candidate's inputs or outputs. The caller holds its lock."""
    rows = [(pk, is_output, limits.check_name("model_id", eid, limits.KEY), step) for eid, step in models]
    insert(_INSERT_LINKS, rows)
