"""Makes a project whole, with the experiment 0 that MLflow's clients expect, and removes one whole."""

from django.db import IntegrityError
from django.utils import timezone

from database.transactions import write_transaction
from operations.purge import empty_trash
from packages_app.models import PackageFile
from packages_app.services import blobs, usage
from projects.actors import Actor
from projects.models import Change, Project, Role, User, Visibility
from projects.services import group_roles
from projects.services.projects import insert_project
from protocol.errors import Conflict, InvalidParameter
from tracking.services.experiments import create_experiment


@write_transaction()
def create_project(
    path: str, *, owner: User | None = None, description: str = "", visibility: str = Visibility.PRIVATE
) -> Project:
    """Create a project with its default experiment."""
    project = insert_project(path, owner=owner, description=description, visibility=visibility)
    create_experiment(Actor.operator(project, name=owner.username if owner else ""), "Default")
    return project


def remove_project(actor: Actor, *, confirmation: str) -> None:
    """Remove the project for good, with all that it holds. `confirmation` is its path, typed again.

    It first shuts out everyone but the owners, and then purges piece by piece, so that other projects' writers get
    their turn. If it is stopped, calling it again finishes the work. The blobs are freed a day later.
    """
    actor.require(Role.OWNER)
    actor.require_person("remove a project")
    project = actor.project
    if confirmation.strip().lower() != project.path.lower():
        raise InvalidParameter(f"Type the project's path, {project.path}, to confirm.").about("path")
    for held in project.group_roles.exclude(role=Role.OWNER).select_related("group"):
        group_roles.remove_role(actor, held.group)
    with write_transaction():
        Project.objects.filter(pk=project.pk).update(visibility=Visibility.PRIVATE)
        project.tokens.all().delete()
        project.invitations.all().delete()
        project.members.exclude(role=Role.OWNER).delete()
        project.models.filter(deleted_at=None).update(deleted_at=timezone.now())
        project.experiments.filter(deleted_at=None).update(deleted_at=timezone.now())
        project.evaluation_datasets.filter(deleted_at=None).update(deleted_at=timezone.now())
        project.webhooks.all().delete()
    empty_trash(actor)
    try:
        with write_transaction():
            usage.lock_usage(project.pk)
            blobs.start_grace_period(PackageFile.objects.filter(package__project=project))
            project.packages.all().delete()
            Project.objects.filter(pk=project.pk).delete()
            # The database lets the history go only now.
            Change.objects.filter(project=project.pk).delete()
    except IntegrityError:
        raise Conflict(f"Something was written to {project} while it was being removed. Remove it again.") from None
