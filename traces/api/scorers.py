"""MLflow's routes for stored scorers."""

from collections.abc import Iterable

from msgspec import Struct

from projects.actors import Actor
from protocol.errors import InvalidParameter
from protocol.messages import Id, Ids, Int64, Reply, Required, reply
from traces.definitions import selectors
from traces.models import ScorerVersion
from traces.services import scorers
from tracking import selectors as tracking
from tracking.models import Experiment
from tracking.selectors import Scope
from tracking.services.experiments import check_active
from web.api.routing import Routes

routes = Routes()


class ListScorers(Struct, kw_only=True):
    experiment_id: str | int = ""
    experiment_ids: Ids = []


class ScorerRequest(Struct, kw_only=True):
    experiment_id: Id
    name: Required
    version: Int64 | None = None


class RegisterScorer(ScorerRequest):
    serialized_scorer: Required


class ListOnlineConfigs(Struct):
    pass


@routes.post("scorers/register")
def register_scorer(actor: Actor, request: RegisterScorer) -> Reply:
    experiment = _experiment(actor, request.experiment_id)
    version = scorers.register_scorer(actor, experiment, request.name, request.serialized_scorer)
    return {
        "version": version.number,
        "scorer_id": version.scorer.eid,
        "experiment_id": str(experiment.number),
        "name": request.name,
        "serialized_scorer": version.definition,
        "creation_time": version.created_ms,
    }


@routes.get("scorers/list")
def list_scorers(actor: Actor, request: ListScorers) -> Reply:
    """Return the latest version of each scorer of one experiment, of several, or of all."""
    experiments: Iterable[Experiment] = tracking.experiments(actor.project, Scope.ACTIVE)
    if request.experiment_ids:
        if request.experiment_id != "":
            raise InvalidParameter("Cannot specify both 'experiment_id' and 'experiment_ids'.")
        experiments = tracking.experiments_numbered(actor.project, request.experiment_ids, Scope.ACTIVE)
    elif request.experiment_id != "":
        experiments = [_experiment(actor, request.experiment_id)]
    return reply(scorers=[_wire(each) for each in selectors.latest_scorer_versions(experiments)])


@routes.get("scorers/versions")
def list_scorer_versions(actor: Actor, request: ScorerRequest) -> Reply:
    experiment = _experiment(actor, request.experiment_id)
    if not (versions := selectors.get_scorer(experiment, request.name).versions.order_by("number")):
        raise selectors.scorer_not_found(experiment, request.name)
    return {"scorers": [_wire(each) for each in versions]}


@routes.get("scorers/get")
def get_scorer(actor: Actor, request: ScorerRequest) -> Reply:
    experiment = _experiment(actor, request.experiment_id)
    return {"scorer": _wire(selectors.get_scorer_version(experiment, request.name, request.version))}


@routes.delete("scorers/delete")
def delete_scorer(actor: Actor, request: ScorerRequest) -> None:
    scorers.delete_scorer(actor, _experiment(actor, request.experiment_id), request.name, request.version)


@routes.get("scorers/online-configs")
def list_online_configs(actor: Actor, request: ListOnlineConfigs) -> Reply:
    """Say which scorers the server runs on new traces: none. The client asks whenever it loads one."""
    return {"configs": []}


def _experiment(actor: Actor, number: int | str) -> Experiment:
    return check_active(tracking.get_experiment(actor.project, number))


def _wire(version: ScorerVersion) -> Reply:
    scorer = version.scorer
    return {
        "experiment_id": scorer.experiment.number,
        "scorer_id": scorer.eid,
        "scorer_name": scorer.name,
        "scorer_version": version.number,
        "serialized_scorer": version.definition,
        "creation_time": version.created_ms,
    }
