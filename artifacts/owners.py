"""The kinds of thing that have files. Each says where its files are, and when they may be written."""

import re
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from artifacts.span_file import SpanFile
from database.fields import now_ms
from packages_app import selectors as packages_selectors
from packages_app.models import HasPackage, Package, PackageFile, PackageType
from packages_app.selectors import Tree
from packages_app.services import packages
from projects.actors import Actor
from projects.models import Feature
from protocol import addresses
from protocol.addresses import Address, Owner
from protocol.errors import Conflict, NotFound
from registry import selectors as registry
from registry.models import Version
from registry.services import versions
from traces import selectors as traces
from traces.models import Trace
from traces.services import locks
from tracking import selectors as tracking
from tracking.models import Artifact, Candidate, LoggedModel
from tracking.services import artifacts, candidates, experiments, logged_models, media

Row = TypeVar("Row")


@dataclass(frozen=True)
class FileOwner(Generic[Row]):
    """A row that has files. A subclass for each kind of row answers for it."""

    row: Row
    model: ClassVar[Any]
    keeps_md5: ClassVar[bool] = False

    @classmethod
    def find(cls, actor: Actor, key: str) -> Self:
        """Return the one that an address names by this key."""
        raise NotImplementedError

    def tree(self) -> Tree:
        return Tree(cast(HasPackage, self.row).package_id)

    def outside_uri(self) -> str:
        """Return where clients keep the files, if not on this server."""
        return ""

    def generated_files(self) -> dict[str, SpanFile]:
        """Return, by path, the files that are made from rows and not kept in a package."""
        return {}

    def version_source(self) -> Candidate | LoggedModel | None:
        """Return the row, if it is of a kind whose files an open version can show."""
        return None

    def destination(self) -> "tuple[FileOwner[Any], str]":
        """Return whose package takes this owner's writes, and in which folder. Refuse if it takes none."""
        return self, ""

    def lock_for_update(self, actor: Actor) -> Self:
        """Lock the owner for a write, and return it as it is now."""
        raise NotImplementedError

    def ensure_package(self, actor: Actor, type: PackageType) -> int:
        """Return the id of a locked destination's package, making it if need be."""
        return packages.ensure_package(actor, cast(HasPackage, self.row), type)

    def received(self, file: PackageFile) -> None:
        """Take note of a new file, in the transaction that stores it."""

    def _with(self, row: Row) -> Self:
        return replace(self, row=row)


class CandidateFiles(FileOwner[Candidate]):
    model = Candidate

    @classmethod
    def find(cls, actor: Actor, key: str) -> Self:
        return cls(tracking.get_candidate_by_key(actor.project, key))

    def outside_uri(self) -> str:
        return addresses.unless_served(self.row.artifact_uri)

    def version_source(self) -> Candidate:
        return self.row

    def destination(self) -> tuple[Self, str]:
        self.row.check_active()
        return self, ""

    def lock_for_update(self, actor: Actor) -> Self:
        # A run logs its files with a token. What a person does to them on the pages is no sign that it lives.
        pk = candidates.lock_for_update(actor, self.row.eid, is_activity=actor.token_id is not None)
        return self._with(Candidate.objects.select_related("experiment").get(pk=pk))

    def received(self, file: PackageFile) -> None:
        media.index_file(self.row, file)


class LoggedModelFiles(FileOwner[LoggedModel]):
    model = LoggedModel

    @classmethod
    def find(cls, actor: Actor, key: str) -> Self:
        return cls(tracking.get_logged_model(actor.project, key, deleted_too=True))

    def outside_uri(self) -> str:
        return addresses.unless_served(self.row.artifact_uri)

    def version_source(self) -> LoggedModel:
        return self.row

    def destination(self) -> tuple[Self, str]:
        if self.row.deleted_at:
            raise tracking.logged_model_not_found(self.row.eid)
        return self, ""

    def lock_for_update(self, actor: Actor) -> Self:
        return self._with(logged_models.get_for_update(actor, self.row.eid))


