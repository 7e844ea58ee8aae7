"""Files. They follow the rule of `merge`, by their checksums, and no file is ever deleted."""

import hashlib
from collections.abc import Callable, Iterable

from database.transactions import write_transaction
from imports.models import Origin, OriginFile
from imports.records import File, Place
from imports.report import Unreadable
from imports.writer.job import Job
from packages_app.models import Blob
from packages_app.selectors import Tree
from packages_app.services import blobs, packages
from protocol.paths import clean_path

ClaimPackage = Callable[[], int]
"""Inside a transaction, it locks the files' owner and gives the id of its package, which it makes if need be."""


def write_own_files(
    job: Job, what: str, origin: Origin, place: Place, claim: ClaimPackage, *, is_new: bool, must_have_files: bool
) -> None:
    """Those of a run or a logged model."""
    failures = job.report.failures
    with job.report.guard(f"the files of {what}"):
        found = write_files(job, what, origin, job.source.files(place), claim, is_new=is_new)
        if must_have_files and not found and job.report.failures == failures and not origin.files.exists():
            raise Unreadable(f"it has logged some, but none is found for {place.uri}. Name their root in --artifacts.")
    if job.report.failures > failures:
        job.incomplete.add(origin.key)


def write_files(
    job: Job,
    what: str,
    origin: Origin,
    files: Iterable[File],
    claim: ClaimPackage,
    *,
    is_new: bool = False,
    twins: Tree | None = None,
) -> int:
    """Gives the number of files in the source. One that equals its namesake in `twins` shares that one's blob."""
    count = 0
    for file in files:
        count += 1
        with job.report.guard(f"the file '{file.path}' of {what}"):
            job.report.count("files", _write_file(job, origin, file, claim, is_new, twins or Tree()))
    return count


def _write_file(job: Job, origin: Origin, file: File, claim: ClaimPackage, is_new: bool, twins: Tree) -> str:
    path = clean_path(file.path)
    known = None if is_new else origin.files.filter(path=path).first()
    twin = twins.find(path)
    if known or twin:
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
            if twin and digest.hexdigest() == twin.blob.sha256:
                return _put(job, origin, claim(), path, twin.blob, content.stamp, known)
    with file.open() as content, blobs.receive(content.chunks) as blob:
        return _put(job, origin, claim(), path, blob, content.stamp, known)


def _put(job: Job, origin: Origin, package_id: int, path: str, blob: Blob, stamp: str, known: OriginFile | None) -> str:
    here = Tree(package_id).files().filter(path=path).values_list("blob__sha256", flat=True).first()
    if here not in (blob.sha256, known.sha256 if known else None):
        raise Unreadable(f"it was {'written' if here else 'deleted'} in this project too, and that stands.")
    _remember(origin, path, blob.sha256, stamp)
    if here == blob.sha256:
        return "unchanged"
    packages.put_file(job.actor, package_id, path, blob)
    return "updated" if here else "new"


def _remember(origin: Origin, path: str, sha256: str, stamp: str) -> None:
    OriginFile.objects.bulk_create(
        [OriginFile(origin=origin, path=path, sha256=sha256, stamp=stamp)],
        update_conflicts=True,
        unique_fields=["origin", "path"],
        update_fields=["sha256", "stamp"],
    )
