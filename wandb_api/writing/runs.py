"""Starts a run, or changes its name, tags, config or summary."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Max

from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import AlreadyExists, InvalidParameter, Refusal, invalid_value
from tracking import selectors
from tracking.models import Candidate, CandidateTag, Experiment, Status
from tracking.services import candidates, experiments, logging, notices
from wandb_api import runs
from wandb_api.models import Run
from wandb_api.reading import runs as reading
from wandb_api.values import Object, Skipped, as_milliseconds, parse_object, to_text
from wandb_api.writing import config
from wandb_api.writing.summary import store_summary

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


@dataclass(kw_only=True)
class Changes:
    """What is None, or not named, stays as it is."""

    fields: Mapping[str, str] = field(default_factory=dict)
    """By the names in `runs.TAGS`."""
    labels: Sequence[str] | None = None
    config: str | None = None
    summary: str | None = None
    is_shared: bool = False
    """Several processes write to the run, and each knows only its own part of the config."""


def ensure_experiment(actor: Actor, name: str) -> Experiment:
    """Return the experiment of this name, making it if need be."""
    if found := runs.find_experiment(actor.project, name):
        return found
    with suppress(AlreadyExists):
        return experiments.create_experiment(actor, name)
    return selectors.get_experiment_by_name(actor.project, name)


@write_transaction()
def start_run(actor: Actor, entity: str, experiment_name: str, run_id: str, changes: Changes) -> tuple[Candidate, bool]:
    """Create the run, or go on with the one that has this id. Return it, and whether it is new."""
    if "/" in limits.check_name("id", run_id, limits.WANDB_RUN_ID):
        raise invalid_value("id", run_id, "A run's id cannot contain '/'.")
    params = config.params_of(parse_object(changes.config or "{}", "The config"), {})
    first_params = hashlib.sha256(to_text(sorted(params.items())).encode()).hexdigest()
    candidate = runs.find_candidate(actor.project, experiment_name, run_id)
    if candidate is None or _is_another(candidate, first_params, changes):
        # Under this lock, processes that start the same run at once make only one.
        experiment = experiments.get_for_update(actor, ensure_experiment(actor, experiment_name))
        candidate = runs.find_candidate(actor.project, experiment_name, run_id)
        if candidate and _is_another(candidate, first_params, changes):
            check_active(candidate)
            Run.objects.filter(pk=candidate.pk).update(name=candidate.eid, first_params="")
            candidate = None
    if is_new := candidate is None:
        candidate = candidates.create_candidate(actor, experiment, tags={runs.ID_TAG: run_id})
        entity = limits.check_text("entity", entity, limits.NAME)
        Run.objects.create(
            candidate=candidate,
            project=actor.project,
            name=run_id,
            entity=entity,
            experiment_name=experiment_name,
            first_params=first_params,
        )
    assert candidate
    changed = change_run(actor, candidate, changes)
    candidates.update_candidate(actor, candidate.eid, status=Status.RUNNING)
    candidates.record_heartbeat(actor, candidate.eid, started_by=_earliest_start(changed))
    return selectors.get_candidate(actor.project, candidate.eid), is_new


@write_transaction()
def change_run(actor: Actor, candidate: Candidate, changes: Changes) -> Run:
    """Store what has changed of a run. A value that cannot be stored is skipped, and reported on the candidate."""
    given = None if changes.config is None else parse_object(changes.config, "The config")
    if given and (definitions := config.definitions_of(given)):
        config.define_metrics(actor, candidate.experiment, definitions)
    run, skipped = lock_run(actor, candidate), Skipped()
    _write_tags(actor, candidate, changes, skipped)
    if given is not None:
        earlier = json.loads(run.config)
        given = earlier | given if changes.is_shared else given
        old, new = config.params_of(earlier, {}), config.params_of(given, skipped)
        if params := {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}:
            logging.replace_params(actor, candidate.eid, params)
        run.config = to_text(given)
    if changes.summary is not None:
        summary = parse_object(changes.summary, "The summary")
        store_summary(actor, run, summary, skipped, is_final=run.candidate.status != Status.RUNNING)
    run.save()
    if skipped:
        notices.report_skipped(actor, candidate.eid, skipped)
    return run


def lock_run(actor: Actor, candidate: Candidate) -> Run:
    """Lock an active candidate, and return its run as it is now. One that another client made gets a run here."""
    check_active(candidate)
    candidates.lock_for_update(actor, candidate.eid, is_activity=False)
    if found := Run.objects.select_related("candidate").filter(pk=candidate.pk).first():
        return found
    return Run.objects.create(
        candidate=candidate,
        project=actor.project,
        name=candidate.eid,
        experiment_name=candidate.experiment.name,
        config=to_text(reading.config_of(candidate)),
        summary=to_text(summary := reading.summary_of(candidate)),
        last_step=summary.get("_step", -1),
        last_time=as_milliseconds(summary.get("_timestamp")) or 0,
        console_lines=candidate.console.aggregate(last=Max("number", default=-1))["last"] + 1,
    )


def check_active(candidate: Candidate) -> None:
    """Refuse a candidate that is in the trash, in words that suit this client."""
    if candidate.is_deleted:
        raise InvalidParameter(f"{candidate.not_active().page_text} Or use another id for the run.")


def _is_another(candidate: Candidate, first_params: str, changes: Changes) -> bool:
    """Say whether the id of a run that is over now starts one with other params, which its scores do not belong to.

    A client that resumes does not come this way, and one that uploads a run again starts with the same params. A
    mere change of the config names no fields.
    """
    run = runs.run_of(candidate)
    if run is None or changes.is_shared or not changes.fields or run.first_params in ("", first_params):
        return False
    return (run.history_lines > 0 or run.results != "{}") and reading.state_of(candidate) != "running"


def _write_tags(actor: Actor, candidate: Candidate, changes: Changes, skipped: Skipped) -> None:
    stored = dict(CandidateTag.objects.filter(owner=candidate).values_list("key", "value"))
    wanted = {runs.TAGS[name]: text for name, text in changes.fields.items() if text or name != "display_name"}
    if repo := changes.fields.get("repo"):
        wanted[runs.TAGS["repo"]] = _CREDENTIALS.sub("", repo)
    if changes.labels is not None:
        wanted |= {key: "" for key in stored if key.startswith(runs.LABEL_PREFIX)}
        wanted |= {runs.LABEL_PREFIX + label: "true" for label in changes.labels[: limits.BATCH_TOTAL]}
    for key, text in wanted.items():
        try:
            if text and text != stored.get(key):
                limits.check_pairs("Tag", {key: text})
                candidates.write_tags(actor, candidate.pk, {key: text})
            elif not text and key in stored:
                candidates.delete_candidate_tag(actor, candidate.eid, key)
        except Refusal as refusal:
            skipped[key] = str(refusal), None


def _earliest_start(run: Run) -> int | None:
    """Return when the run's first process started, if the client says so. It may be uploading the run days later."""
    starts = []
    processes: Object = config.internal(json.loads(run.config)).get("e") or {}
    for each in processes.values() if isinstance(processes, dict) else ():
        with suppress(ValueError, TypeError, KeyError, OverflowError):
            starts.append(as_milliseconds(datetime.fromisoformat(each["startedAt"]).timestamp()))
    return min(filter(None, starts), default=None)
