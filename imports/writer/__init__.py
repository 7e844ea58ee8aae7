"""Stores a source's records through the services. Each thing goes in a short transaction, with its `Origin`."""

from dataclasses import replace

from imports.records import ExperimentRecord, Source
from imports.report import Report
from imports.writer import datasets, definitions, experiments, logged_models, models, runs, traces, versions, webhooks
from imports.writer.context import ImportContext
from projects.actors import Actor
from tracking.services import importing


def write(actor: Actor, source: Source, name: str, report: Report) -> None:
    """Import everything in the source into the actor's project. `name` is how origins remember the source."""
    context = ImportContext(replace(actor, is_import=True), name, report, source)
    # Models come first, since GitLab keeps runs in a model's experiment. Versions come last, since they point at runs.
    registered = []
    with report.guard("the models"):
        records = list(source.models())
        names = {record.name for record in records}
        for record in records:
            with report.guard(f"the model '{record.name}' and its versions"):
                registered.append((record, *models.write_model(context, record, names)))
    with report.guard("the experiments"):
        for experiment in source.experiments():
            with report.guard(f"the experiment '{experiment.name}', or the rest of it"):
                _write_experiment(context, experiment)
    importing.link_parents(context.actor)
    importing.link_logged_models(context.actor)
    for record, origin, outcome in registered:
        with report.guard(f"the versions of '{record.name}'"):
            versions.write_versions(context, record, origin)
        with report.guard(f"the tags and aliases of '{record.name}'"):
            models.write_tags_and_aliases(context, record, origin, outcome)
    with report.guard("the datasets"):
        for dataset in source.evaluation.datasets():
            with report.guard(f"the dataset '{dataset.name}'"):
                datasets.write_dataset(context, dataset)
    with report.guard("the webhooks"):
        for webhook in source.webhooks():
            with report.guard(f"the webhook '{webhook.name}'"):
                webhooks.write_webhook(context, webhook)
    with report.guard("the rest of the source"):
        source.report_unsupported()


def _write_experiment(context: ImportContext, record: ExperimentRecord) -> None:
    experiment = experiments.write_experiment(context, record)
    with context.report.guard(f"the rest of the runs of '{record.name}'"):
        runs.write_runs(context, context.source.runs(record), experiment, with_deletion=not record.is_deleted)
    with context.report.guard(f"the rest of the traces of '{record.name}'"):
        traces.write_traces(context, record, experiment)
    definitions.write_definitions(context, record, experiment)
    for logged_model in context.source.logged_models(record):
        with context.report.guard(f"the logged model {logged_model.id}"):
            logged_models.write_logged_model(context, logged_model, experiment)
