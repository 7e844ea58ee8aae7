"""The tags of a model or a version. A few stand for more than a tag: its kind, a semver, a prompt's template."""

from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter
from registry import prompts
from registry.models import Model, Version
from registry.services import changes, guards, models, versions
from tracking.services import pairs


@write_transaction()
def set_tag(actor: Actor, owner: Model | Version, key: str, value: str | None) -> None:
    """Set a tag of a model or version, or with None delete it. As in MLflow, deleting a missing tag is no error."""
    owner = owner.reload(models.get_for_update(actor, owner.model_and_version[0]))
    previous = owner.tags.filter(key=key).values_list("value", flat=True).first()
    if value == previous:
        return
    check_change(owner, key, value)
    if key == Version.SEMVER_TAG and (version := owner.model_and_version[1]):
        _give_semver(version, value)
    write_tag(actor, owner, key, value, previous)


def check_change(owner: Model | Version, key: str, value: str | None) -> None:
    """Refuse a new value for a tag that is fixed or protected. The caller holds the model's lock."""
    model, version = owner.model_and_version
    if key == Model.PROMPT_TAG and value is not None and not model.is_prompt:
        # MLflow's client refuses to load a model or version that has this tag, whatever its value.
        guards.check_unprotected(model, f"set the tag {key} in")
    owner.check_tag_change(key, value)
    if key == prompts.CONFIG_TAG and model.is_prompt and version:
        guards.check_unreleased(version, "change the model config of")


def write_tag(actor: Actor, owner: Model | Version, key: str, value: str | None, previous: str | None) -> None:
    """Store a change that `check_change` has allowed, and record it in the history."""
    model, version = owner.model_and_version
    if value is None:
        pairs.delete_tag(owner.tags.model, owner.pk, key)
        changes.record(actor, owner.ACTIONS.tag_deleted, model, version, key=key, previous=previous)
    else:
        pairs.set_tags(owner.tags.model, owner.pk, {key: value}, limits.REGISTRY_TAG_VALUE)
        changes.record(actor, owner.ACTIONS.tag_set, model, version, key=key, value=value, previous=previous)


def _give_semver(version: Version, semver: str | None) -> None:
    if version.semver and semver != version.semver:
        raise InvalidParameter(f"{version} is labelled {version.semver}, and a label never changes.")
    if not version.semver and semver is not None:
        version.semver = versions.choose_semver(version.model, semver, None, required=True)
        version.save(update_fields=["semver"])
