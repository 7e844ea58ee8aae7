"""Creates, changes and deletes label schemas. Their experiment's lock guards them."""

from uuid import uuid4

import msgspec

from database.fields import now_ms
from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Role
from protocol import limits
from protocol.errors import AlreadyExists, InvalidParameter, shorten
from traces.definitions import selectors
from traces.definitions.label_inputs import LabelInput, input_of, type_name
from traces.models import LabelSchema
from tracking.models import Experiment
from tracking.records import Provenance
from tracking.services.experiments import check_active, get_for_update


@write_transaction()
def create_label_schema(
    actor: Actor,
    experiment: Experiment,
    name: str,
    kind: str,
    answer: LabelInput,
    *,
    instruction: str = "",
    enable_comment: bool = False,
    eid: str = "",
    provenance: Provenance | None = None,
) -> LabelSchema:
    """Create a question for an experiment's reviewers. An import gives the id and the provenance that it had."""
    experiment = _lock(actor, experiment)
    if experiment.label_schemas.count() >= limits.LABEL_SCHEMAS:
        raise InvalidParameter(f"An experiment has at most {limits.LABEL_SCHEMAS} label schemas.")
    schema = LabelSchema(
        experiment=experiment,
        eid=eid or f"ls-{uuid4().hex}",
        name=name,
        kind=limits.check_choice("type", kind, LabelSchema.Kind.values),
        instruction=instruction,
        enable_comment=enable_comment,
        **(provenance or Provenance.now(actor.name))._asdict(),
    )
    return _save(schema, answer)


@write_transaction()
def update_label_schema(
    actor: Actor,
    schema_id: str,
    *,
    name: str | None = None,
    instruction: str | None = None,
    enable_comment: bool | None = None,
    answer: LabelInput | None = None,
) -> LabelSchema:
    """Change what is given. The kind of answer stays, since earlier answers are of that kind."""
    _lock(actor, selectors.get_label_schema(actor.project, schema_id).experiment)
    schema = _check_not_default(selectors.get_label_schema(actor.project, schema_id), "edited")
    before = input_of(schema)
    answer = answer or before
    if type(answer) is not type(before):
        raise InvalidParameter(f"A label schema's input type cannot be changed. It is {schema.input_type}.")
    if getattr(answer, "multi_select", None) != getattr(before, "multi_select", None):
        raise InvalidParameter("A label schema's multi_select cannot be changed.")
    for field, value in {"name": name, "instruction": instruction, "enable_comment": enable_comment}.items():
        if value is not None:
            setattr(schema, field, value)
    schema.updated_ms = now_ms()
    return _save(schema, answer)


@write_transaction()
def delete_label_schema(actor: Actor, schema_id: str) -> None:
    """Delete a question for good; its answers stay. As in MLflow, one that is not there is no error."""
    actor.require(Role.DEVELOPER)
    if schema := selectors.find_label_schema(actor.project, schema_id):
        _lock(actor, schema.experiment)
        _check_not_default(schema, "deleted").delete()


def _lock(actor: Actor, experiment: Experiment) -> Experiment:
    """Lock the experiment. Only an import writes to one in the trash, as which it may have come."""
    experiment = get_for_update(actor, experiment)
    return experiment if actor.is_import else check_active(experiment)


def _check_not_default(schema: LabelSchema, verb: str) -> LabelSchema:
    if schema.pk is None:
        raise InvalidParameter(f"The experiment's default question cannot be {verb}.")
    return schema


def _save(schema: LabelSchema, answer: LabelInput) -> LabelSchema:
    name, experiment = limits.check_name("name", schema.name, limits.KEY), schema.experiment
    if name.strip().lower() == selectors.DEFAULT_SCHEMA_NAME.lower():
        raise InvalidParameter(f"`{name}` is reserved for the experiment's default question.")
    limits.check_text("instruction", schema.instruction, limits.LABEL_INSTRUCTION)
    answer.check()
    if experiment.label_schemas.filter(name=name).exclude(pk=schema.pk).exists():
        raise AlreadyExists(
            f"Label schema with name '{shorten(name)}' already exists for experiment '{experiment.number}'."
        )
    schema.input_type, schema.input_settings = type_name(answer), msgspec.to_builtins(answer)
    schema.save()
    return schema
