"""From a file's address to its package. Both file APIs and the pages read and write files through here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from database.transactions import write_transaction
from packages_app import selectors as packages_selectors
from packages_app.models import Package, PackageFile, PackageType
from packages_app.selectors import Tree
from packages_app.services import blobs, packages
from projects.actors import Actor
from projects.models import Feature, Role
from protocol.addresses import Address, Owner
from protocol.errors import Conflict, NotFound, missing_value
from protocol.paths import clean_path, join
from registry import selectors as registry
from registry.models import Version
from registry.services import versions
from traces import selectors as trace_selectors
from traces.models import Trace
from traces.services.claims import claim as claim_trace
from traces.services.packages import ensure_trace_package
from tracking import selectors as tracking
from tracking.models import Candidate, LoggedModel
from tracking.services import candidates, experiments, logged_models
from tracking.services.packages import ensure_candidate_package, ensure_logged_model_package, generic_package_name


@dataclass(frozen=True)
class GenericPackage:
    """A generic package that belongs to no candidate. It need not exist yet."""

    name: str
    version: str
    package_id: int | None


_Holder = Candidate | LoggedModel | Trace | GenericPackage
FileOwner = _Holder | Version


def owner_at(actor: Actor, address: Address) -> Candidate | LoggedModel | Version | Trace:
    match address.owner:
        case Owner.CANDIDATE:
            return tracking.get_candidate_by_key(actor.project, address.key)
        case Owner.LOGGED_MODEL:
            return tracking.get_logged_model(actor.project, address.key, deleted_too=True)
        case Owner.VERSION:
            actor.require_feature(Feature.REGISTRY)
            return registry.get_version_by_id(actor.project, address.key)
        case Owner.TRACE:
            return trace_selectors.get_trace(actor.project, address.key)


def generic_owner(actor: Actor, name: str, version: str) -> Candidate | GenericPackage:
    """`ml_experiment_<n>/<iid>` is a candidate, whatever type its package has by now."""
    packages.check_generic_name(name, version)
    if not (re.fullmatch("ml_experiment_[0-9]+", name) and version.isdecimal()):
        found = packages_selectors.packages(actor.project).filter(type=PackageType.GENERIC, name=name, version=version)
        return GenericPackage(name, version, found.values_list("pk", flat=True).first())
    candidate = tracking.get_candidate_by_iid(actor.project, version)
    # A candidate that has moved is still found under the name that its package got.
    if name not in (generic_package_name(candidate.experiment), candidate.package and candidate.package.name):
        raise NotFound(f"Candidate {candidate.iid} is in {generic_package_name(candidate.experiment)}, not in {name}.")
    return candidate


def tree_of(owner: FileOwner) -> Tree:
    return registry.version_tree(owner) if isinstance(owner, Version) else Tree(owner.package_id)


def upload(
    actor: Actor,
    owner: FileOwner,
    path: str,
    chunks: Iterable[bytes],
    *,
    sha256: str = "",
    package_type: PackageType = PackageType.ML_MODEL,
) -> PackageFile:
    """The file appears, or changes, only once its last byte is safe. The first upload makes the owner's package."""
    actor.require(Role.DEVELOPER)
    if not (path := clean_path(path)):
        raise missing_value("path")
    # What can be refused now is refused before the transfer. The transaction checks it all again.
    holder, folder = _holder(owner)
    packages.check_file_path(holder.package_id, join(folder, path))
    with blobs.receive(chunks, sha256=sha256) as blob:
        holder, folder = _holder(_claim(actor, owner))
        return packages.put_file(actor, _ensure_package(actor, holder, package_type), join(folder, path), blob)


@write_transaction()
def delete(actor: Actor, owner: FileOwner, path: str) -> int:
    """Deletes a file, or a folder and all in it, and gives the number of files. A missing one is no error."""
    actor.require(Role.DEVELOPER)
    path = clean_path(path)
    holder, folder = _holder(_claim(actor, owner))
    if holder.package_id is None:
        return 0
    return packages.delete_files(actor, _ensure_package(actor, holder, PackageType.ML_MODEL), join(folder, path))


@write_transaction()
def delete_from_package(actor: Actor, package: Package, file: PackageFile | None = None) -> None:
    """GitLab's way in, for maintainers: one file of a package, or the package itself."""
    actor.require(Role.MAINTAINER)
    if candidate := Candidate.objects.filter(package=package).first():
        candidates.claim(actor, candidate.eid)
    elif logged_model := LoggedModel.objects.filter(package=package).first():
        logged_models.claim(actor, logged_model.eid)
    elif trace := Trace.objects.filter(package=package).first():
        claim_trace(actor, trace.eid)
    if file:
        packages.delete_files(actor, package.pk, file.path)
    else:
        packages.delete_package(actor, package.pk)


def _claim(actor: Actor, owner: FileOwner) -> FileOwner:
    """An open version may have been locked meanwhile. Other owners are claimed with their package."""
    return versions.claim(actor, owner) if isinstance(owner, Version) else owner


def _holder(owner: FileOwner) -> tuple[_Holder, str]:
    """Whose package takes this owner's writes, and in which folder. An open version's go to its source."""
    match owner:
        case Version(is_locked=True):
            raise packages.read_only_refusal(owner)
        case Version():
            source, folder = registry.source_owner(owner)
            if source is None:
                raise Conflict(f"The files of {owner} are at {owner.outside_uri}, outside this server.")
            return _holder(source)[0], folder
        case Candidate():
            candidates.check_active(owner)
        case Trace():
            experiments.check_active(owner.experiment)
        case LoggedModel() if owner.deleted_at:
            raise tracking.logged_model_not_found(owner.eid)
    return owner, ""


def _ensure_package(actor: Actor, holder: _Holder, package_type: PackageType) -> int:
    match holder:
        case Candidate():
            return ensure_candidate_package(actor, holder.eid, package_type)
        case LoggedModel():
            return ensure_logged_model_package(actor, holder.eid)
        case Trace():
            return ensure_trace_package(actor, holder.eid)
        case GenericPackage():
            return packages.ensure_generic_package(actor, holder.name, holder.version).pk
