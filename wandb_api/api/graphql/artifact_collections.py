"""What holds artifacts, as the client sees it. A *sequence* is an experiment's artifact, and a *portfolio* a model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.db.models import QuerySet

from database.fields import parse_id
from projects.models import Feature
from protocol.errors import InvalidParameter
from registry import selectors as registry
from registry.models import Model, Version
from tracking import artifacts
from tracking.models import Artifact, Collection
from wandb_api import runs
from wandb_api.api.graphql import nodes
from wandb_api.values import Object, parse_object

if TYPE_CHECKING:
    from wandb_api.api.graphql.artifacts import ArtifactNode
    from wandb_api.api.graphql.queries import ProjectNode


def _alias(name: str, collection: "Sequence | Portfolio") -> Object:
    return {"id": name, "alias": name, "artifactCollection": collection}


def _check_unfiltered(filters: str, order: str) -> None:
    # The client itself asks for those that are committed.
    if order or parse_object(filters or "{}", "The filter") not in ({}, {"state": "COMMITTED"}):
        raise InvalidParameter("An artifact's versions are listed newest first, with no filter.")


@dataclass
class ArtifactType:
    project: "ProjectNode"
    name: str
    description = None

    def id(self) -> str:
        return self.name

    def created_at(self) -> str:
        return self.project.created_at()

    def artifact(self, name: str) -> "ArtifactNode | None":
        return self.project.artifact(name)

    def artifact_collection(self, name: str) -> "Sequence | Portfolio | None":
        found = self.project.artifact_collection(name)
        return found if found and found.type == self.name else None

    def artifact_sequence(self, name: str) -> "Sequence | None":
        return found if isinstance(found := self.artifact_collection(name), Sequence) else None

    def artifact_collections(self, after: str = "", first: int = 50, filters: str = "", order: str = "") -> Object:
        return self.project.list_collections(self.name, after, first, filters, order)


class _Collection:
    project: "ProjectNode"
    description: str | None = None
    tags = nodes.listed([])

    @property
    def name(self) -> str:
        raise NotImplementedError

    @property
    def type(self) -> str:
        raise NotImplementedError

    def id(self) -> str:
        return f"{self.project.id}/{self.name}"

    def default_artifact_type(self) -> ArtifactType:
        return ArtifactType(self.project, self.type)

    def created_at(self) -> str:
        return self.project.created_at()

    updated_at = created_at


@dataclass
class Sequence(_Collection):
    project: "ProjectNode"
    row: Collection
    type_name = "ArtifactSequence"

    @property
    def name(self) -> str:
        return self.row.name

    @property
    def type(self) -> str:
        return self.row.type

    @cached_property
    def newest(self) -> Artifact | None:
        return artifacts.versions(self.row).first()

    def created_at(self) -> str:
        return nodes.moment(self.row.artifacts.order_by("pk").values_list("created_ms", flat=True).first() or 0)

    def updated_at(self) -> str:
        return nodes.moment(self.newest.updated_ms) if self.newest else self.created_at()

    def latest_artifact(self) -> "ArtifactNode | None":
        return self.project.artifact_node(self.newest) if self.newest else None

    def artifact_membership(self, alias_name: str) -> "Membership | None":
        found = artifacts.find_version(self.row, alias_name)
        return self.membership(found) if found else None

    def artifacts(self, after: str = "", first: int = 50, filters: str = "", order: str = "") -> Object:
        _check_unfiltered(filters, order)
        rows = artifacts.versions(self.row)
        return nodes.connection(self.project.caller, rows, self.project.artifact_node, after, first)

    def aliases(self, after: str = "", first: int = 0) -> Object:
        names = [*([Artifact.LATEST] if self.newest else []), *(alias.name for alias in self.row.aliases.all())]
        return nodes.listed(names, lambda name: _alias(name, self), after, first)

    def membership(self, artifact: Artifact) -> "Membership":
        names = [Artifact.LATEST] * (artifact == self.newest) + [alias.name for alias in artifact.aliases.all()]
        return Membership(self, artifact, artifact.number, artifact.created_ms, names)


@dataclass
class Portfolio(_Collection):
    """The client counts from 0, so its v0 is the model's version 1."""

    project: "ProjectNode"
    row: Model
    type_name = "ArtifactPortfolio"

    @staticmethod
    def models(project: "ProjectNode", type: str | None = None) -> QuerySet[Model]:
        """Return the models that have a version from an artifact, perhaps of this type.

        Outside a registry, that must be one of the experiment's own.
        """
        actor = project.caller.actor
        linked = registry.versions(actor.project).filter(artifact__isnull=False)
        if not runs.is_registry(project.name):
            linked = linked.filter(artifact__collection__experiment=project.experiment)
        linked = linked.filter(artifact__collection__type=type) if type else linked
        found = registry.models(actor.project).filter(pk__in=linked.values("model")).order_by("name")
        return found.none() if Feature.REGISTRY in actor.disabled_features else found

    @classmethod
    def find(cls, project: "ProjectNode", name: str) -> "Portfolio | None":
        found = cls.models(project).filter(name=name).first()
        return cls(project, found) if found else None

    @property
    def name(self) -> str:
        return self.row.name

    @property
    def type(self) -> str:
        return self._linked.values_list("artifact__collection__type", flat=True).first() or ""

    def created_at(self) -> str:
        return nodes.moment(self.row.created_ms)

    def updated_at(self) -> str:
        return nodes.moment(self.row.updated_ms)

    def artifact_membership(self, alias_name: str) -> "Membership | None":
        found = self._versions
        if artifacts.is_number(alias_name):
            found = found.filter(number=parse_id(alias_name[1:]) + 1)
        elif alias_name != Artifact.LATEST:
            found = found.filter(aliases__name=alias_name)
        return self.membership(version) if (version := found.first()) else None

    def artifacts(self, after: str = "", first: int = 50, filters: str = "", order: str = "") -> Object:
        _check_unfiltered(filters, order)
        return nodes.connection(self.project.caller, self._linked, lambda v: self.membership(v).artifact, after, first)

    def aliases(self, after: str = "", first: int = 0) -> Object:
        names = [Artifact.LATEST, *(alias.name for alias in self.row.aliases.all())]
        return nodes.listed(names, lambda name: _alias(name, self), after, first)

    def membership(self, version: Version) -> "Membership":
        if version.artifact is None:
            raise InvalidParameter(
                f"{version} was not linked from an artifact, so this client cannot load it. The MLflow client can, as "
                f"models:/{self.name}/{version.number}."
            )
        is_newest = version == self._versions.first()
        names = [Artifact.LATEST] * is_newest + [alias.name for alias in version.aliases.all()]
        return Membership(self, version.artifact, version.number - 1, version.created_ms, names)

    @property
    def _versions(self) -> QuerySet[Version]:
        return self.row.versions.filter(deleted_at=None).order_by("-number")

    @property
    def _linked(self) -> QuerySet[Version]:
        return self._versions.filter(artifact__isnull=False)


@dataclass
class Membership:
    """An artifact's place in its sequence, or in a portfolio."""

    artifact_collection: Sequence | Portfolio
    row: Artifact
    version_index: int | None
    created_ms: int
    names: list[str]

    @property
    def artifact(self) -> "ArtifactNode":
        return self.artifact_collection.project.artifact_node(self.row, self)

    def id(self) -> str:
        return f"{self.artifact_collection.id()}:v{self.version_index}"

    def created_at(self) -> str:
        return nodes.moment(self.created_ms)

    def aliases(self) -> list[Object]:
        names = [] if self.version_index is None else [*self.names, f"v{self.version_index}"]
        return [_alias(name, self.artifact_collection) for name in names]

    def files(self, **arguments: Any) -> Object:
        return self.artifact.files(**arguments)
