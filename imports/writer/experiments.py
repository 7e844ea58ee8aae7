"""Experiments. One whose name is taken joins the experiment of that name, as `set_experiment` would."""

from database.fields import now_ms
from database.transactions import write_transaction
from imports.models import Origin
from imports.records import ExperimentRecord, stand_in_name
from imports.writer import merge
from imports.writer.job import Job, hold
from protocol import limits
from tracking import selectors
from tracking.models import Experiment
from tracking.records import Provenance
from tracking.selectors import Scope
from tracking.services import importing


def write_experiment(job: Job, record: ExperimentRecord) -> Experiment | None:
    """None if it was purged here."""
    what = f"the experiment '{record.name}'"
    origin = _origin(job, record)
    if job.was_purged(origin, what):
        return None
    name, of_model = _name(job, record)
    tags = merge.keyed(origin, record, "tag", merge.storable(job, what, "tag", record.tags), record.tags)
    own = {} if of_model else merge.columns(name=name, deleted=record.is_deleted)
    changes = merge.changed(origin, own | tags)
    with write_transaction():
        pk = origin.experiment_id or (of_model.pk if of_model else _namesake(job, record, name))
        if pk:
            experiment = hold(Experiment, pk)
            _drop_impossible(job, what, origin, experiment, changes)
            edit = merge.plan(job, what, origin, experiment, changes)
            importing.update_experiment(job.actor, experiment, edit, record.updated_ms or 0)
        else:
            created_ms, edit = record.created_ms or now_ms(), merge.plan(job, what, origin, None, changes)
            provenance = Provenance("", created_ms, record.updated_ms or created_ms)
            experiment = importing.create_experiment(job.actor, edit, provenance)
        origin.experiment = experiment
        origin.save()
    if experiment.deleted_at and not record.is_deleted:
        job.report.note(f"In the trash: {what} was deleted in this project. It stays there, with any new runs.")
    job.report.count("experiments", merge.outcome_of(pk, edit))
    job.experiment_numbers[record.id] = experiment.number
    return experiment


def _origin(job: Job, record: ExperimentRecord) -> Origin:
    """Every source has an experiment 1. Its time of creation tells them apart, where it is recorded."""
    undated = f"{record.id} {job.source_name}"
    origin = job.origin(Origin.Kind.EXPERIMENT, f"{record.id} {record.created_ms}" if record.created_ms else undated)
    if origin.pk is None:
        earlier = job.origin(Origin.Kind.EXPERIMENT, undated)
        # It came while its meta.yaml was damaged, and that has been mended.
        if earlier.digests.get("name") == merge.digest(stand_in_name(record.id)):
            earlier.key = origin.key
            return earlier
    return origin


def _name(job: Job, record: ExperimentRecord) -> tuple[str, Experiment | None]:
    """Its name here, and the model's experiment that it stands for, if any."""
    name = record.name
    if name.startswith(Experiment.MODEL_PREFIX):
        model_name = name.removeprefix(Experiment.MODEL_PREFIX)
        if not record.is_deleted and (of_model := job.model_experiments.get(model_name)):
            return name, of_model
        name = f"model {model_name}"
        job.report.note(f"Renamed: the experiment '{record.name}' is '{name}' here, since its prefix is reserved.")
    return limits.check_name("name", name, limits.NAME), None


def _namesake(job: Job, record: ExperimentRecord, name: str) -> int | None:
    active = selectors.experiments(job.actor.project, Scope.ACTIVE)
    if record.is_deleted or not (found := active.filter(name=name).first()):
        return None
    if found.number != Experiment.DEFAULT_NUMBER:
        job.report.note(f"Joined: the project has an experiment '{name}', which gets the source's runs too.")
    return found.pk


def _drop_impossible(job: Job, what: str, origin: Origin, experiment: Experiment, changes: dict[str, object]) -> None:
    if changes.get(merge.DELETED) and not experiment.deleted_at:
        is_shared = experiment.origins.exclude(pk=origin.pk).exists() or experiment.candidates.filter(origins=None)[:1]
        if is_shared or experiment.belongs_to_model or experiment.number == Experiment.DEFAULT_NUMBER:
            job.report.fail(f"the deletion of {what}", "here it is in use for more than the source's runs.")
            del changes[merge.DELETED]
    name = changes.get("name", experiment.name)
    others = selectors.experiments(job.actor.project, Scope.ACTIVE).exclude(pk=experiment.pk)
    if not changes.get(merge.DELETED, experiment.deleted_at) and others.filter(name=name).exists():
        job.report.fail(f"the renaming or restoring of {what}", f"another experiment here is named '{name}'.")
        changes.pop("name", None)
        changes.pop(merge.DELETED, None)
