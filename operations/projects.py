"""Makes a project whole: MLflow's clients expect an experiment 0 in each."""

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Project, User, Visibility
from projects.services.projects import insert_project
from tracking.services.experiments import create_experiment


@write_transaction()
def create_project(
    path: str, *, owner: User | None = None, description: str = "", visibility: str = Visibility.PRIVATE
) -> Project:
    project = insert_project(path, owner=owner, description=description, visibility=visibility)
    create_experiment(Actor.operator(project, name=owner.username if owner else ""), "Default")
    return project
