"""Creates, changes and deletes experiments. Only the registry, which passes `for_model`, may do so to a model's own."""

from collections.abc import Mapping

from django.db import IntegrityError, transaction
from django.utils import timezone

from database.fields import now_ms
from database.transactions import locked, write_transaction
from projects.actors import Actor
from projects.models import Role
from projects.sql import next_number
from protocol import addresses, limits
from protocol.errors import AlreadyExists, InvalidParameter, NotFound, in_trash, invalid_value, shorten
from protocol.paths import clean_path
from tracking import selectors
from tracking.models import Experiment, ExperimentTag
from tracking.records import Provenance
from tracking.services import pairs


@write_transaction()
def create_experiment(
    actor: Actor,
    name: str,
    *,
    artifact_location: str = "",
    tags: Mapping[str, str] | None = None,
    for_model: bool = False,
) -> Experiment:
    """Create an experiment. The first one of a project gets the number 0."""
    actor.require(Role.DEVELOPER)
    check_name("name", name, for_model)
    experiment = build_experiment(actor, Provenance.now(actor.name), name=name)
    if artifact_location:
        experiment.artifact_location = _check_location(artifact_location)
    _save(experiment)
    pairs.set_tags(ExperimentTag, experiment.pk, tags)
    return experiment


@write_transaction()
def rename_experiment(actor: Actor, experiment: Experiment, name: str, *, for_model: bool = False) -> None:
    """Give an active experiment a name that no other active one has."""
    experiment = get_for_update(actor, experiment)
    _check_owner(experiment, "rename", for_model)
    if experiment.deleted_at and not for_model:
        raise InvalidParameter("Cannot rename a non-active experiment.").on_pages(_in_trash(experiment))
    experiment.name = check_name("new_name", name, for_model)
    _save_change(experiment)


@write_transaction()
def delete_experiment(actor: Actor, experiment: Experiment, *, for_model: bool = False) -> None:
    """Move an experiment to the trash. Its name is free at once."""
    experiment = get_for_update(actor, experiment)
    if experiment.deleted_at:
        raise selectors.experiment_not_found(experiment.number).on_pages(_in_trash(experiment))
    check_deletable(experiment, for_model=for_model)
    experiment.deleted_at, experiment.deleted_by = timezone.now(), actor.name
    _save_change(experiment)


@write_transaction()
def restore_experiment(actor: Actor, experiment: Experiment, *, for_model: bool = False) -> None:
    """Take an experiment out of the trash, unless another has taken its name."""
    experiment = get_for_update(actor, experiment)
    if not experiment.deleted_at:
        raise selectors.experiment_not_found(experiment.number)
    _check_owner(experiment, "restore", for_model)
    experiment.deleted_at, experiment.restored_at = None, timezone.now()
    _save_change(experiment)


@write_transaction()
def set_experiment_tags(actor: Actor, experiment: Experiment, tags: Mapping[str, str]) -> None:
    """Set tags of an active experiment."""
    pairs.set_tags(ExperimentTag, check_active(get_for_update(actor, experiment)).pk, tags)


@write_transaction()
def delete_experiment_tag(actor: Actor, experiment: Experiment, key: str) -> None:
    """Delete a tag of an active experiment."""
    if not pairs.delete_tag(ExperimentTag, check_active(get_for_update(actor, experiment)).pk, key):
        raise NotFound(f"No tag with name: {shorten(key)} in experiment with id {experiment.number}")


def build_experiment(actor: Actor, provenance: Provenance, name: str = "") -> Experiment:
    """Return an unsaved experiment with the project's next number, which keeps its files on this server."""
    number = next_number(actor.project.pk, "experiment", first=Experiment.DEFAULT_NUMBER)
    location = addresses.experiment_location(number)
    return Experiment(
        project=actor.project, number=number, name=name, artifact_location=location, **provenance._asdict()
    )


def check_active(experiment: Experiment) -> Experiment:
    """Return the experiment, unless it is in the trash."""
    if experiment.deleted_at:
        raise InvalidParameter(
            f"The experiment {experiment.number} must be in the 'active' state. Current state is deleted."
        ).on_pages(_in_trash(experiment))
    return experiment


def check_deletable(experiment: Experiment, *, for_model: bool = False) -> None:
    """Refuse to delete the default experiment, or a model's own without its model."""
    _check_owner(experiment, "delete", for_model)
    if experiment.number == Experiment.DEFAULT_NUMBER:
        raise InvalidParameter("Cannot delete experiment 0: clients log to it when no experiment is set.")


def check_writable(actor: Actor, experiment: Experiment) -> None:
    """Refuse unless the actor may put something into this experiment."""
    actor.require(Role.DEVELOPER)
    if experiment.project_id != actor.project.pk:
        raise selectors.experiment_not_found(experiment.number)
    check_active(experiment)


def get_for_update(actor: Actor, experiment: Experiment) -> Experiment:
    """Check the actor's role, lock the experiment, and return it as it is now."""
    actor.require(Role.DEVELOPER)
    if found := locked(selectors.experiments(actor.project)).filter(pk=experiment.pk).first():
        return found
    raise selectors.experiment_not_found(experiment.number)


def _in_trash(experiment: Experiment) -> str:
    return in_trash(f"The experiment {experiment.name}", experiment.deleted_by)


def check_name(field: str, name: str, for_model: bool) -> str:
    """Return the name if an experiment can have it."""
    if name.startswith(Experiment.MODEL_PREFIX) and not for_model:
        raise invalid_value(field, name, f"The prefix {Experiment.MODEL_PREFIX} is reserved for models' experiments.")
    return limits.check_name(field, name, limits.NAME)


def _check_owner(experiment: Experiment, verb: str, for_model: bool) -> None:
    if experiment.belongs_to_model and not for_model:
        raise InvalidParameter(f"Cannot {verb} an experiment associated to a model. It follows its model.")


def _check_location(location: str) -> str:
    parts = addresses.check_uri("artifact_location", location)
    if parts.scheme in ("runs", "models"):
        raise InvalidParameter(f"Artifact location cannot be a {parts.scheme}:/ URI. Given: '{shorten(location)}'")
    if parts.scheme == addresses.SCHEME:
        run_id = "0" * 32
        probe = addresses.parse_address(clean_path(f"{parts.path.lstrip('/')}/{run_id}/artifacts".lstrip("/")))
        if parts.query or parts.fragment or probe != addresses.Address(addresses.Owner.CANDIDATE, run_id):
            raise invalid_value("artifact_location", location, "Runs' files could not be found there.")
    return location


def _save_change(experiment: Experiment) -> None:
    experiment.updated_ms = now_ms()
    _save(experiment)


def _save(experiment: Experiment) -> None:
    try:
        with transaction.atomic():
            experiment.save()
    except IntegrityError:
        refusal = AlreadyExists(f"Experiment(name={experiment.name}) already exists.")
        raise refusal.about("name", advice="An experiment with this name already exists. Choose another.") from None
