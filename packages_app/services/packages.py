"""Packages and their file rows. No byte is copied or deleted here: `gc` removes the blobs that nothing uses."""

import re

from django.db.models import Q
from django.utils import timezone

from database.transactions import locked, write_transaction
from packages_app import selectors, sql
from packages_app.models import Blob, HasPackage, Package, PackageFile, PackageType
from packages_app.selectors import Tree
from packages_app.services import blobs
from projects.actors import Actor
from projects.models import Role
from protocol.errors import Conflict, InvalidParameter, invalid_value, missing_value
from protocol.paths import clean_path, parent_folders

_GENERIC_NAME = re.compile(r"[A-Za-z0-9._+~@-]{1,255}")


def create_package(actor: Actor, type: PackageType, name: str, version: str) -> Package:
    """Create an empty package in the actor's project."""
    actor.require(Role.DEVELOPER)
    return Package.objects.create(project=actor.project, type=type, name=name, version=version, author=actor.name)


def ensure_package(actor: Actor, owner: HasPackage, type: PackageType = PackageType.ML_MODEL) -> int:
    """Return the id of the owner's package, making it if need be. The caller holds the owner's lock."""
    if owner.package_id is not None:
        return owner.package_id
    owner.package = package = create_package(actor, *owner.package_label(type))
    owner.save(update_fields=["package"])
    return package.pk


def check_generic_name(name: str, version: str) -> None:
    """Refuse a name or version that a generic package cannot have."""
    for field, value in (("package_name", name), ("package_version", version)):
        if not _GENERIC_NAME.fullmatch(value) or value in (".", ".."):
            raise invalid_value(field, value, "Use up to 255 letters, digits and . _ + ~ @ -")


def ensure_generic_package(actor: Actor, name: str, version: str) -> Package:
    """Return the generic package with this name and version, making it if need be."""
    actor.require(Role.DEVELOPER)
    check_generic_name(name, version)
    return Package.objects.get_or_create(
        project=actor.project, type=PackageType.GENERIC, name=name, version=version, defaults={"author": actor.name}
    )[0]


def check_file_path(package_id: int | None, path: str) -> str:
    """Return the clean path, if a file may be written there. No client could download both `a` and `a/b`."""
    if not (path := clean_path(path)):
        raise missing_value("path")
    folders = parent_folders(path)
    files = Tree(package_id).files().values_list("path", flat=True)
    if folders and (file := files.filter(path__in=folders).first()):
        raise InvalidParameter(f"Cannot write '{path}': '{file}' is a file, not a folder.")
    if files.filter(selectors.in_folder(path)).exists():
        raise InvalidParameter(f"Cannot write the file '{path}': it is a folder.")
    return path


@write_transaction()
def put_file(actor: Actor, package_id: int, path: str, blob: Blob) -> PackageFile:
    """Point a path in the package at the blob, replacing the file that was there."""
    package = _lock_writable(actor, package_id)
    file = PackageFile(package=package, path=check_file_path(package_id, path), blob=blob, uploaded_at=timezone.now())
    if (replaced := package.files.filter(path=file.path)).exists():
        blobs.start_grace_period(replaced)
    PackageFile.objects.bulk_create(
        [file], update_conflicts=True, unique_fields=["package", "path"], update_fields=["blob", "uploaded_at"]
    )
    return file


@write_transaction()
def delete_files(actor: Actor, package_id: int, path: str) -> int:
    """Delete a file, or a folder with all that is in it, and return the number of files."""
    path = clean_path(path)
    files = _lock_writable(actor, package_id).files.all()
    files = files.filter(Q(path=path) | selectors.in_folder(path)) if path else files
    blobs.start_grace_period(files)
    return files.only("pk").delete()[1].get(PackageFile._meta.label, 0)


@write_transaction()
def delete_package(actor: Actor, package_id: int) -> None:
    """Delete a package that is not read-only. Its owner, if it has one, is left with no files."""
    actor.require(Role.MAINTAINER)
    drop_package(_lock_writable(actor, package_id).pk)


def drop_package(package_id: int) -> None:
    """Delete a package, even a read-only one, in the transaction that deletes its owner."""
    if package := locked(Package.objects.filter(pk=package_id)).first():
        blobs.start_grace_period(package.files.all())
        package.delete()


@write_transaction()
def copy_read_only(actor: Actor, tree: Tree, name: str, version: str) -> Package | None:
    """Return a new read-only package with the tree's files as they are now, or None if it has none."""
    actor.require(Role.DEVELOPER)
    # While the source is held, its files keep their blobs from `gc`.
    for layer in tree.layers:
        locked(Package.objects.filter(pk=layer.package_id or -1)).exists()
    if not (files := tree.files()).exists():
        return None
    package = Package.objects.create(
        project=actor.project,
        type=PackageType.ML_MODEL,
        name=name,
        version=version,
        author=actor.name,
        is_read_only=True,
    )
    for layer in tree.layers:
        sql.copy_files(files.filter(package=layer.package_id), package.pk, layer.root)
    return package


def read_only_refusal(what: object) -> Conflict:
    return Conflict(f"The files of {what} are locked. To change them, register a new version.")


def _lock_writable(actor: Actor, package_id: int) -> Package:
    actor.require(Role.DEVELOPER)
    package = locked(selectors.packages(actor.project)).filter(pk=package_id).first()
    if package is None:
        raise Conflict("The package has just been deleted. Try again.")
    if package.is_read_only:
        raise read_only_refusal(package)
    return package
