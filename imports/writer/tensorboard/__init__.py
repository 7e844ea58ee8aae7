"""Stores the runs that were found in TensorBoard's event files."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from database.transactions import write_transaction
from imports.event_records import EventRun
from imports.models import Origin
from imports.report import Report, printable
from imports.writer.context import WriteContext
from imports.writer.tensorboard.candidates import CandidateWriter
from imports.writer.tensorboard.matching import KEY_PREFIX, match_runs
from projects.actors import Actor
from protocol import limits
from tracking import selectors
from tracking.models import Experiment
from tracking.selectors import Scope
from tracking.services import experiments


def experiment_name(given: str | None, root: Path) -> str:
    """Return the name that was given, if an experiment can have it, or else one made of the folder's."""
    if given is None:
        given = printable(root.name).removeprefix(Experiment.MODEL_PREFIX)[: limits.NAME] or "tensorboard"
    return experiments.check_name("--experiment", given, for_model=False)


def write(actor: Actor, runs: list[EventRun], experiment: str, report: Report) -> None:
    """Import the runs into the actor's project. Those that have not come before go into the named experiment."""
    context = WriteContext(replace(actor, is_import=True), "", report)
    get_experiment = cache(partial(_find_or_create_experiment, context, experiment))
    for target in match_runs(context, runs):
        with report.guard(f"the run in {target.run.path}, or the rest of it"):
            CandidateWriter(replace(context, source_name=target.run.path), target, get_experiment).write()


@write_transaction()
def _find_or_create_experiment(context: WriteContext, name: str) -> Experiment:
    """Return the active experiment of this name, or the one that had it in an earlier import, or a new one."""
    origin = context.origin(Origin.Kind.EXPERIMENT, KEY_PREFIX + name)
    active = selectors.experiments(context.actor.project, Scope.ACTIVE)
    found = active.filter(name=name).first() or active.filter(pk=origin.experiment_id or -1).first()
    origin.experiment = experiment = found or experiments.create_experiment(context.actor, name)
    origin.save()
    context.report.note(f"New candidates go into the experiment '{experiment.name}'.")
    return experiment
