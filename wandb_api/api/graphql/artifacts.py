"""One version of an artifact, as the client sees it."""

import mimetypes
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from projects.models import Feature
from registry import selectors as registry
from tracking import artifacts
from tracking.models import Artifact, Candidate
from tracking.records import ArtifactEntry
from wandb_api import manifests, runs
from wandb_api.api.graphql import nodes
from wandb_api.api.graphql.artifact_collections import ArtifactType, Membership, Portfolio, Sequence
from wandb_api.values import Object

if TYPE_CHECKING:
    from wandb_api.api.graphql.queries import ProjectNode
    from wandb_api.api.graphql.runs import RunNode


@dataclass
class ArtifactNode:
    asked_in: "ProjectNode"
    row: Artifact
    place: Membership | None = None
    """The one through which it was found, if any."""
    ttl_duration_seconds, ttl_is_inherited = -1, True

    @property
    def version(self) -> str:
        return f"v{self.place.version_index}" if self.place else self.row.label

    def id(self) -> str:
        return manifests.artifact_id(self.row)

    def artifact_sequence(self) -> Sequence:
        return Sequence(self.asked_in.beside(self.row.experiment.name), self.row.collection)

    def artifact_type(self) -> ArtifactType:
        return self.artifact_sequence().default_artifact_type()

    def version_index(self) -> int | None:
        return self.row.number

    def state(self) -> str:
        is_deleted = self.row.is_deleted and not self.row.versions.filter(deleted_at=None).exists()
        return "PENDING" if self.row.number is None else "DELETED" if is_deleted else "COMMITTED"

    def description(self) -> str | None:
        return self.row.description or None

    def metadata(self) -> str | None:
        return self.row.metadata or None

    def tags(self) -> list[Object]:
        return [{"id": name, "name": name} for name in self.row.tags]

    def history_step(self) -> int | None:
        return self.row.step

    def size(self) -> int:
        return self.row.size

    def file_count(self) -> int:
        return self.row.file_count

    def digest(self) -> str:
        return self.row.digest

    commit_hash = digest

    def created_at(self) -> str:
        return nodes.moment(self.row.created_ms)

    def updated_at(self) -> str:
        return nodes.moment(self.row.updated_ms)

    def aliases(self) -> list[Object]:
        return [alias for each in self._memberships for alias in each.aliases()]

    def artifact_memberships(self) -> Object:
        return nodes.listed(self._memberships)

    def current_manifest(self) -> Object:
        url = self.asked_in.caller.addresses.signed("GET", f"artifacts/{self.row.pk}/manifest")
        return {"id": self.id(), "file": {"directUrl": url}}

    def files(self, names: tuple[str, ...] = (), after: str = "", first: int = 50) -> Object:
        entries, wanted = artifacts.entries_of(self.row), set(names)
        paths = [path for path in entries if path in wanted or not wanted]
        return nodes.listed(paths, lambda path: self._file(path, entries[path]), after, first)

    def created_by(self) -> "RunNode | None":
        creator = self.row.creator
        return self._run(creator) if creator and not creator.is_deleted else None

    def used_by(self) -> Object:
        users = Candidate.objects.active().filter(artifact_uses__artifact=self.row, artifact_uses__is_output=False)
        return nodes.listed(
            list(users.select_related("experiment", "wandb_run").order_by("pk")[: nodes.MAX_FILES_PAGE]), self._run
        )

    @cached_property
    def _memberships(self) -> list[Membership]:
        actor, own = self.asked_in.caller.actor, self.artifact_sequence().membership(self.row)
        if Feature.REGISTRY in actor.disabled_features:
            return [own]
        is_there = self.place and isinstance(self.place.artifact_collection, Portfolio)
        project = self.asked_in if is_there else self.asked_in.beside(runs.REGISTRY)
        linked = registry.versions(actor.project).filter(artifact=self.row).order_by("pk")
        return [own, *(Portfolio(project, version.model).membership(version) for version in linked)]

    def _run(self, candidate: Candidate) -> "RunNode":
        return self.asked_in.beside(candidate.experiment.name).run_node(candidate)

    def _file(self, path: str, entry: ArtifactEntry) -> Object:
        address = f"artifacts/{self.row.pk}/files/{path}"
        url = entry.reference or self.asked_in.caller.addresses.signed("GET", address)
        return {
            **dict.fromkeys(["name", "displayName", "storagePath"], path),
            **dict.fromkeys(["url", "directUrl"], url),
            **dict.fromkeys(["digest", "md5"], entry.digest),
            "id": address,
            "sizeBytes": entry.size,
            "mimetype": lambda: mimetypes.guess_type(f"/{path}")[0],
            "updatedAt": self.created_at,
        }
