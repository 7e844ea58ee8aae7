"""The root of queries, and the client's projects, which are experiments or the registry."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from protocol.errors import InvalidParameter
from registry.models import Kind
from registry.services import guards
from tracking import artifacts, selectors
from tracking.models import Artifact, Candidate, Collection, Experiment
from wandb_api import manifests, runs
from wandb_api.api.graphql import nodes
from wandb_api.api.graphql.artifact_collections import ArtifactType, Membership, Portfolio, Sequence
from wandb_api.api.graphql.artifacts import ArtifactNode
from wandb_api.api.graphql.nodes import Caller
from wandb_api.api.graphql.runs import RunNode
from wandb_api.models import ClientId, Run
from wandb_api.reading.search import search
from wandb_api.values import Object, parse_object

# Clients up to 0.19 leave out what a server with a lower `max_cli_version` could not take.
SERVER_INFO = {
    "cliVersionInfo": {"max_cli_version": "0.19.11"},
    "latestLocalVersionInfo": {"outOfDate": False, "latestVersionString": "", "versionOnThisInstanceString": ""},
    "features": [
        {"name": name, "isEnabled": True}
        for name in (
            "ARTIFACT_COLLECTION_MEMBERSHIP_FILES",
            "ARTIFACT_MEMBERSHIP_IN_LINK_ARTIFACT_RESPONSE",
            "TOTAL_COUNT_IN_FILE_CONNECTION",
        )
    ],
}


@dataclass
class Queries:
    caller: Caller
    server_info = SERVER_INFO

    def viewer(self) -> Object:
        return nodes.user(self.caller.actor.name, self.caller.entity)

    def entity(self, name: str) -> Object:
        return nodes.entity(name)

    def project(self, name: str = runs.DEFAULT_EXPERIMENT, entity_name: str = "") -> "ProjectNode | None":
        node = ProjectNode(self.caller, entity_name or self.caller.entity, name or runs.DEFAULT_EXPERIMENT)
        former = Run.objects.filter(
            project=self.caller.actor.project, experiment_name=node.name, candidate__experiment__deleted_at=None
        )
        return node if node.experiment or runs.is_registry(node.name) or former.exists() else None

    model = project

    def models(self, entity_name: str = "", after: str = "", first: int = 50) -> Object:
        rows = selectors.listed_experiments(self.caller.actor.project).order_by("number")
        entity = entity_name or self.caller.entity
        return nodes.connection(self.caller, rows, lambda row: ProjectNode(self.caller, entity, row.name), after, first)

    def artifact(self, id: str) -> ArtifactNode | None:
        found = artifacts.artifacts(self.caller.actor.project).filter(pk=manifests.primary_key(id)).first()
        return artifact_as_logged(self.caller, found) if found else None

    def artifact_collection(self, id: str) -> Sequence | Portfolio | None:
        entity, _, rest = id.partition("/")
        project, _, name = rest.rpartition("/")
        return ProjectNode(self.caller, entity, project).artifact_collection(name)

    def client_id_mapping(self, client_id: str) -> Object | None:
        found = ClientId.objects.filter(project=self.caller.actor.project, name=client_id).first()
        return {"serverID": manifests.artifact_id(found.artifact)} if found else None


@dataclass
class ProjectNode:
    """It has the names that it was asked for by, since the client compares them."""

    caller: Caller
    entity_name: str
    name: str
    is_benchmark = False
    description = access = views = user = None

    @cached_property
    def experiment(self) -> Experiment | None:
        return runs.find_experiment(self.caller.actor.project, self.name)

    @property
    def id(self) -> str:
        return f"{self.entity_name}/{self.name}"

    internal_id = id

    def entity(self) -> Object:
        return nodes.entity(self.entity_name)

    def created_at(self) -> str:
        return nodes.moment(self.experiment.created_ms if self.experiment else 0)

    def read_only(self) -> bool:
        return not self.caller.can_write

    def run(self, name: str, **unused: Any) -> RunNode | None:
        found = runs.find_candidate(self.caller.actor.project, self.name, name)
        return self.run_node(found) if found and not found.is_deleted else None

    bucket = run

    def run_node(self, candidate: Candidate) -> RunNode:
        return RunNode(self, candidate)

    def artifact_node(self, artifact: Artifact, place: Membership | None = None) -> ArtifactNode:
        return ArtifactNode(self, artifact, place)

    def runs(self, filters: str = "{}", order: str = "", after: str = "", first: int = 50) -> Object:
        rows = self._candidates(filters, order).select_related("experiment", "wandb_run").prefetch_related("tags")
        return nodes.connection(self.caller, rows, self.run_node, after, first)

    def run_count(self, filters: str = "{}") -> int:
        return self._candidates(filters, "").order_by().count()

    def artifact_collection(self, name: str) -> Sequence | Portfolio | None:
        """Return the experiment's artifact of this name or, failing that, a model that it has linked to."""
        if found := self.collections.filter(name=name).first():
            return Sequence(self, found)
        return Portfolio.find(self, name)

    def artifact_collections(self, after: str = "", first: int = 50, filters: str = "", order: str = "") -> Object:
        return self.list_collections(None, after, first, filters, order)

    def artifact_collection_membership(self, name: str) -> Membership | None:
        collection, _, label = name.partition(":")
        model = Portfolio.find(self, collection)
        # No artifact of the same name can stand in for a release.
        is_release = model and guards.is_protected(model.row, Kind.ALIAS, label)
        found = model if is_release else self.artifact_collection(collection)
        return found.artifact_membership(label or "latest") if found else None

    def artifact(self, name: str, **unused: Any) -> ArtifactNode | None:
        found = self.artifact_collection_membership(name)
        return found.artifact if found else None

    def artifact_type(self, name: str) -> ArtifactType:
        return ArtifactType(self, name)

    def artifact_types(self, after: str = "", first: int = 0) -> Object:
        names = self.collections.order_by("type").values_list("type", flat=True).distinct()
        return nodes.listed(list(names), self.artifact_type, after, first)

    @property
    def collections(self) -> QuerySet[Collection]:
        """The experiment's own. One that is named like a registry has none, or they could pass for models."""
        found = Collection.objects.filter(experiment=self.experiment).select_related("experiment")
        return found.none() if runs.is_registry(self.name) else found

    def list_collections(self, type: str | None, after: str, first: int, filters: str, order: str) -> Object:
        if order or parse_object(filters or "{}", "The filter"):
            raise InvalidParameter("Artifacts are listed by name, with no filter.")
        if runs.is_registry(self.name):
            return nodes.connection(
                self.caller, Portfolio.models(self, type), lambda m: Portfolio(self, m), after, first
            )
        rows = self.collections.filter(next_number__gt=0, **({"type": type} if type else {})).order_by("name")
        return nodes.connection(self.caller, rows, lambda row: Sequence(self, row), after, first)

    def beside(self, name: str) -> "ProjectNode":
        """Return another project of the same entity."""
        return self if name == self.name else ProjectNode(self.caller, self.entity_name, name)

    def _candidates(self, filters: str, order: str) -> QuerySet[Candidate]:
        rows = Candidate.objects.filter(experiment=self.experiment, deleted_at=None)
        return search(rows, parse_object(filters or "{}", "The filter"), order)


def artifact_as_logged(caller: Caller, artifact: Artifact) -> ArtifactNode:
    """Return the artifact under the entity and the project that logged it, for a request that names neither."""
    run = artifact.creator and runs.run_of(artifact.creator)
    return ProjectNode(caller, (run and run.entity) or caller.entity, artifact.experiment.name).artifact_node(artifact)
