"""runs/*: a candidate's life, its tags, and searches. What it logs is in logging.py."""

from django.db.models import QuerySet
from msgspec import Struct

from database.fields import parse_id
from projects.actors import Actor
from protocol.messages import Id, Ids, Int64, Pairs, Reply, Required, Search, as_tags, enum_name, reply
from tracking import selectors
from tracking.api.experiments import render_experiment
from tracking.api.shapes import RunRequest, render_info, render_new_run, render_runs, view_type
from tracking.models import Experiment, Status
from tracking.search.schemas import CANDIDATES, EXPERIMENTS
from tracking.services import candidates
from tracking.sql import runs as sql
from tracking.sql.candidates import active_experiment
from web.api import paging
from web.api.routing import Routes

routes = Routes()


class CreateRun(Struct):
    experiment_id: Id
    run_name: str = ""
    user_id: str = ""
    start_time: Int64 = 0
    tags: Pairs = []


class UpdateRun(RunRequest):
    status: str | int | None = None
    end_time: Int64 | None = None
    run_name: str = ""


class RunTagRequest(RunRequest):
    key: Required
    value: str = ""


class SearchRuns(Search):
    experiment_ids: Ids = []
    run_view_type: str | int = "ACTIVE_ONLY"


class ListRuns(SearchRuns):
    experiment_id: Id | None = None


@routes.get("runs/get")
def get_run(actor: Actor, request: RunRequest) -> Reply:
    if not (row := sql.find(actor.project.pk, request.eid)):
        raise selectors.candidate_not_found(request.eid)
    return {"run": render_runs([row])[0]}


@routes.post("runs/create")
def create_run(actor: Actor, request: CreateRun) -> Reply:
    experiment = active_experiment(actor.project.pk, parse_id(request.experiment_id))
    tags = as_tags(request.tags)
    candidate = candidates.create_candidate(
        actor,
        experiment or selectors.get_experiment(actor.project, request.experiment_id),
        name=request.run_name,
        user_id=request.user_id,
        start_time=request.start_time,
        tags=tags,
    )
    return {"run": render_new_run(candidate, tags)}


@routes.post("runs/update")
def update_run(actor: Actor, request: UpdateRun) -> Reply:
    status = None if request.status is None else Status(enum_name("status", request.status, Status.values))
    candidates.update_candidate(actor, request.eid, status=status, end_time=request.end_time, name=request.run_name)
    if not (info := sql.find_info(actor.project.pk, request.eid)):
        raise selectors.candidate_not_found(request.eid)
    return {"run_info": render_info(info)}


@routes.post("runs/delete")
def delete_run(actor: Actor, request: RunRequest) -> None:
    candidates.delete_candidate(actor, request.eid)


@routes.post("runs/restore")
def restore_run(actor: Actor, request: RunRequest) -> None:
    candidates.restore_candidate(actor, request.eid)


@routes.post("runs/set-tag")
def set_run_tag(actor: Actor, request: RunTagRequest) -> None:
    candidates.set_candidate_tags(actor, request.eid, {request.key: request.value})


@routes.post("runs/delete-tag")
def delete_run_tag(actor: Actor, request: RunTagRequest) -> None:
    candidates.delete_candidate_tag(actor, request.eid, request.key)


@routes.search("runs/search")
def search_runs(actor: Actor, request: SearchRuns) -> Reply:
    return _search(actor, request, selectors.experiments_numbered(actor.project, request.experiment_ids))


@routes.get("runs/list")
def list_runs(actor: Actor, request: ListRuns) -> Reply:
    """Serve GitLab's first route for runs. Given no experiment, it covers them all, and lists them too."""
    if request.experiment_id is not None:
        request.experiment_ids = [selectors.get_experiment(actor.project, request.experiment_id).number]
    if request.experiment_ids:
        return {"runs": [], **search_runs(actor, request)}
    listed = EXPERIMENTS.search(selectors.listed_experiments(actor.project)).prefetch_related("tags")
    runs = _search(actor, request, selectors.experiments(actor.project))
    return {"runs": [], **runs, "experiments": [render_experiment(experiment) for experiment in listed]}


def _search(actor: Actor, request: SearchRuns, experiments: QuerySet[Experiment]) -> Reply:
    size = paging.page_size(request.max_results, default=1000, maximum=50_000)
    scope = selectors.candidates_in(experiments, view_type("run_view_type", request.run_view_type))
    found = CANDIDATES.search(scope, request.filter, request.order_by)
    ids, token = paging.page_of_ids(actor, found, size, request)
    return reply(runs=render_runs(sql.load(ids)), next_page_token=token)
