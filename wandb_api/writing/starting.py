"""Starts a run, and decides whether an id that is known goes on with its candidate or gets a new one.

A client that resumes does not come this way: it names the candidate itself. A known id comes from a script that is run
again, from `wandb sync`, from another process of a job that is running, or with a change that names no candidate.
"""

import hashlib
import json

from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import invalid_value
from tracking import selectors
from tracking.models import Candidate, Status
from tracking.services import candidates, experiments
from wandb_api import runs
from wandb_api.models import Run
from wandb_api.reading.runs import STATES, state_of
from wandb_api.values import to_text
from wandb_api.writing import config
from wandb_api.writing.runs import Changes, change_run, check_active, ensure_experiment


@write_transaction()
def start_run(actor: Actor, entity: str, experiment_name: str, run_id: str, changes: Changes) -> tuple[Candidate, bool]:
    """Create the run, or go on with the one that has this id. Return it, and whether it is new."""
    if "/" in limits.check_name("id", run_id, limits.WANDB_RUN_ID):
        raise invalid_value("id", run_id, "A run's id cannot contain '/'.")
    candidate, is_new = runs.find_candidate(actor.project, experiment_name, run_id), False
    if candidate is None or _is_new_attempt(candidate, changes):
        candidate, is_new = _create_once(actor, entity, experiment_name, run_id, changes)
    run = change_run(actor, candidate, changes)
    candidates.update_candidate(actor, candidate.eid, status=Status.RUNNING)
    candidates.record_heartbeat(actor, candidate.eid, started_by=config.earliest_start(json.loads(run.config)))
    return selectors.get_candidate(actor.project, candidate.eid), is_new


def _create_once(
    actor: Actor, entity: str, experiment_name: str, run_id: str, changes: Changes
) -> tuple[Candidate, bool]:
    """Create the candidate, unless another process just has. An earlier attempt gives up the id, and keeps the rest."""
    experiment = experiments.get_for_update(actor, ensure_experiment(actor, experiment_name))
    if earlier := runs.find_candidate(actor.project, experiment_name, run_id):
        if not _is_new_attempt(earlier, changes):
            return earlier, False
        check_active(earlier)
        Run.objects.filter(pk=earlier.pk).update(name=earlier.eid, first_params="")
    candidate = candidates.create_candidate(actor, experiment, tags={runs.ID_TAG: run_id})
    Run.objects.create(
        candidate=candidate,
        project=actor.project,
        name=run_id,
        entity=limits.check_text("entity", entity, limits.NAME),
        experiment_name=experiment_name,
        first_params=_hash_of_params(changes),
    )
    return candidate, True


def _is_new_attempt(candidate: Candidate, changes: Changes) -> bool:
    """Say whether the id of a run that is over, and has results, now starts another, which they do not belong to."""
    run = runs.run_of(candidate)
    # A change of the config alone names no fields. A run without first params was asked for by its candidate's id.
    if run is None or not run.first_params or changes.is_shared or not changes.fields:
        return False
    if not (run.history_lines or json.loads(run.results)) or state_of(candidate) == STATES[Status.RUNNING]:
        return False
    # With no script, this is an upload. That of the same run starts with the same params.
    return bool(changes.program) or run.first_params != _hash_of_params(changes)


def _hash_of_params(changes: Changes) -> str:
    params = config.params_of(changes.config or {}, {})
    return hashlib.sha256(to_text(sorted(params.items())).encode()).hexdigest()
