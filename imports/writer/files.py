"""Files. They follow the rule of `merge`, by their checksums, and no file is ever deleted."""

import hashlib
from collections.abc import Callable, Iterable

from database.transactions import write_transaction
from imports.models import Origin, OriginFile
from imports.records import File, FileLocation
from imports.report import Unreadable
from imports.writer.context import ImportContext, WriteContext
from packages_app.models import Blob
from packages_app.selectors import Tree
from packages_app.services import blobs, packages
from protocol.paths import clean_path
from registry.services import served_files
from tracking.services import media

LockPackage = Callable[[], int]
"""Inside a transaction, it locks the files' owner and gives the id of its package, which it makes if need be."""


def write_own_files(
    context: ImportContext,
    what: str,
    origin: Origin,
    location: FileLocation,
    lock_package: LockPackage,
    *,
    is_new: bool,
    must_have_files: bool,
) -> None:
    """Copy the files of a run or a logged model, and note if some did not come."""
    failures = context.report.failures
    with context.report.guard(f"the files of {what}"):
        found = write_files(context, what, origin, context.source.files(location), lock_package, is_new=is_new)
        if must_have_files and not found and context.report.failures == failures and not origin.files.exists():
            raise Unreadable(
                f"it has logged some, but none is found for {location.uri}. Name their root in --artifacts."
            )
    if context.report.failures > failures:
        context.incomplete.add(origin.key)


def write_files(
    context: WriteContext,
    what: str,
    origin: Origin,
    files: Iterable[File],
    lock_package: LockPackage,
    *,
    is_new: bool = False,
    reusable: Tree | None = None,
) -> int:
    """Copy files, and return how many the source has. One that `reusable` has at the same path shares its blob."""
    count = 0
    for file in files:
        count += 1
        with context.report.guard(f"the file '{file.path}' of {what}"):
            context.report.count("files", _write_file(context, origin, file, lock_package, is_new, reusable or Tree()))
    return count


def _write_file(
    context: WriteContext, origin: Origin, file: File, lock_package: LockPackage, is_new: bool, reusable: Tree
) -> str:
    path = clean_path(file.path)
    known = None if is_new else origin.files.filter(path=path).first()
    same_path = reusable.find(path)
    if known or same_path:
        with file.open() as content:
            if known and content.stamp and content.stamp == known.stamp:
                return "unchanged"
            digest = hashlib.sha256()
            for chunk in content.chunks:
                digest.update(chunk)
        with write_transaction():
            if known and digest.hexdigest() == known.sha256:
                _remember(origin, path, known.sha256, content.stamp)
                return "unchanged"
            if same_path and digest.hexdigest() == same_path.blob.sha256:
                return _put(context, origin, lock_package(), path, same_path.blob, content.stamp, known)
    with file.open() as content, blobs.receive(context.actor.project, content.chunks) as blob:
        return _put(context, origin, lock_package(), path, blob, content.stamp, known)


def _put(
    context: WriteContext, origin: Origin, package_id: int, path: str, blob: Blob, stamp: str, known: OriginFile | None
) -> str:
    here = Tree(package_id).files().filter(path=path).values_list("blob__sha256", flat=True).first()
    if here not in (blob.sha256, known.sha256 if known else None):
        raise Unreadable(f"it was {'written' if here else 'deleted'} in this project too, and that stands.")
    _remember(origin, path, blob.sha256, stamp)
    if here == blob.sha256:
        return "unchanged"
    with served_files.unchanged(origin.candidate or origin.logged_model):
        file = packages.put_file(context.actor, package_id, path, blob)
    if origin.candidate:
        media.index_file(origin.candidate, file)
    return "updated" if here else "new"


def _remember(origin: Origin, path: str, sha256: str, stamp: str) -> None:
    OriginFile.objects.bulk_create(
        [OriginFile(origin=origin, path=path, sha256=sha256, stamp=stamp)],
        update_conflicts=True,
        unique_fields=["origin", "path"],
        update_fields=["sha256", "stamp"],
    )
