"""MLflow 3's logged models, with their metrics and files."""

import re
from collections import defaultdict
from itertools import islice

from django.db.models import Exists, OuterRef, Subquery

from database.transactions import write_transaction
from imports.models import Origin
from imports.records import LoggedModelRecord
from imports.report import Unreadable
from imports.writer import merge
from imports.writer.files import write_own_files
from imports.writer.job import Job, hold
from packages_app.services.packages import ensure_package
from protocol import addresses, limits
from tracking import selectors
from tracking.models import Experiment, LoggedModel, LoggedModelParam, LoggedModelStatus, LoggedModelTag
from tracking.services import logging


def write_logged_model(job: Job, record: LoggedModelRecord, experiment: Experiment | None) -> None:
    what = f"the logged model {record.id}"
    if not re.fullmatch(r"m-[0-9a-f]{32}", record.id):
        raise Unreadable("its id must be m- and 32 hexadecimal digits.")
    origin = job.origin(Origin.Kind.LOGGED_MODEL, record.id)
    if job.was_purged(origin, what):
        return
    theirs = merge.columns(
        name=limits.check_name("name", record.name, limits.NAME),
        model_type=limits.check_text("model_type", record.model_type, limits.NAME),
        source_run_id=limits.check_text("source_run_id", record.run_id, limits.KEY),
        status=record.status,
        deleted=record.is_deleted,
    )
    for kind, pairs in (("param", record.params), ("tag", record.tags)):
        theirs |= merge.keyed(origin, record, kind, merge.storable(job, what, kind, pairs), pairs)
    outcome, changes = "unchanged", merge.changed(origin, theirs)
    if changes or origin.stamps.get("place") != list(record.place):
        with write_transaction():
            model = _find_or_make(job, record, experiment)
            model.updated_ms = max(model.updated_ms, record.updated_ms)
            outcome, _ = merge.write(job, what, origin, model, changes, param=LoggedModelParam, tag=LoggedModelTag)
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


def link_sources(job: Job) -> None:
    """A logged model's run may be in an experiment that came after its own."""
    project = job.actor.project
    run = selectors.candidates(project).filter(eid=OuterRef("source_run_id"))
    with write_transaction():
        waiting = selectors.logged_models(project, deleted_too=True).filter(Exists(run), candidate=None)
        waiting.update(candidate=Subquery(run.values("pk")))


def _find_or_make(job: Job, record: LoggedModelRecord, experiment: Experiment | None) -> LoggedModel:
    project = job.actor.project
    if found := selectors.logged_models(project, deleted_too=True).filter(eid=record.id).first():
        return hold(LoggedModel, found.pk)
    if experiment is None:
        raise Unreadable("its experiment was purged from this project.")
    return LoggedModel(
        project=project,
        experiment=experiment,
        eid=record.id,
        author=record.tags.get("mlflow.user", "").replace("\0", ""),
        artifact_uri=addresses.logged_model_uri(addresses.experiment_location(experiment.number), record.id),
        created_ms=record.created_ms,
        updated_ms=record.updated_ms,
    )


def _write_metrics(job: Job, record: LoggedModelRecord) -> None:
    metrics = iter(record.metrics)
    while batch := list(islice(metrics, limits.BATCH_METRICS)):
        by_run = defaultdict(list)
        for run_id, metric in batch:
            limits.check_name("Metric name", metric.key, limits.KEY)
            metric.model_id = record.id
            by_run[limits.check_text("run_id", run_id, 36)].append(metric)
        with write_transaction():
            for run_id, of_run in by_run.items():
                logging.link_metrics(job.actor, run_id, of_run)
