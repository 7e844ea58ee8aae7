"""MLflow 3's logged models, with their metrics and files."""

import re
from collections import defaultdict
from itertools import islice

from database.transactions import locked, write_transaction
from imports.models import Origin
from imports.records import LoggedModelRecord
from imports.report import Unreadable
from imports.writer import merge
from imports.writer.files import write_own_files
from imports.writer.job import Job, hold, require_experiment
from packages_app.services.packages import ensure_package
from protocol import limits
from tracking import selectors
from tracking.models import Experiment, LoggedModel, LoggedModelStatus
from tracking.records import Provenance
from tracking.services import importing, logging


def write_logged_model(job: Job, record: LoggedModelRecord, experiment: Experiment | None) -> None:
    what = f"the logged model {record.id}"
    if not re.fullmatch(r"m-[0-9a-f]{32}", record.id):
        raise Unreadable("its id must be m- and 32 hexadecimal digits.")
    origin = job.origin(Origin.Kind.LOGGED_MODEL, record.id)
    if job.was_purged(origin, what):
        return
    theirs = merge.columns(
        name=record.name,
        model_type=record.model_type,
        source_run_id=record.run_id,
        status=record.status,
        deleted=record.is_deleted,
    )
    for kind, pairs in (("param", record.params), ("tag", record.tags)):
        theirs |= merge.keyed(origin, record, kind, merge.storable(job, what, kind, pairs), pairs)
    outcome, changes = "unchanged", merge.changed(origin, theirs)
    if changes or origin.stamps.get("place") != list(record.place):
        with write_transaction():
            origin.logged_model, outcome = _create_or_update(job, what, origin, record, experiment, changes)
            origin.stamps["place"] = list(record.place)
            origin.save()
    job.report.count("logged models", outcome)
    with job.report.guard(f"the metrics of {what}"):
        _write_metrics(job, record)
    write_own_files(
        job,
        what,
        origin,
        record.place,
        lambda: ensure_package(job.actor, hold(LoggedModel, origin.logged_model_id)),
        is_new=outcome == "new",
        # `mlflow gc` removes a deleted one's files, and `set_active_model` makes one that has none.
        must_have_files=record.status == LoggedModelStatus.READY and bool(record.run_id) and not record.is_deleted,
    )


def _create_or_update(
    job: Job, what: str, origin: Origin, record: LoggedModelRecord, experiment: Experiment | None, changes: merge.Values
) -> tuple[LoggedModel, str]:
    """Return the logged model and the outcome."""
    existing = locked(selectors.logged_models(job.actor.project, deleted_too=True)).filter(eid=record.id).first()
    edit = merge.plan(job, what, origin, existing, changes)
    if existing:
        importing.update_logged_model(job.actor, existing, edit, record.updated_ms)
        return existing, merge.outcome_of(existing, edit)
    provenance = Provenance(record.tags.get("mlflow.user", "").replace("\0", ""), record.created_ms, record.updated_ms)
    return importing.create_logged_model(job.actor, require_experiment(experiment), record.id, edit, provenance), "new"


def _write_metrics(job: Job, record: LoggedModelRecord) -> None:
    metrics = iter(record.metrics)
    while batch := list(islice(metrics, limits.BATCH_METRICS)):
        by_run = defaultdict(list)
        for run_id, metric in batch:
            logging.check_metric_key(metric.key)
            metric.model_id = record.id
            by_run[limits.check_text("run_id", run_id, 36)].append(metric)
        with write_transaction():
            for run_id, of_run in by_run.items():
                logging.link_metrics(job.actor, run_id, of_run)
