"""Creates, changes and deletes MLflow 3's logged models."""

from collections.abc import Mapping
from uuid import uuid4

from django.utils import timezone

from database.fields import now_ms
from database.transactions import locked, write_transaction
from projects.actors import Actor
from projects.models import Role
from protocol import addresses, limits
from protocol.errors import InvalidParameter, NotFound, shorten
from tracking import selectors
from tracking.models import Experiment, LoggedModel, LoggedModelParam, LoggedModelStatus, LoggedModelTag
from tracking.records import Provenance
from tracking.services import experiments, pairs
from tracking.services.names import random_name

_NOT_IN_NAMES = ("/", ":", ".", "%", '"', "'")


@write_transaction()
def create_logged_model(
    actor: Actor,
    experiment: Experiment,
    *,
    name: str = "",
    model_type: str = "",
    source_run_id: str = "",
    params: Mapping[str, str] | None = None,
    tags: Mapping[str, str] | None = None,
) -> LoggedModel:
    """Create a pending logged model, linked to its run if the project has that."""
    experiments.check_writable(actor, experiment)
    if any(character in name for character in _NOT_IN_NAMES):
        raise InvalidParameter(
            f"Invalid model name ({shorten(name)!r}) provided. Model name must be a non-empty string and cannot "
            f"contain the following characters: {_NOT_IN_NAMES}"
        )
    model_id = f"m-{uuid4().hex}"
    model = build_logged_model(actor, experiment, model_id, experiment.artifact_location, Provenance.now(actor.name))
    model.name, model.model_type, model.source_run_id = name or random_name(), model_type, source_run_id
    check_fields(model)
    model.candidate = selectors.find_candidate(actor.project, source_run_id)
    model.save()
    pairs.add_params(LoggedModelParam, model.pk, params, of=f"model ID='{model_id}'")
    pairs.set_tags(LoggedModelTag, model.pk, tags)
    return model


@write_transaction()
def finalize_logged_model(actor: Actor, model_id: str, status: LoggedModelStatus) -> LoggedModel:
    """Set a logged model's status, as the client does once its files are uploaded."""
    model = get_for_update(actor, model_id)
    model.status, model.updated_ms = status, now_ms()
    model.save(update_fields=["status", "updated_ms"])
    return model


@write_transaction()
def delete_logged_model(actor: Actor, model_id: str) -> None:
    """Move a logged model to the trash. Doing it twice is no error."""
    actor.require(Role.DEVELOPER)
    model = selectors.get_logged_model(actor.project, model_id, deleted_too=True)
    LoggedModel.objects.filter(pk=model.pk, deleted_at=None).update(
        deleted_at=timezone.now(), deleted_by=actor.name, updated_ms=now_ms()
    )


@write_transaction()
def restore_logged_model(actor: Actor, model_id: str) -> None:
    """Take a logged model out of the trash. Its experiment must be active."""
    model = selectors.get_logged_model(actor.project, model_id, deleted_too=True)
    experiments.check_writable(actor, model.experiment)
    LoggedModel.objects.filter(pk=model.pk).update(deleted_at=None, updated_ms=now_ms())


@write_transaction()
def log_logged_model_params(actor: Actor, model_id: str, params: Mapping[str, str]) -> None:
    """Add params to a logged model. One that it has cannot get another value."""
    pairs.add_params(LoggedModelParam, get_for_update(actor, model_id).pk, params, of=f"model ID='{model_id}'")


@write_transaction()
def set_logged_model_tags(actor: Actor, model_id: str, tags: Mapping[str, str]) -> None:
    """Set tags of a logged model."""
    pairs.set_tags(LoggedModelTag, get_for_update(actor, model_id).pk, tags)


@write_transaction()
def delete_logged_model_tag(actor: Actor, model_id: str, key: str) -> None:
    """Delete a tag of a logged model."""
    if not pairs.delete_tag(LoggedModelTag, get_for_update(actor, model_id).pk, key):
        raise NotFound(f"No tag with key {shorten(key)!r} found for model with ID {model_id!r}.")


def build_logged_model(
    actor: Actor, experiment: Experiment, model_id: str, location: str, provenance: Provenance
) -> LoggedModel:
    """Return an unsaved logged model, which keeps its files below `location`."""
    uri = addresses.logged_model_uri(location, model_id)
    return LoggedModel(
        project=actor.project, experiment=experiment, eid=model_id, artifact_uri=uri, **provenance._asdict()
    )


def check_fields(model: LoggedModel) -> None:
    """Refuse a name, a type or a run id that cannot be stored."""
    limits.check_name("name", model.name, limits.NAME)
    limits.check_text("model_type", model.model_type, limits.NAME)
    limits.check_text("source_run_id", model.source_run_id, limits.KEY)


def get_for_update(actor: Actor, model_id: str) -> LoggedModel:
    """Check the actor's role, and return the active logged model, locked until the transaction ends."""
    actor.require(Role.DEVELOPER)
    if model := locked(selectors.logged_models(actor.project)).filter(eid=model_id).first():
        return model
    raise selectors.logged_model_not_found(model_id)
