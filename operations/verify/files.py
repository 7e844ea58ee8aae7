"""Reads every stored file, and compares it with its checksum."""

from collections.abc import Callable, Iterator

from django.db.models import Count, Sum

from operations.blobs import BlobChecker, BlobInfo, files_lock, used_blobs
from packages_app.models import Blob, PackageFile
from packages_app.storage import blob_storage
from tracking.models import FrozenFile


def check_files(report: Callable[[str], None]) -> tuple[int, int]:
    """Report each damaged file, and return the number of blobs and of their bytes."""

    def report_damage(blob: BlobInfo, fault: str) -> None:
        for line in describe_damage(blob, fault):
            report(line)

    with files_lock(shared=True):
        totals = Blob.objects.used().aggregate(count=Count("pk"), size=Sum("size", default=0))
        BlobChecker("Files", blob_storage()).run(used_blobs(), totals["size"], report_damage)
    return totals["count"], totals["size"]


def describe_damage(blob: BlobInfo, fault: str) -> Iterator[str]:
    """Yield a line for each file that has these bytes."""
    columns = ("package__project__path", "package__name", "package__version", "package__candidate__eid", "path")
    files = PackageFile.objects.filter(blob__key=blob.key).order_by("pk").values_list(*columns)
    for project, name, version, run_id, path in files:
        yield f"{project}: {path} in {f'run {run_id}' if run_id else f'package {name} {version}'}: {fault}"
    frozen = FrozenFile.objects.filter(blob__key=blob.key).values_list(
        "panel__report__project__path", "panel__report__title"
    )
    for project, title in frozen:
        yield f"{project}: a file of the frozen report {title}: {fault}"
    if not files and not frozen:
        yield fault
