"""The one place that hears of every change to the registry. Writes call it inside their transaction, once saved."""

from typing import Any

from notifications.services.deliveries import queue_event
from projects.actors import Actor
from projects.models import Action, Change
from projects.services import history
from registry.models import Model, Version
from registry.prompts import TEXT_TAG, TYPE_TAG

# MLflow's event for a model, and for a prompt. It has none for the other actions.
EVENTS: dict[str, tuple[str | None, str]] = {
    Action.MODEL_CREATED: ("registered_model.created", "prompt.created"),
    Action.MODEL_TAG_SET: (None, "prompt_tag.set"),
    Action.MODEL_TAG_DELETED: (None, "prompt_tag.deleted"),
    Action.VERSION_CREATED: ("model_version.created", "prompt_version.created"),
    Action.VERSION_TAG_SET: ("model_version_tag.set", "prompt_version_tag.set"),
    Action.VERSION_TAG_DELETED: ("model_version_tag.deleted", "prompt_version_tag.deleted"),
    Action.ALIAS_SET: ("model_version_alias.created", "prompt_alias.created"),
    Action.ALIAS_DELETED: ("model_version_alias.deleted", "prompt_alias.deleted"),
    Action.REQUEST_EMERGENCY: ("model_version_alias.created", "prompt_alias.created"),
}
# A model keeps its aliases in the trash, but they load nothing while it is there.
ALIASES_FOLLOW: dict[str, Action] = {
    Action.MODEL_DELETED: Action.ALIAS_DELETED,
    Action.MODEL_RESTORED: Action.ALIAS_SET,
}


def record(
    actor: Actor, action: Action, model: Model, /, version: Version | None = None, *, key: str = "", **details: Any
) -> Change:
    """Add an entry to the model's history and announce it to webhooks. `key` is the tag's key, alias or stage."""
    number = version.number if version else None
    if version and version.digest:
        details["digest"] = version.digest
    change = history.record(actor, action, model.subject_type, model.pk, model.name, version=number, key=key, **details)
    # The move of an emergency rollback is announced with the entry that has its reason.
    if not (actor.is_import or details.get("emergency")):
        _announce(change, model, version)
    return change


def _announce(change: Change, model: Model, version: Version | None) -> None:
    """Queue the change's events, if it has any."""
    if action := ALIASES_FOLLOW.get(change.action):
        for alias in model.aliases.select_related("version"):
            _announce(Change(action=action, key=alias.name, details={}), model, alias.version)
    if event := EVENTS.get(change.action, (None, None))[model.is_prompt]:
        queue_event(model.project_id, event, lambda: _facts(change, model, version))


def _facts(change: Change, model: Model, version: Version | None) -> dict[str, object]:
    facts = {"name": model.name, "key": change.key, "alias": change.key, "value": change.details.get("value")}
    facts |= {"description": model.description}
    if version:
        facts |= {"version": str(version.number), "source": version.source}
        facts |= {"run_id": version.run_id or None, "description": version.description or None}
    if change.action == Action.REQUEST_EMERGENCY:
        about = {"request_id": change.details["request"], "author": change.author, "reason": change.details["comment"]}
        facts |= {"emergency_rollback": about}
    if change.action in (Action.MODEL_CREATED, Action.VERSION_CREATED):
        tags = dict((version or model).tags.values_list("key", "value"))
        hidden = (Model.PROMPT_TAG, TYPE_TAG, TEXT_TAG) if model.is_prompt else ()
        facts |= {"template": tags.get(TEXT_TAG), "tags": {key: tags[key] for key in tags if key not in hidden}}
    return facts
