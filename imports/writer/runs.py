"""Runs, with their histories, inputs and files."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from database.transactions import write_transaction
from imports.models import Origin
from imports.records import RunRecord
from imports.report import Unreadable
from imports.writer import merge
from imports.writer.context import ImportContext, lock_row, require_experiment
from imports.writer.files import write_own_files
from packages_app.services.packages import ensure_package
from protocol.times import from_milliseconds
from tracking import selectors
from tracking.models import Candidate, Experiment
from tracking.records import Point
from tracking.services import datasets, importing, logging

POINTS_PER_TRANSACTION = 20_000
RUNS_PER_LOOK_UP = 50
_RUN_ID = re.compile(r"[0-9a-f][0-9a-f-]{31,35}")
_LAST_MS = 253_402_214_400_000
# MLflow sets these when it stores a file.
_TAGS_OF_FILES = {logging.MODEL_HISTORY_TAG, "mlflow.loggedArtifacts"}

Batch = tuple[dict[str, list[Point]], dict[str, str]]
"""Points by key, and the stamps of the histories that end with them."""


def write_runs(
    context: ImportContext, runs: Iterator[RunRecord], experiment: Experiment | None, *, with_deletion: bool
) -> None:
    """Create or update runs, with their points, inputs and files.

    MLflow marks every run of a deleted experiment as deleted. Without `with_deletion`, such a mark is not taken.
    """
    while batch := list(islice(runs, RUNS_PER_LOOK_UP)):
        ids = [run.id for run in batch if _RUN_ID.fullmatch(run.id)]
        # Two look-ups for each new run would cost an eighth of the import.
        unknown = set(ids).difference(
            context.origins(Origin.Kind.CANDIDATE).filter(key__in=ids).values_list("key", flat=True),
            selectors.candidates(context.actor.project).filter(eid__in=ids).values_list("eid", flat=True),
        )
        for run in batch:
            with context.report.guard(f"the run {run.id}"):
                _write_run(context, run, experiment, with_deletion, is_known=run.id not in unknown)
                unknown.discard(run.id)


def _write_run(
    context: ImportContext, run: RunRecord, experiment: Experiment | None, with_deletion: bool, is_known: bool
) -> None:
    what = f"the run {run.id}"
    if not _RUN_ID.fullmatch(run.id):
        raise Unreadable("a run id must be 32 hexadecimal digits, or a UUID.")
    origin = (context.origin if is_known else context.new_origin)(Origin.Kind.CANDIDATE, run.id)
    if context.was_purged(origin, what):
        return
    changes = merge.changes_since_last(origin, _source_values(context, what, origin, run, with_deletion))
    links = sorted(run.model_inputs), sorted(run.model_outputs), [(d["name"], d["digest"]) for d, _ in run.datasets]
    stamps = {"place": list(run.files_at), "links": merge.digest(links)}
    outcome, batches = "unchanged", _batches(context, what, origin, run)
    # A small run takes one transaction, which is most of what it costs.
    batch = next(batches, None)
    if batch or changes or any(origin.stamps.get(name) != stamp for name, stamp in stamps.items()):
        with write_transaction():
            candidate, outcome = _create_or_update(context, what, origin, run, experiment, changes, is_known)
            origin.candidate = candidate
            if origin.stamps.get("links") != stamps["links"]:
                _link_inputs_and_outputs(context, what, candidate, run, stamps)
            origin.stamps |= stamps
            added = _append(context, origin, candidate, batch or ({}, {}))
        for batch in batches:
            with write_transaction():
                lock_row(Candidate, candidate.pk)
                added += _append(context, origin, candidate, batch)
        context.report.count("metric points", "new", added)
        outcome = "updated" if added and outcome == "unchanged" else outcome
    context.report.count("runs", outcome)
    write_own_files(
        context,
        what,
        origin,
        run.files_at,
        lambda: ensure_package(context.actor, lock_row(Candidate, origin.candidate_id)),
        is_new=outcome == "new",
        # In MLflow 3 a run's model is not among its files.
        must_have_files=bool(_TAGS_OF_FILES & run.tags.keys()) and not run.model_outputs,
    )


def _source_values(
    context: ImportContext, what: str, origin: Origin, run: RunRecord, with_deletion: bool
) -> dict[str, Any]:
    tags = dict(run.tags)
    history = {key: tags.pop(key) for key in tags.keys() & {logging.MODEL_HISTORY_TAG}}
    tags = merge.storable_pairs(context, what, "tag", tags)
    tags |= merge.storable_pairs(context, what, "tag", history, logging.MODEL_HISTORY_LIMIT)
    return {
        **merge.column_values(
            name=run.name or tags.get(Candidate.NAME_TAG) or run.id,
            user_id=run.user,
            status=run.status,
            start_time=run.start_time,
            end_time=run.end_time,
            **({merge.DELETED: run.is_deleted} if with_deletion else {}),
        ),
        **merge.pair_values(origin, run, "param", merge.storable_pairs(context, what, "param", run.params)),
        **merge.pair_values(origin, run, "tag", tags, run.tags),
    }


def _create_or_update(
    context: ImportContext,
    what: str,
    origin: Origin,
    run: RunRecord,
    experiment: Experiment | None,
    changes: merge.Values,
    is_known: bool,
) -> tuple[Candidate, str]:
    """Return the candidate, locked, and the outcome."""
    existing = lock_row(Candidate, selectors.get_candidate(context.actor.project, run.id).pk) if is_known else None
    edit = merge.plan_edit(context, what, origin, existing, changes)
    created_at, active_at = as_datetime(run.start_time), as_datetime(max(run.start_time, run.end_time or 0))
    if existing:
        importing.update_candidate(context.actor, existing, edit, active_at)
        return existing, merge.outcome_of(existing, edit)
    experiment = require_experiment(experiment)
    return importing.create_candidate(context.actor, experiment, run.id, edit, created_at, active_at), "new"


def _link_inputs_and_outputs(
    context: ImportContext, what: str, candidate: Candidate, run: RunRecord, stamps: dict[str, Any]
) -> None:
    failures = context.report.failures
    for dataset in run.datasets:
        with context.report.guard(f"the dataset '{dataset[0]['name']}' of {what}"), write_transaction():
            datasets.link_inputs(candidate, datasets.check_inputs([dataset]))
    logging.link_models(candidate.pk, run.model_inputs, is_output=False)
    logging.link_models(candidate.pk, run.model_outputs, is_output=True)
    if context.report.failures > failures:
        del stamps["links"]


def _batches(context: ImportContext, what: str, origin: Origin, run: RunRecord) -> Iterator[Batch]:
    """Yield the points of changed histories. One that did not come whole gets no stamp, so it is read again."""
    by_key: dict[str, list[Point]] = {}
    stamps: dict[str, str] = {}
    size = 0
    for history in run.histories:
        name = f"history {history.name}"
        if history.stamp and origin.stamps.get(name) == history.stamp:
            continue
        failures = context.report.failures
        which = f"the metric '{history.name}'" if history.name else "the metrics"
        with context.report.guard(f"{which} of {what}"):
            for key, points in history.read():
                with context.report.guard(f"{len(points)} points of {what}"):
                    if points:
                        by_key.setdefault(logging.check_metric_key(key), []).extend(points)
                        size += len(points)
                if size >= POINTS_PER_TRANSACTION:
                    yield by_key, stamps
                    by_key, stamps, size = {}, {}, 0
        if history.stamp and context.report.failures == failures and name.isprintable():
            stamps[name] = history.stamp
    if by_key or stamps:
        yield by_key, stamps


def _append(context: ImportContext, origin: Origin, candidate: Candidate, batch: Batch) -> int:
    by_key, stamps = batch
    origin.stamps |= stamps
    origin.save()
    return importing.append_points(context.actor, candidate, by_key)


def as_datetime(ms: int) -> datetime:
    """Return a source's time, moved into the range that the databases hold."""
    return from_milliseconds(min(max(ms, 0), _LAST_MS))
