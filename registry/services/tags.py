"""The tags of a model or a version. A few stand for more than a tag: its kind, a semver, a prompt's template."""

from database.transactions import write_transaction
from projects.actors import Actor
from protocol import limits
from protocol.errors import InvalidParameter
from registry import prompts
from registry.models import Model, ModelTag, Version, VersionTag
from registry.services import changes, guards, models, versions
from tracking.services import pairs


@write_transaction()
def set_tag(actor: Actor, owner: Model | Version, key: str, value: str | None) -> None:
    """None deletes the tag. As in MLflow, it is no error if there is none."""
    owner = models.get_for_update(actor, owner) if isinstance(owner, Model) else versions.get_for_update(actor, owner)
    before = dict(owner.tags.filter(key=key).values_list("key", "value"))
    if value == before.get(key):
        return
    check_change(owner, key, value)
    model, version = (owner, None) if isinstance(owner, Model) else (owner.model, owner)
    if version and key == Version.SEMVER_TAG:
        _give_semver(version, value)
    table = VersionTag if version else ModelTag
    if value is None:
        pairs.delete_tag(table, owner.pk, key)
    else:
        pairs.set_tags(table, owner.pk, {key: value}, limits.REGISTRY_TAG_VALUE)
    changes.record_tags(actor, model, version, before, {key: value})


def check_change(owner: Model | Version, key: str, value: str | None) -> None:
    """Before a tag of a claimed model or version gets another value."""
    model = owner if isinstance(owner, Model) else owner.model
    if key == Model.PROMPT_TAG and value is not None and not model.is_prompt:
        # MLflow's client refuses to load a model or version that has this tag, whatever its value.
        guards.check_unprotected(model, f"set the tag {key} in")
    if isinstance(owner, Model):
        if key == Model.PROMPT_TAG and (model.is_prompt or prompts.has_prompt_tag({key: value or ""})):
            raise InvalidParameter(f"The tag {key} cannot turn a model into a prompt, or a prompt into a model.")
    elif model.is_prompt and key in prompts.FIXED_TAGS:
        raise InvalidParameter(f"The tag {key} of {owner} never changes. Register a new version of the prompt.")
    elif model.is_prompt and key == prompts.CONFIG_TAG:
        guards.check_unreleased(owner, "change the model config of")


def _give_semver(version: Version, semver: str | None) -> None:
    if version.semver and semver != version.semver:
        raise InvalidParameter(f"{version} is labelled {version.semver}, and a label never changes.")
    if not version.semver and semver is not None:
        version.semver = versions.choose_semver(version.model, semver, None, required=True)
        version.save(update_fields=["semver"])
