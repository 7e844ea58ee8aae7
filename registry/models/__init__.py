"""The tables of the model registry."""

import uuid

from registry.models.registered import Alias, Model, Stage, Version
from registry.models.releases import EventKind, Kind, Protection, ReleaseRequest, RequestEvent, Status
from registry.models.tags import ModelTag, VersionTag

__all__ = [
    "Alias",
    "EventKind",
    "Kind",
    "Model",
    "ModelTag",
    "Protection",
    "ReleaseRequest",
    "RequestEvent",
    "Stage",
    "Status",
    "Version",
    "VersionTag",
]


def new_id() -> str:
    """The first migration names this as the default of a webhook's id."""
    return str(uuid.uuid4())
