"""runs/log-inputs. It is here, above the other routes of runs, since an input may be an evaluation dataset."""

from typing import Annotated

import msgspec
from msgspec import Struct

from projects.actors import Actor
from protocol.messages import Pairs, Required, as_tags
from traces.services import dataset_evaluations
from tracking.api.logging import MAX_ITEMS, WireModel
from tracking.api.shapes import RunRequest
from web.api.routing import Routes

routes = Routes()


class WireDataset(Struct):
    name: Required
    digest: Required
    source_type: Required
    source: Required
    schema: str | None = None
    profile: str | None = None


class WireDatasetInput(Struct):
    dataset: WireDataset
    tags: Pairs = []


class LogInputs(RunRequest):
    datasets: Annotated[list[WireDatasetInput], MAX_ITEMS] = []
    models: Annotated[list[WireModel], MAX_ITEMS] = []


@routes.post("runs/log-inputs")
def log_inputs(actor: Actor, request: LogInputs) -> None:
    datasets = [
        ({field: value or "" for field, value in msgspec.structs.asdict(used.dataset).items()}, as_tags(used.tags))
        for used in request.datasets
    ]
    dataset_evaluations.log_inputs(actor, request.eid, datasets, [model.model_id for model in request.models])
