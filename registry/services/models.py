"""Models. A model's default experiment follows it through rename, delete and restore."""

from collections.abc import Mapping

from django.db import IntegrityError, transaction
from django.utils import timezone

from database.fields import now_ms
from database.transactions import locked, write_transaction
from projects.actors import Actor
from projects.models import Action, Role
from protocol import limits
from protocol.errors import AlreadyExists, InvalidParameter, invalid_value, missing_value
from registry import prompts, selectors
from registry.models import Model, ModelTag, Version
from registry.services import changes, guards
from tracking.models import Experiment
from tracking.records import Provenance
from tracking.services import experiments, pairs


@write_transaction()
def create_model(
    actor: Actor,
    name: str,
    *,
    description: str = "",
    tags: Mapping[str, str] | None = None,
    provenance: Provenance | None = None,
) -> Model:
    """Create a model with its default experiment, or a prompt if the tags say so. An import gives `provenance`."""
    actor.require(Role.DEVELOPER)
    model = Model(
        project=actor.project,
        name=_check_name("name", name),
        description=limits.check_text("description", description, limits.DESCRIPTION),
        is_prompt=prompts.has_prompt_tag(tags or {}),
        **(provenance or Provenance.now(actor.name))._asdict(),
    )
    _save(model)
    pairs.set_tags(ModelTag, model.pk, tags, limits.REGISTRY_TAG_VALUE)
    if not model.is_prompt:
        model.default_experiment = experiments.create_experiment(actor, Experiment.MODEL_PREFIX + name, for_model=True)
        model.save(update_fields=["default_experiment"])
    changes.record(actor, Action.MODEL_CREATED, model)
    return model


@write_transaction()
def update_model(actor: Actor, model: Model, *, description: str) -> Model:
    """Change a model's description."""
    model = get_for_update(actor, model)
    set_description(actor, model, description)
    return touch(model)


@write_transaction()
def rename_model(actor: Actor, model: Model, name: str) -> Model:
    """Rename a model and its default experiment. One with protections is refused."""
    model = get_for_update(actor, model)
    model.updated_ms = now_ms()
    set_name(actor, model, name, field="new_name")
    model.versions.update(updated_ms=model.updated_ms)
    return model


@write_transaction()
def delete_model(actor: Actor, model: Model) -> None:
    """Move a model to the trash, with its versions and aliases. Its name is free at once."""
    model = get_for_update(actor, model)
    guards.check_unprotected(model, "delete")
    model.deleted_at, model.deleted_by = timezone.now(), actor.name
    touch(model)
    if model.default_experiment:
        experiments.delete_experiment(actor, model.default_experiment, for_model=True)
    changes.record(actor, Action.MODEL_DELETED, model)


@write_transaction()
def restore_model(actor: Actor, model: Model) -> Model:
    """Take a model out of the trash, unless another has taken its name."""
    model = get_for_update(actor, model, deleted=True)
    model.deleted_at = None
    touch(model)
    if model.default_experiment:
        experiments.restore_experiment(actor, model.default_experiment, for_model=True)
    changes.record(actor, Action.MODEL_RESTORED, model)
    return model


def get_for_update(actor: Actor, model: Model, *, deleted: bool = False) -> Model:
    """Check the actor's role, take the model's lock, and return it as it is now.

    Every write to a model or its versions starts here, inside its transaction.
    """
    actor.require(Role.DEVELOPER)
    rows = Model.objects.filter(project=actor.project, deleted_at__isnull=not deleted, pk=model.pk)
    if found := locked(rows).first():
        return found
    raise selectors.model_not_found(model.name)


def set_name(actor: Actor, model: Model, name: str, *, field: str = "name") -> None:
    """Rename a model and its experiment, save both and record that. The caller holds the model's lock."""
    if name != model.name:
        guards.check_unprotected(model, "rename")
    previous, model.name = model.name, _check_name(field, name)
    _save(model)
    if model.default_experiment:
        experiments.rename_experiment(actor, model.default_experiment, Experiment.MODEL_PREFIX + name, for_model=True)
    if name != previous:
        changes.record(actor, Action.MODEL_RENAMED, model, previous=previous)


def set_description(actor: Actor, row: Model | Version, description: str) -> None:
    """Change the description of a model or version and record that. The caller holds the model's lock, and saves."""
    previous, row.description = row.description, limits.check_text("description", description, limits.DESCRIPTION)
    if description != previous:
        changes.record(actor, row.ACTIONS.described, *row.model_and_version, value=description, previous=previous)


def touch(model: Model) -> Model:
    """Save a model as changed now. The caller holds its lock."""
    model.updated_ms = now_ms()
    _save(model)
    return model


def _check_name(field: str, name: str) -> str:
    if not limits.check_name(field, name, limits.MODEL_NAME).strip():
        raise missing_value(field)
    if "/" in name or ":" in name:
        refusal = InvalidParameter(f"Invalid model name '{name}'. Names cannot contain '/' or ':'.")
        raise refusal.about(field, name, "Leave out '/' and ':', which would not work in a models:/ URI.")
    if name in (".", ".."):
        raise invalid_value(field, name, "It would not work in a models:/ URI.")
    return name


def _save(model: Model) -> None:
    try:
        with transaction.atomic():
            model.save()
    except IntegrityError:
        refusal = AlreadyExists(f"Registered Model (name={model.name}) already exists.")
        advice = "A model or a prompt with this name already exists. Choose another."
        raise refusal.about("name", advice=advice) from None
