"""Finds the experiment and the candidate that the client means, and says which tags stand for a run's fields."""

import re

from django.db.models import Q

from projects.models import Project
from protocol.errors import NotFound, shorten
from tracking import selectors
from tracking.models import Candidate, Experiment
from tracking.selectors import Scope
from wandb_api.models import Run

DEFAULT_EXPERIMENT = "uncategorized"
REGISTRY = "model-registry"
ID_TAG = "wandb.run_id"
LABEL_PREFIX = "wandb.tag."
TAGS = {
    "display_name": Candidate.NAME_TAG,
    "group": Candidate.GROUP_TAG,
    "job_type": "wandb.job_type",
    "notes": "mlflow.note.content",
    "commit": "mlflow.source.git.commit",
    "program": "mlflow.source.name",
    "repo": "mlflow.source.git.repoURL",
    "host": "wandb.host",
}


def is_registry(name: str) -> bool:
    """Say whether the client means a registry by this project. They are all one here."""
    return name == REGISTRY or name.startswith("wandb-registry-")


def find_experiment(project: Project, name: str) -> Experiment | None:
    return selectors.experiments(project, Scope.ACTIVE).filter(name=name).first()


def find_candidate(project: Project, experiment_name: str, run_id: str) -> Candidate | None:
    """Return the candidate with this id of either client, even if it is in the trash. Its experiment is not.

    A process that runs goes on calling the experiment by its old name, so that name counts too.
    """
    named = Q(candidate__experiment__name=experiment_name) | Q(experiment_name=experiment_name)
    runs = Run.objects.filter(named, project=project, name=run_id, candidate__experiment__deleted_at=None)
    found = list(runs.select_related("candidate__experiment"))
    if run := min(found, key=lambda each: (each.experiment_name != experiment_name, each.pk), default=None):
        return run.candidate
    candidate = selectors.find_candidate(project, run_id)
    is_there = candidate and candidate.experiment.name == experiment_name and not candidate.experiment.deleted_at
    return candidate if is_there else None


def get_candidate(project: Project, experiment_name: str, run_id: str) -> Candidate:
    if candidate := find_candidate(project, experiment_name, run_id):
        return candidate
    raise NotFound(
        f"There is no run {shorten(run_id)} in {shorten(experiment_name)}. It may have been purged, or its experiment "
        "may be in the trash."
    )


def run_of(candidate: Candidate) -> Run | None:
    """Return the client's side of the candidate, if the client has ever written to it."""
    return getattr(candidate, "wandb_run", None)


def default_entity(project: Project) -> str:
    """Return the name for whoever owns a run, where the client gives none. Any other would do."""
    return re.sub(r"[^\w-]", "-", project.path.partition("/")[0])
