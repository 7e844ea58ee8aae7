"""Projects themselves. Callers make one through operations.projects, which also gives it its first experiment."""

import re
from copy import copy
from dataclasses import replace

from django.db import IntegrityError

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Action, Member, Project, Role, User, Visibility
from projects.services import history, locks
from projects.services.members import record_role
from protocol import limits
from protocol.errors import AlreadyExists, invalid_value

_SEGMENT = re.compile(r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]*[A-Za-z0-9_])?")
# In the API, a project's routes follow its path.
_RESERVED = re.compile(rf"^(?:{Project.RESERVED_ROOTS})(?:/|$)|/(?:packages|ml/ml?flow|ml/wandb)(?:/|$)", re.I)
_RESERVED_END = re.compile(f"/{Project.RESERVED_ENDS}$", re.I)
_RECORDED_FIELDS = {
    "path": Action.PROJECT_MOVED,
    "visibility": Action.VISIBILITY_SET,
    "description": Action.PROJECT_DESCRIBED,
}


def insert_project(path: str, *, owner: User | None, description: str, visibility: str) -> Project:
    """Create the project's row, and its owner's membership."""
    project = Project(path=check_path(path))
    _set_details(project, description, visibility)
    _save(project)
    if owner:
        Member.objects.create(project=project, user=owner, role=Role.OWNER)
        record_role(Actor(project, Role.OWNER, owner.username, user_id=owner.pk), owner, Role.OWNER, None)
    return project


@write_transaction()
def update_project(
    actor: Actor, *, description: str | None = None, visibility: str | None = None, path: str | None = None
) -> Project:
    """Change the fields that are given. A new path or visibility takes an owner."""
    project = get_for_update(actor)
    actor.require_person("change a project's settings")
    if path not in (None, project.path) or visibility not in (None, project.visibility):
        actor.require(Role.OWNER)
    before = copy(project)
    project.path = project.path if path is None or path == project.path else check_path(path)
    _set_details(project, project.description if description is None else description, visibility or project.visibility)
    _save(project)
    for field, action in _RECORDED_FIELDS.items():
        if (value := getattr(project, field)) != (previous := getattr(before, field)):
            history.record_setting(replace(actor, project=project), action, value=value, previous=previous)
    return project


def get_for_update(actor: Actor) -> Project:
    """Check that the actor may change the project's settings, lock it, and return it as it is now."""
    actor.require(Role.MAINTAINER)
    return locks.lock_project(actor.project)


def check_path(path: str) -> str:
    """Return the path without stray spaces and slashes, or refuse one that a project cannot have."""
    path = limits.check_name("path", path.strip().strip("/"), 255)
    if not all(_SEGMENT.fullmatch(segment) for segment in path.split("/")):
        raise invalid_value("path", path, "Use letters, digits, '_', '-' and '.', with '/' between names: team/vision.")
    if path.isdecimal():
        raise invalid_value("path", path, "A number would read as a project's id.")
    if reserved := _RESERVED.search(path) or _RESERVED_END.search(path):
        raise invalid_value("path", path, f"'{reserved[0].strip('/')}' is reserved there for the server's own routes.")
    return path


def _set_details(project: Project, description: str, visibility: str) -> None:
    project.visibility = limits.check_choice("visibility", visibility, Visibility.values)
    project.description = limits.check_text("description", description, limits.DESCRIPTION)


def _save(project: Project) -> None:
    try:
        with write_transaction():
            project.save()
    except IntegrityError:
        refusal = AlreadyExists(f"The project {project.path} already exists.")
        raise refusal.about("path", advice=f"{refusal} Choose another path.") from None
