"""Experiments. One whose name is taken joins the experiment of that name, as `set_experiment` would."""

from database.fields import now_ms
from database.transactions import write_transaction
from imports.models import Origin
from imports.records import ExperimentRecord, placeholder_name
from imports.writer import merge
from imports.writer.context import ImportContext, lock_row
from protocol import limits
from tracking import selectors
from tracking.models import Experiment
from tracking.records import Provenance
from tracking.selectors import Scope
from tracking.services import importing


def write_experiment(context: ImportContext, record: ExperimentRecord) -> Experiment | None:
    """Create or update an experiment, and return it. Return None if it was purged here."""
    what = f"the experiment '{record.name}'"
    origin = _origin(context, record)
    if context.was_purged(origin, what):
        return None
    name, of_model = _name(context, record)
    tags = merge.storable_pairs(context, what, "tag", record.tags)
    own = {} if of_model else merge.column_values(name=name, deleted=record.is_deleted)
    changes = merge.changes_since_last(origin, own | merge.pair_values(origin, record, "tag", tags, record.tags))
    with write_transaction():
        pk = origin.experiment_id or (of_model.pk if of_model else _find_by_name(context, record, name))
        if pk:
            experiment = lock_row(Experiment, pk)
            _drop_impossible(context, what, origin, experiment, changes)
            edit = merge.plan_edit(context, what, origin, experiment, changes)
            importing.update_experiment(context.actor, experiment, edit, record.updated_ms or 0)
        else:
            created_ms, edit = record.created_ms or now_ms(), merge.plan_edit(context, what, origin, None, changes)
            provenance = Provenance("", created_ms, record.updated_ms or created_ms)
            experiment = importing.create_experiment(context.actor, edit, provenance)
        origin.experiment = experiment
        origin.save()
    if experiment.deleted_at and not record.is_deleted:
        context.report.note(f"In the trash: {what} was deleted in this project. It stays there, with any new runs.")
    context.report.count("experiments", merge.outcome_of(pk, edit))
    context.experiment_numbers[record.id] = experiment.number
    return experiment


def _origin(context: ImportContext, record: ExperimentRecord) -> Origin:
    """Return the experiment's origin. Every source has an experiment 1, so the time of creation is in the key."""
    undated = f"{record.id} {context.source_name}"
    key = f"{record.id} {record.created_ms}" if record.created_ms else undated
    origin = context.origin(Origin.Kind.EXPERIMENT, key)
    if origin.pk is None:
        earlier = context.origin(Origin.Kind.EXPERIMENT, undated)
        # It came while its meta.yaml was damaged, and that has been mended.
        if earlier.digests.get("name") == merge.digest(placeholder_name(record.id)):
            earlier.key = origin.key
            return earlier
    return origin


def _name(context: ImportContext, record: ExperimentRecord) -> tuple[str, Experiment | None]:
    """Return its name here, and the model's experiment that it stands for, if any."""
    name = record.name
    if name.startswith(Experiment.MODEL_PREFIX):
        model_name = name.removeprefix(Experiment.MODEL_PREFIX)
        if not record.is_deleted and (of_model := context.model_experiments.get(model_name)):
            return name, of_model
        name = f"model {model_name}"
        context.report.note(f"Renamed: the experiment '{record.name}' is '{name}' here, since its prefix is reserved.")
    return limits.check_name("name", name, limits.NAME), None


def _find_by_name(context: ImportContext, record: ExperimentRecord, name: str) -> int | None:
    active = selectors.experiments(context.actor.project, Scope.ACTIVE)
    if record.is_deleted or not (found := active.filter(name=name).first()):
        return None
    if found.number != Experiment.DEFAULT_NUMBER:
        context.report.note(f"Joined: the project has an experiment '{name}', which gets the source's runs too.")
    return found.pk


def _drop_impossible(
    context: ImportContext, what: str, origin: Origin, experiment: Experiment, changes: dict[str, object]
) -> None:
    """Take out of the changes a deletion or a name that this project cannot take, and report it."""
    if changes.get(merge.DELETED) and not experiment.deleted_at:
        is_shared = experiment.origins.exclude(pk=origin.pk).exists() or experiment.candidates.filter(origins=None)[:1]
        if is_shared or experiment.belongs_to_model or experiment.number == Experiment.DEFAULT_NUMBER:
            context.report.fail(f"the deletion of {what}", "here it is in use for more than the source's runs.")
            del changes[merge.DELETED]
    name = changes.get("name", experiment.name)
    others = selectors.experiments(context.actor.project, Scope.ACTIVE).exclude(pk=experiment.pk)
    if not changes.get(merge.DELETED, experiment.deleted_at) and others.filter(name=name).exists():
        context.report.fail(f"the renaming or restoring of {what}", f"another experiment here is named '{name}'.")
        changes.pop("name", None)
        changes.pop(merge.DELETED, None)
