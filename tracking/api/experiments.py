"""MLflow's experiments/* routes."""

from msgspec import Struct

from projects.actors import Actor
from protocol.messages import Id, Pairs, Reply, Required, Search, as_tags, reply, wire_pairs
from tracking import selectors
from tracking.api.shapes import view_type
from tracking.models import Experiment
from tracking.search.schemas import EXPERIMENTS
from tracking.services import experiments
from web.api import paging
from web.api.routing import Routes

routes = Routes()


class CreateExperiment(Struct):
    name: Required
    artifact_location: str = ""
    tags: Pairs = []


class ExperimentRequest(Struct):
    experiment_id: Id

    def experiment(self, actor: Actor) -> Experiment:
        return selectors.get_experiment(actor.project, self.experiment_id)


class GetExperimentByName(Struct):
    experiment_name: Required


class UpdateExperiment(ExperimentRequest):
    new_name: str = ""


class ExperimentTagRequest(ExperimentRequest):
    key: Required
    value: str = ""


class SearchExperiments(Search):
    view_type: str | int = "ACTIVE_ONLY"


@routes.post("experiments/create")
def create_experiment(actor: Actor, request: CreateExperiment) -> Reply:
    experiment = experiments.create_experiment(
        actor, request.name, artifact_location=request.artifact_location, tags=as_tags(request.tags)
    )
    return {"experiment_id": str(experiment.number)}


@routes.get("experiments/get")
def get_experiment(actor: Actor, request: ExperimentRequest) -> Reply:
    return {"experiment": render_experiment(request.experiment(actor))}


@routes.get("experiments/get-by-name")
def get_experiment_by_name(actor: Actor, request: GetExperimentByName) -> Reply:
    return {"experiment": render_experiment(selectors.get_experiment_by_name(actor.project, request.experiment_name))}


@routes.search("experiments/search")
def search_experiments(actor: Actor, request: SearchExperiments) -> Reply:
    return _search(actor, request, default_size=1000)


@routes.get("experiments/list")
def list_experiments(actor: Actor, request: SearchExperiments) -> Reply:
    """List the experiments. MLflow 1.x asks without a page size, and takes the answer for all there is."""
    return _search(actor, request, default_size=50_000)


@routes.post("experiments/update")
def update_experiment(actor: Actor, request: UpdateExperiment) -> None:
    experiment = request.experiment(actor)
    if request.new_name:
        experiments.rename_experiment(actor, experiment, request.new_name)


@routes.post("experiments/delete")
def delete_experiment(actor: Actor, request: ExperimentRequest) -> None:
    experiments.delete_experiment(actor, request.experiment(actor))


@routes.post("experiments/restore")
def restore_experiment(actor: Actor, request: ExperimentRequest) -> None:
    experiments.restore_experiment(actor, request.experiment(actor))


@routes.post("experiments/set-experiment-tag")
def set_experiment_tag(actor: Actor, request: ExperimentTagRequest) -> None:
    experiments.set_experiment_tags(actor, request.experiment(actor), {request.key: request.value})


@routes.post("experiments/delete-experiment-tag")
def delete_experiment_tag(actor: Actor, request: ExperimentTagRequest) -> None:
    experiments.delete_experiment_tag(actor, request.experiment(actor), request.key)


def render_experiment(experiment: Experiment) -> Reply:
    return reply(
        experiment_id=str(experiment.number),
        name=experiment.name,
        artifact_location=experiment.artifact_location,
        lifecycle_stage="deleted" if experiment.deleted_at else "active",
        creation_time=experiment.created_ms,
        last_update_time=experiment.updated_ms,
        tags=wire_pairs(experiment.tags.all()),
    )


def _search(actor: Actor, request: SearchExperiments, default_size: int) -> Reply:
    size = paging.page_size(request.max_results, default=default_size, maximum=50_000)
    listed = selectors.listed_experiments(actor.project, view_type("view_type", request.view_type))
    found = EXPERIMENTS.search(listed, request.filter, request.order_by).prefetch_related("tags")
    page, token = paging.page(actor, found, size, request)
    return reply(experiments=[render_experiment(experiment) for experiment in page], next_page_token=token)
