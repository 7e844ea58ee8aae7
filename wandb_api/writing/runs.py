"""Changes a run's name, tags, config or summary."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from django.db.models import Max

from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import AlreadyExists, InvalidParameter, Refusal
from tracking import selectors
from tracking.models import Candidate, CandidateTag, Experiment, Status
from tracking.services import candidates, experiments, logging, notices
from wandb_api import runs
from wandb_api.models import Run
from wandb_api.reading import runs as reading
from wandb_api.values import Object, Skipped, as_milliseconds, to_text
from wandb_api.writing import config
from wandb_api.writing.definitions import define_metrics, definitions_of
from wandb_api.writing.summary import store_summary

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
_WANDB_COMMAND = re.compile(r"(?:^|[/\\]|^-m )(?:wandb|wb)(?:\.exe|[./\\]__main__(?:\.py)?)?$")


@dataclass(kw_only=True)
class Changes:
    """What is None, or not named, stays as it is."""

    fields: Mapping[str, str] = field(default_factory=dict)
    """By the names in `runs.TAGS`."""
    labels: Sequence[str] | None = None
    config: Object | None = None
    summary: Object | None = None
    is_shared: bool = False
    """Several processes write to the run, and each knows only its own part of the config."""

    @property
    def program(self) -> str:
        """The script that is running, if the client names it. `wandb sync` names itself, or nothing."""
        program = self.fields.get("program", "")
        return "" if _WANDB_COMMAND.search(program) else program


def ensure_experiment(actor: Actor, name: str) -> Experiment:
    """Return the experiment of this name, making it if need be."""
    if found := runs.find_experiment(actor.project, name):
        return found
    with suppress(AlreadyExists):
        return experiments.create_experiment(actor, name)
    return selectors.get_experiment_by_name(actor.project, name)


@write_transaction()
def change_run(actor: Actor, candidate: Candidate, changes: Changes) -> Run:
    """Store what has changed of a run. A value that cannot be stored is skipped, and reported on the candidate."""
    given = changes.config
    if given and (definitions := definitions_of(given)):
        define_metrics(actor, candidate.experiment, definitions)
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
        store_summary(actor, run, changes.summary, skipped, is_final=run.candidate.status != Status.RUNNING)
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


def _write_tags(actor: Actor, candidate: Candidate, changes: Changes, skipped: Skipped) -> None:
    stored = dict(CandidateTag.objects.filter(owner=candidate).values_list("key", "value"))
    fields = {name: text for name, text in changes.fields.items() if text or name != "display_name"}
    fields["program"] = changes.program or stored.get(runs.TAGS["program"]) or config.program_of(changes.config or {})
    if "repo" in fields:
        fields["repo"] = _CREDENTIALS.sub("", fields["repo"])
    wanted = {runs.TAGS[name]: text for name, text in fields.items()}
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
