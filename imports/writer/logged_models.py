"""MLflow 3's logged models, with their metrics and files."""

import re
from collections import defaultdict
from itertools import islice

from database.transactions import locked, write_transaction
from imports.models import Origin
from imports.records import LoggedModelRecord
from imports.report import Unreadable
from imports.writer import merge
from imports.writer.context import ImportContext, lock_row, require_experiment
from imports.writer.files import write_own_files
from packages_app.services.packages import ensure_package
from protocol import limits
from tracking import selectors
from tracking.models import Experiment, LoggedModel, LoggedModelStatus
from tracking.records import Provenance
from tracking.services import importing, logging


def write_logged_model(context: ImportContext, record: LoggedModelRecord, experiment: Experiment | None) -> None:
    """Create or update a logged model, then copy its metrics and files."""
    what = f"the logged model {record.id}"
    if not re.fullmatch(r"m-[0-9a-f]{32}", record.id):
        raise Unreadable("its id must be m- and 32 hexadecimal digits.")
    origin = context.origin(Origin.Kind.LOGGED_MODEL, record.id)
    if context.was_purged(origin, what):
        return
    theirs = merge.column_values(
        name=record.name,
        model_type=record.model_type,
        source_run_id=record.run_id,
        status=record.status,
        deleted=record.is_deleted,
    )
    for kind, pairs in (("param", record.params), ("tag", record.tags)):
        theirs |= merge.pair_values(origin, record, kind, merge.storable_pairs(context, what, kind, pairs), pairs)
    outcome, changes = "unchanged", merge.changes_since_last(origin, theirs)
    if changes or origin.stamps.get("place") != list(record.files_at):
        with write_transaction():
            here = selectors.logged_models(context.actor.project, deleted_too=True)
            model = locked(here).filter(eid=record.id).first()
            edit = merge.plan_edit(context, what, origin, model, changes)
            outcome = merge.outcome_of(model, edit)
            if model:
                importing.update_logged_model(context.actor, model, edit, record.updated_ms)
            else:
                author = record.tags.get("mlflow.user", "").replace("\0", "")
                provenance = Provenance(author, record.created_ms, record.updated_ms)
                experiment = require_experiment(experiment)
                model = importing.create_logged_model(context.actor, experiment, record.id, edit, provenance)
            origin.logged_model = model
            origin.stamps["place"] = list(record.files_at)
            origin.save()
    context.report.count("logged models", outcome)
    with context.report.guard(f"the metrics of {what}"):
        _write_metrics(context, record)
    write_own_files(
        context,
        what,
        origin,
        record.files_at,
        lambda: ensure_package(context.actor, lock_row(LoggedModel, origin.logged_model_id)),
        is_new=outcome == "new",
        # `mlflow gc` removes a deleted one's files, and `set_active_model` makes one that has none.
        must_have_files=record.status == LoggedModelStatus.READY and bool(record.run_id) and not record.is_deleted,
    )


def _write_metrics(context: ImportContext, record: LoggedModelRecord) -> None:
    metrics = iter(record.metrics)
    while batch := list(islice(metrics, limits.BATCH_METRICS)):
        by_run = defaultdict(list)
        for run_id, metric in batch:
            logging.check_metric_key(metric.key)
            metric.model_id = record.id
            by_run[limits.check_text("run_id", run_id, 36)].append(metric)
        with write_transaction():
            for run_id, of_run in by_run.items():
                logging.link_metrics(context.actor, run_id, of_run)
