"""Turns a change of the registry into MLflow's event and its facts."""

from notifications.services.deliveries import queue_event
from projects.models import Action, Change
from registry.models import Model, Version
from registry.prompts import TEXT_TAG, TYPE_TAG

# For a model, and for a prompt. MLflow has no event for the other actions.
EVENTS: dict[str, tuple[str | None, str]] = {
    Action.MODEL_CREATED: ("registered_model.created", "prompt.created"),
    Action.MODEL_TAG_SET: (None, "prompt_tag.set"),
    Action.MODEL_TAG_DELETED: (None, "prompt_tag.deleted"),
    Action.VERSION_CREATED: ("model_version.created", "prompt_version.created"),
    Action.VERSION_TAG_SET: ("model_version_tag.set", "prompt_version_tag.set"),
    Action.VERSION_TAG_DELETED: ("model_version_tag.deleted", "prompt_version_tag.deleted"),
    Action.ALIAS_SET: ("model_version_alias.created", "prompt_alias.created"),
    Action.ALIAS_DELETED: ("model_version_alias.deleted", "prompt_alias.deleted"),
}
# A model keeps its aliases in the trash, but they load nothing while it is there.
ALIASES_FOLLOW: dict[str, Action] = {
    Action.MODEL_DELETED: Action.ALIAS_DELETED,
    Action.MODEL_RESTORED: Action.ALIAS_SET,
}


def announce(change: Change, model: Model, version: Version | None) -> None:
    """Queue the change's events, if it has any. Call it in the transaction of the change."""
    if action := ALIASES_FOLLOW.get(change.action):
        for alias in model.aliases.select_related("version"):
            announce(Change(action=action, key=alias.name, details={}), model, alias.version)
    if event := EVENTS.get(change.action, (None, None))[model.is_prompt]:
        queue_event(model.project_id, event, lambda: _facts(change, model, version))


def _facts(change: Change, model: Model, version: Version | None) -> dict[str, object]:
    facts = {"name": model.name, "key": change.key, "alias": change.key, "value": change.details.get("value")}
    facts |= {"description": model.description}
    if version:
        facts |= {"version": str(version.number), "source": version.source}
        facts |= {"run_id": version.run_id or None, "description": version.description or None}
    if change.action in (Action.MODEL_CREATED, Action.VERSION_CREATED):
        tags = dict((version or model).tags.values_list("key", "value"))
        hidden = (Model.PROMPT_TAG, TYPE_TAG, TEXT_TAG) if model.is_prompt else ()
        facts |= {"template": tags.get(TEXT_TAG), "tags": {key: tags[key] for key in tags if key not in hidden}}
    return facts