class TraceFiles(FileOwner[Trace]):
    """A trace's files: its spans, as one file, and the images, sounds and documents that they refer to."""

    model = Trace

    @classmethod
    def find(cls, actor: Actor, key: str) -> Self:
        return cls(traces.get_trace(actor.project, key))

    def generated_files(self) -> dict[str, SpanFile]:
        return {SpanFile.PATH: SpanFile(self.row)}

    def destination(self) -> tuple[Self, str]:
        experiments.check_active(self.row.experiment)
        return self, ""

    def lock_for_update(self, actor: Actor) -> Self:
        return self._with(locks.get_for_update(actor, self.row.eid))


class VersionFiles(FileOwner[Version]):
    """A version's files: its own once it is locked, and its source's until then."""

    model = Version

    @classmethod
    def find(cls, actor: Actor, key: str) -> Self:
        actor.require_feature(Feature.REGISTRY)
        return cls(registry.get_version_by_id(actor.project, key))

    def tree(self) -> Tree:
        return registry.version_tree(self.row)

    def outside_uri(self) -> str:
        return self.row.outside_uri

    def destination(self) -> tuple[FileOwner[Any], str]:
        if self.row.is_locked:
            raise packages.read_only_refusal(self.row)
        source, folder = registry.source_owner(self.row)
        if source is None:
            raise Conflict(f"The files of {self.row} are at {self.row.outside_uri}, outside this server.")
        return owner_of(source).destination()[0], folder

    def lock_for_update(self, actor: Actor) -> Self:
        return self._with(versions.get_for_update(actor, self.row))


class ArtifactFiles(FileOwner[Artifact]):
    """An artifact's files, which can be written only while it is a draft."""

    model = Artifact
    keeps_md5 = True

    def destination(self) -> tuple[Self, str]:
        if artifacts.check_active(self.row).number is not None:
            raise packages.read_only_refusal(self.row)
        return self, ""

    def lock_for_update(self, actor: Actor) -> Self:
        return self._with(artifacts.get_for_update(actor, self.row))

    def received(self, file: PackageFile) -> None:
        Artifact.objects.filter(pk=self.row.pk).update(updated_ms=now_ms())


class GenericFiles(FileOwner[Package]):
    """A generic package that belongs to no candidate. Until its first upload, its row is not saved."""

    def tree(self) -> Tree:
        return Tree(self.row.pk)

    def lock_for_update(self, actor: Actor) -> Self:
        return self

    def ensure_package(self, actor: Actor, type: PackageType) -> int:
        return packages.ensure_generic_package(actor, self.row.name, self.row.version).pk


_KINDS: dict[Owner, type[FileOwner[Any]]] = {
    Owner.CANDIDATE: CandidateFiles,
    Owner.LOGGED_MODEL: LoggedModelFiles,
    Owner.TRACE: TraceFiles,
    Owner.VERSION: VersionFiles,
}
_EVERY_KIND: list[type[FileOwner[Any]]] = [*_KINDS.values(), ArtifactFiles]
_BY_MODEL = {kind.model: kind for kind in _EVERY_KIND}


def owner_of(row: Artifact | Candidate | LoggedModel | Trace | Version) -> FileOwner[Any]:
    return _BY_MODEL[type(row)](row)


def owner_at(actor: Actor, address: Address) -> FileOwner[Any]:
    """Return the owner that a file's address names, or raise NotFound."""
    return _KINDS[address.owner].find(actor, address.key)


def owner_of_package(package: Package) -> FileOwner[Any]:
    rows = (model.objects.filter(package=package).first() for model in _BY_MODEL)
    return next((owner_of(row) for row in rows if row), GenericFiles(package))


def generic_owner(actor: Actor, name: str, version: str) -> FileOwner[Any]:
    """Return the owner behind packages/generic/<name>/<version>. `ml_experiment_<n>/<iid>` is a candidate."""
    packages.check_generic_name(name, version)
    if not (re.fullmatch("ml_experiment_[0-9]+", name) and version.isdecimal()):
        found = packages_selectors.packages(actor.project).filter(type=PackageType.GENERIC, name=name, version=version)
        return GenericFiles(found.first() or Package(name=name, version=version))
    candidate = tracking.get_candidate_by_iid(actor.project, version)
    # A candidate that has moved is still found under the name that its package got.
    if name not in (candidate.experiment.package_name, candidate.package and candidate.package.name):
        raise NotFound(f"Candidate {candidate.iid} is in {candidate.experiment.package_name}, not in {name}.")
    return CandidateFiles(candidate)
