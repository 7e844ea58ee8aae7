"""MLflow's routes for label schemas."""

from typing import Any

from msgspec import Struct

from projects.actors import Actor
from protocol import limits
from protocol.messages import Id, Reply, Required, enum_name, reply
from traces.definitions import selectors
from traces.definitions.label_inputs import read_input
from traces.models import LabelSchema
from traces.services import label_schemas
from tracking import selectors as tracking
from web.api import paging
from web.api.routing import Routes

routes = Routes()


class SchemaByName(Struct, kw_only=True):
    experiment_id: Id
    name: Required


class CreateSchema(SchemaByName):
    type: str | int
    input: dict[str, Any]
    instruction: str = ""
    enable_comment: bool = False


class ListSchemas(Struct, kw_only=True):
    experiment_id: Id
    max_results: int | None = None
    page_token: str = ""


class SchemaRequest(Struct, kw_only=True):
    schema_id: Required


class UpdateSchema(SchemaRequest):
    name: str | None = None
    instruction: str | None = None
    enable_comment: bool | None = None
    input: dict[str, Any] | None = None


@routes.post("label-schemas/create")
def create_label_schema(actor: Actor, request: CreateSchema) -> Reply:
    schema = label_schemas.create_label_schema(
        actor,
        tracking.get_experiment(actor.project, request.experiment_id),
        request.name,
        enum_name("type", request.type, LabelSchema.Kind.names).lower(),
        read_input(request.input),
        instruction=request.instruction,
        enable_comment=request.enable_comment,
    )
    return {"label_schema": _wire(schema)}


@routes.get("label-schemas/get")
def get_label_schema(actor: Actor, request: SchemaRequest) -> Reply:
    return {"label_schema": _wire(selectors.get_label_schema(actor.project, request.schema_id))}


@routes.get("label-schemas/get-by-name")
def get_label_schema_by_name(actor: Actor, request: SchemaByName) -> Reply:
    experiment = tracking.get_experiment(actor.project, request.experiment_id)
    return {"label_schema": _wire(selectors.get_label_schema_by_name(experiment, request.name))}


@routes.get("label-schemas/list")
def list_label_schemas(actor: Actor, request: ListSchemas) -> Reply:
    """Return the newest first, and the default question last."""
    experiment = tracking.get_experiment(actor.project, request.experiment_id)
    size = paging.page_size(request.max_results, default=100, maximum=limits.DATASET_PAGE)
    scope, rows = [actor.project.pk, "label schemas", experiment.pk], experiment.label_schemas.order_by("-pk")
    if request.page_token:
        rows = rows.filter(pk__lt=paging.read_token(scope, request.page_token, int))
    found = [*rows[: size + 1], selectors.default_label_schema(experiment)]
    token = paging.make_token(scope, found[size - 1].pk) if len(found) > size else None
    return reply(label_schemas=[_wire(each) for each in found[:size]], next_page_token=token)


@routes.patch("label-schemas/update")
def update_label_schema(actor: Actor, request: UpdateSchema) -> Reply:
    schema = label_schemas.update_label_schema(
        actor,
        request.schema_id,
        name=request.name,
        instruction=request.instruction,
        enable_comment=request.enable_comment,
        answer=None if request.input is None else read_input(request.input),
    )
    return {"label_schema": _wire(schema)}


@routes.delete("label-schemas/delete")
def delete_label_schema(actor: Actor, request: SchemaRequest) -> None:
    label_schemas.delete_label_schema(actor, request.schema_id)


def _wire(schema: LabelSchema) -> Reply:
    return reply(
        schema_id=schema.eid,
        experiment_id=str(schema.experiment.number),
        name=schema.name,
        type=schema.kind.upper(),
        instruction=schema.instruction or None,
        enable_comment=schema.enable_comment,
        input={schema.input_type: schema.input_settings},
        created_by=schema.author or None,
        created_at=schema.created_ms,
        last_updated_at=schema.updated_ms,
        is_default=schema.pk is None,
    )
