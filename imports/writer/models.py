"""Registered models and prompts, with their tags and aliases."""

import re

from database.transactions import write_transaction
from imports.models import Origin
from imports.records import ModelRecord
from imports.report import Unreadable
from imports.writer import merge, releases
from imports.writer.context import ImportContext, lock_row
from protocol import limits
from registry import labels, selectors
from registry.models import Model
from registry.prompts import EXPERIMENTS_TAG, has_prompt_tag
from registry.services import aliases as alias_services
from registry.services import guards, importing, models
from tracking.records import Provenance


def write_model(context: ImportContext, record: ModelRecord, names_in_source: set[str]) -> tuple[Origin, str]:
    """Create or update a model's name and description. Return its origin and the outcome so far."""
    what = f"the model '{record.name}'"
    origin = _origin(context, record, names_in_source)
    if context.was_purged(origin, what):
        return origin, ""
    # GitLab and MLflow 1 allow these two, though no models:/ URI can hold them.
    name = re.sub("[/:]", "-", record.name)
    if name != record.name:
        context.report.note(f"Renamed: {what} is '{name}' here, since a name cannot contain / or :.")
    changes = merge.changes_since_last(origin, merge.column_values(name=name, description=record.description))
    with write_transaction():
        same_name = selectors.models(context.actor.project).filter(name=name).exclude(pk=origin.model_id or 0).first()
        is_new = not origin.model_id and not same_name
        model = _new(context, record, name) if is_new else _existing(context, origin, record, same_name, changes)
        if changes.get("name", model.name) != model.name and not releases.allows(
            context, f"the renaming of {what}", lambda: guards.check_unprotected(model, "rename")
        ):
            del changes["name"]
        edit = merge.plan_edit(context, what, origin, model, changes)
        importing.update_model(context.actor, model, edit, record.updated_ms)
        origin.model = model
        origin.save()
    if model.deleted_at:
        context.report.note(f"In the trash: {what} was deleted in this project. It stays there, with any new versions.")
    context.model_experiments[record.name] = model.default_experiment
    return origin, "new" if is_new else merge.outcome_of(model, edit)


def write_tags_and_aliases(context: ImportContext, record: ModelRecord, origin: Origin, outcome: str) -> None:
    """Update a model's tags and aliases. Call it after the experiments and versions, which they point at."""
    if not origin.model_id:
        return
    what = f"the model '{record.name}'"
    tags = merge.storable_pairs(context, what, "tag", record.tags, limits.REGISTRY_TAG_VALUE)
    if EXPERIMENTS_TAG in tags:
        numbers = (context.experiment_numbers.get(id.strip()) for id in tags[EXPERIMENTS_TAG].split(","))
        tags[EXPERIMENTS_TAG] = f",{''.join(f'{number},' for number in numbers if number is not None)}"
    with write_transaction():
        model = lock_row(Model, origin.model_id)
        changes = merge.changes_since_last(origin, merge.pair_values(origin, record, "tag", tags, record.tags))
        releases.drop_fixed_tags(context, what, model, changes)
        if edit := merge.plan_edit(context, what, origin, model, changes):
            importing.update_model(context.actor, model, edit)
        _write_aliases(context, what, origin, model, record)
        origin.save()
    outcome = merge.outcome_of(model, edit) if outcome == "unchanged" else outcome
    context.report.count("prompts" if model.is_prompt else "models", outcome)


def _write_aliases(context: ImportContext, what: str, origin: Origin, model: Model, record: ModelRecord) -> None:
    ours = {f"alias {name}": number for name, number in model.aliases.values_list("name", "version__number")}
    theirs = merge.pair_values(origin, record, "alias", record.aliases)
    changes = merge.changes_since_last(origin, theirs)
    context.report.count("aliases", "unchanged", len(theirs) - len(changes))
    for key, number in changes.items():
        name = key.removeprefix("alias ")
        with context.report.guard(f"the {key} of {what}"):
            # A version made here may have the same number.
            imported = model.versions.filter(number=number or -1, deleted_at=None, origins__isnull=False).first()
            if number is not None and not imported:
                raise Unreadable(f"its version, {number}, was not imported or is deleted.")
            labels.check_settable_alias(name)
            if number != ours.get(key):
                guards.check_alias(model, name, imported)
            if merge.accept_changes(context, what, origin, {key: number}, ours):
                alias_services.move(context.actor, model, name, imported)
                context.report.count("aliases", "updated" if key in ours else "new")


def _origin(context: ImportContext, record: ModelRecord, names_in_source: set[str]) -> Origin:
    """Return the model's origin. A model has no id, so one that was renamed is known by its time of creation."""
    origin = context.origin(Origin.Kind.MODEL, f"{record.created_ms} {record.name}")
    if origin.pk is None:
        for earlier in context.origins(Origin.Kind.MODEL).filter(key__startswith=f"{record.created_ms} "):
            # GitLab counts in seconds, which tell too little, and cannot rename.
            if record.created_ms % 1000 and earlier.key.partition(" ")[2] not in names_in_source:
                earlier.key, earlier.source = origin.key, origin.source
                return earlier
    return origin


def _new(context: ImportContext, record: ModelRecord, name: str) -> Model:
    kind = {key: value for key, value in record.tags.items() if key == Model.PROMPT_TAG}
    author = limits.check_text("user_id", record.author, limits.NAME)
    provenance = Provenance(author, record.created_ms, record.updated_ms)
    return models.create_model(context.actor, name, tags=kind, provenance=provenance)


def _existing(
    context: ImportContext, origin: Origin, record: ModelRecord, same_name: Model | None, changes: dict[str, object]
) -> Model:
    if origin.model_id or not same_name:
        if same_name and changes.pop("name", None):
            context.report.fail(f"the renaming of the model '{record.name}'", "another model here has that name.")
        return lock_row(Model, origin.model_id)
    model = lock_row(Model, same_name.pk)
    # Two sets of versions cannot share one row of numbers.
    if model.last_number or model.is_prompt != has_prompt_tag(record.tags) or model.origins.exists():
        raise Unreadable("the project has another model of that name. Rename one of the two, and import again.")
    return model
