"""Gives a candidate, logged model or trace its one package. The owner's lock makes racing first uploads agree on it."""

from typing import Any

from database.transactions import write_transaction
from packages_app.models import PackageType
from packages_app.services.packages import create_package
from projects.actors import Actor
from tracking.models import Candidate, Experiment, LoggedModel
from tracking.services import candidates, logged_models


def generic_package_name(experiment: Experiment) -> str:
    return f"ml_experiment_{experiment.number}"


def candidate_package_version(candidate: Candidate) -> str:
    return f"candidate_{candidate.iid}"


@write_transaction()
def ensure_candidate_package(actor: Actor, run_id: str, type: PackageType = PackageType.ML_MODEL) -> int:
    """The package's id. It is named as in GitLab; `type` counts only if the candidate has none yet."""
    candidate = Candidate.objects.select_related("experiment").get(pk=candidates.claim(actor, run_id))
    return candidate_package(actor, candidate, type)


def candidate_package(actor: Actor, candidate: Candidate, type: PackageType = PackageType.ML_MODEL) -> int:
    """For a candidate whose lock the caller holds."""
    experiment = candidate.experiment
    name, version = generic_package_name(experiment), str(candidate.iid)
    if type == PackageType.ML_MODEL:
        name = experiment.name.removeprefix(Experiment.MODEL_PREFIX) if experiment.belongs_to_model else name
        version = candidate_package_version(candidate)
    return package_of(actor, candidate, type, name, version)


@write_transaction()
def ensure_logged_model_package(actor: Actor, model_id: str) -> int:
    """The package's id."""
    return logged_model_package(actor, logged_models.claim(actor, model_id))


def logged_model_package(actor: Actor, model: LoggedModel) -> int:
    """For a logged model whose lock the caller holds."""
    return package_of(actor, model, PackageType.ML_MODEL, model.name, model.eid)


def package_of(actor: Actor, owner: Any, type: PackageType, name: str, version: str) -> int:
    if owner.package_id is not None:
        return owner.package_id
    owner.package = package = create_package(actor, type, name, version)
    owner.save(update_fields=["package"])
    return package.pk
