"""Whose files the artifact browser shows: a candidate's, one of its logged models', a version's or an artifact's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils.encoding import escape_uri_path

from artifacts.owners import FileOwner, owner_of
from artifacts.views import versioned
from packages_app.selectors import Tree
from projects.actors import Actor
from projects.models import Feature, Role
from registry.models import Version
from registry.views.base import get_version
from tracking import selectors as tracking
from tracking.artifacts import get_artifact
from tracking.models import Artifact, Candidate, LoggedModel
from web.pages import View, project_page


@dataclass(frozen=True)
class ArtifactRoot(ABC):
    """The top folder of one owner's files, and the addresses of the pages that browse and change them."""

    actor: Actor
    logged_model: LoggedModel | None = field(default=None, kw_only=True)
    """One of `logged_models`, named by `?model=`. It shows as a folder among the files."""
    deletion_warnings: ClassVar[list[str]] = []

    @property
    @abstractmethod
    def owner(self) -> FileOwner[Any]: ...

    @property
    @abstractmethod
    def zip_name(self) -> str: ...

    @property
    @abstractmethod
    def is_closed(self) -> bool: ...

    @abstractmethod
    def context(self) -> dict[str, Any]:
        """Return what the header and tabs around the browser take."""

    @abstractmethod
    def reverse(self, name: str) -> str: ...

    @cached_property
    def tree(self) -> Tree:
        return self.owner.tree()

    @property
    def is_writable(self) -> bool:
        return self.actor.can(Role.DEVELOPER) and not self.is_closed and not self.owner.outside_uri()

    def logged_models(self) -> QuerySet[LoggedModel]:
        return LoggedModel.objects.none()

    def within(self, logged_model: LoggedModel | None) -> "ArtifactRoot":
        """Return the root of one of the logged models or, with None, of the owner itself."""
        return replace(self, logged_model=logged_model)

    def url(self, path: str = "", **query: str) -> str:
        return self._files_url + (f"/{escape_uri_path(path)}" if path else "") + self.query(**query)

    def action_url(self, action: str, path: str) -> str:
        return self.reverse(action) + self.query(path=path)

    def query(self, **query: str) -> str:
        query = {"model": self.logged_model.eid, **query} if self.logged_model else query
        return f"?{urlencode(query)}" if query else ""

    @cached_property
    def _files_url(self) -> str:
        return self.reverse("files")


@dataclass(frozen=True)
class CandidateRoot(ArtifactRoot):
    candidate: Candidate

    @property
    def owner(self) -> FileOwner[Any]:
        return owner_of(self.logged_model or self.candidate)

    @property
    def zip_name(self) -> str:
        return self.logged_model.name if self.logged_model else f"candidate-{self.candidate.iid}"

    @property
    def is_closed(self) -> bool:
        return self.candidate.is_deleted

    def context(self) -> dict[str, Any]:
        return {"base": "tracking/candidate_base.html", "candidate": self.candidate}

    def reverse(self, name: str) -> str:
        return reverse(f"artifacts:candidate_{name}", args=[self.actor.project.path, self.candidate.iid])

    def logged_models(self) -> QuerySet[LoggedModel]:
        return self.candidate.logged_models.filter(deleted_at=None).order_by("name", "-created_ms", "-pk")


@dataclass(frozen=True)
class VersionRoot(ArtifactRoot):
    version: Version
    deletion_warnings = ["An open version shares its files with its source, which loses them too."]

    @property
    def owner(self) -> FileOwner[Any]:
        return owner_of(self.version)

    @property
    def zip_name(self) -> str:
        return f"{self.version.model.name}-{self.version.number}"

    @property
    def is_closed(self) -> bool:
        return self.version.is_locked

    def context(self) -> dict[str, Any]:
        return {"base": "registry/version_base.html", "version": self.version, "section": "registry"}

    def reverse(self, name: str) -> str:
        version = self.version
        return reverse(f"artifacts:version_{name}", args=[self.actor.project.path, version.model_id, version.public_id])


@dataclass(frozen=True)
class VersionedArtifactRoot(ArtifactRoot):
    artifact: Artifact

    @property
    def owner(self) -> FileOwner[Any]:
        return owner_of(self.artifact)

    @property
    def zip_name(self) -> str:
        return f"{self.artifact.collection.name}-{self.artifact.label}"

    @property
    def is_closed(self) -> bool:
        return True

    def context(self) -> dict[str, Any]:
        return {"base": "artifacts/artifact_base.html", **versioned.about(self.artifact)}

    def reverse(self, name: str) -> str:
        """Its files cannot be changed, so every action leads to them."""
        return self.artifact.get_absolute_url()


def candidate_page(view: Callable[..., HttpResponseBase], **roles: Role) -> View:
    """Turn a view that takes an ArtifactRoot into a page of the candidate in the address."""

    @project_page(Feature.TRACKING, **roles)
    def page(request: HttpRequest, actor: Actor, iid: int, **arguments: str) -> HttpResponseBase:
        root: ArtifactRoot = CandidateRoot(actor, tracking.get_candidate_by_iid(actor.project, iid))
        if model_id := request.GET.get("model"):
            if (logged_model := root.logged_models().filter(eid=model_id).first()) is None:
                raise tracking.logged_model_not_found(model_id)
            root = root.within(logged_model)
        return view(request, root, **arguments)

    return page


def version_page(view: Callable[..., HttpResponseBase], **roles: Role) -> View:
    """Turn a view that takes an ArtifactRoot into a page of the version in the address."""

    @project_page(Feature.REGISTRY, **roles)
    def page(request: HttpRequest, actor: Actor, pk: int, public_id: int, **arguments: str) -> HttpResponseBase:
        return view(request, VersionRoot(actor, get_version(actor, pk, public_id)), **arguments)

    return page


def artifact_page(view: Callable[..., HttpResponseBase]) -> View:
    """Turn a view that takes an ArtifactRoot into a page of the artifact in the address."""

    @project_page(Feature.TRACKING)
    def page(request: HttpRequest, actor: Actor, pk: int, **arguments: str) -> HttpResponseBase:
        return view(request, VersionedArtifactRoot(actor, get_artifact(actor.project, pk)), **arguments)

    return page
