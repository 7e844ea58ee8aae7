"""Writes and deletes any owner's files. Both file APIs and the pages go through here."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from artifacts.owners import FileOwner, owner_of_package
from database.transactions import write_transaction
from packages_app.models import Package, PackageFile, PackageType
from packages_app.services import blobs, packages
from projects.actors import Actor
from projects.models import Role
from protocol.errors import QuotaExceeded, missing_value
from protocol.paths import clean_path, join
from registry.services import served_files


def upload(
    actor: Actor,
    owner: FileOwner[Any],
    path: str,
    chunks: Iterable[bytes],
    *,
    sha256: str = "",
    package_type: PackageType = PackageType.ML_MODEL,
) -> PackageFile:
    """Store a file. It appears, or changes, only once its last byte is safe."""
    actor.require(Role.DEVELOPER)
    if not (path := clean_path(path)):
        raise missing_value("path")
    # What can be refused now is refused before the transfer. The transaction checks it all again.
    holder, folder = owner.destination()
    packages.check_file_path(holder.tree().package_id, join(folder, path))
    try:
        with blobs.receive(actor.project, chunks, sha256=sha256, with_md5=owner.keeps_md5) as blob:
            holder, folder = _lock_destination(actor, owner)
            with served_files.unchanged(holder.version_source()):
                file = packages.put_file(actor, holder.ensure_package(actor, package_type), join(folder, path), blob)
            holder.received(file)
            return file
    except QuotaExceeded:
        # A client reads no answer before it has sent all. One that cannot finish takes that for an outage, and retries.
        deque(chunks, 0)
        raise


@write_transaction()
def delete(actor: Actor, owner: FileOwner[Any], path: str) -> int:
    """Delete a file, or a folder and all in it, and return the number of files. A missing one is no error."""
    actor.require(Role.DEVELOPER)
    path = clean_path(path)
    holder, folder = _lock_destination(actor, owner)
    package_id = holder.tree().package_id
    with served_files.unchanged(holder.version_source()):
        return 0 if package_id is None else packages.delete_files(actor, package_id, join(folder, path))


@write_transaction()
def delete_from_package(actor: Actor, package: Package, file: PackageFile | None = None) -> None:
    """Delete one file of a package, or the package itself, as GitLab lets maintainers do."""
    actor.require(Role.MAINTAINER)
    if package.is_read_only:
        raise packages.read_only_refusal(package)
    with served_files.unchanged(owner_of_package(package).lock_for_update(actor).version_source()):
        if file:
            packages.delete_files(actor, package.pk, file.path)
        else:
            packages.delete_package(actor, package.pk)


def _lock_destination(actor: Actor, owner: FileOwner[Any]) -> tuple[FileOwner[Any], str]:
    """Lock the owner, and the one whose package takes its writes if that is another."""
    owner = owner.lock_for_update(actor)
    holder, folder = owner.destination()
    return holder if holder is owner else holder.lock_for_update(actor), folder
