"""Stores a source's records in a project. Each thing goes in a short transaction, with the memory of it."""

from dataclasses import replace

from imports.records import ExperimentRecord, Source
from imports.report import Report
from imports.writer import experiments, logged_models, models, runs, traces, versions, webhooks
from imports.writer.job import Job
from projects.actors import Actor
from tracking.services import importing


def write(actor: Actor, source: Source, name: str, report: Report) -> None:
    job = Job(replace(actor, is_import=True), source, name, report)
    # Models come first, since GitLab keeps runs in a model's experiment. Versions come last, since they point at runs.
    registered = []
    with report.guard("the models"):
        records = list(source.models())
        names = {record.name for record in records}
        for record in records:
            with report.guard(f"the model '{record.name}' and its versions"):
                registered.append((record, *models.write_model(job, record, names)))
    with report.guard("the experiments"):
        for experiment in source.experiments():
            with report.guard(f"the experiment '{experiment.name}', or the rest of it"):
                _write_experiment(job, experiment)
    importing.link_parents(job.actor)
    importing.link_logged_models(job.actor)
    for record, origin, outcome in registered:
        with report.guard(f"the versions of '{record.name}'"):
            versions.write_versions(job, record, origin)
        with report.guard(f"the tags and aliases of '{record.name}'"):
            models.write_tags_and_aliases(job, record, origin, outcome)
    with report.guard("the webhooks"):
        for webhook in source.webhooks():
            with report.guard(f"the webhook '{webhook.name}'"):
                webhooks.write_webhook(job, webhook)
    with report.guard("the rest of the source"):
        source.report_the_rest()


def _write_experiment(job: Job, record: ExperimentRecord) -> None:
    experiment = experiments.write_experiment(job, record)
    with job.report.guard(f"the rest of the runs of '{record.name}'"):
        runs.write_runs(job, job.source.runs(record), experiment, with_deletion=not record.is_deleted)
    with job.report.guard(f"the rest of the traces of '{record.name}'"):
        traces.write_traces(job, record, experiment)
    for logged_model in job.source.logged_models(record):
        with job.report.guard(f"the logged model {logged_model.id}"):
            logged_models.write_logged_model(job, logged_model, experiment)
