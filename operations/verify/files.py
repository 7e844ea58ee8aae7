"""Reads every stored file, and compares it with its checksum."""

from collections.abc import Callable, Iterator

from django.db.models import Count, Sum

from operations.blobs import Content, Sweep, files_lock, used_contents
from packages_app.models import Blob, PackageFile
from packages_app.storage import blob_storage


def check_files(report: Callable[[str], None]) -> tuple[int, int]:
    """Gives the number of blobs, and of their bytes."""

    def report_damage(content: Content, fault: str) -> None:
        for line in describe_damage(content, fault):
            report(line)

    with files_lock(shared=True):
        totals = Blob.objects.used().aggregate(count=Count("pk"), size=Sum("size", default=0))
        Sweep("Files", blob_storage()).run(used_contents(), totals["size"], report_damage)
    return totals["count"], totals["size"]


def describe_damage(content: Content, fault: str) -> Iterator[str]:
    """A line for each file that has these bytes."""
    columns = ("package__project__path", "package__name", "package__version", "package__candidate__eid", "path")
    files = PackageFile.objects.filter(blob__key=content.key).order_by("pk").values_list(*columns)
    for project, name, version, run_id, path in files:
        yield f"{project}: {path} in {f'run {run_id}' if run_id else f'package {name} {version}'}: {fault}"
    if not files:
        yield fault
