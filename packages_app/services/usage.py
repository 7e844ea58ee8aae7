"""Keeps count of the bytes that each project's files take, so that no upload has to add them up.

A project's row is also the lock on which blobs it has. Whoever adds, shares, merges or discards one takes it, before
any other lock. Deleting a file does not: it marks the blob as released, and `settle` takes it off the count later.
"""

from django.db.models import F, QuerySet

from database.transactions import locked, write_transaction
from packages_app.models import Blob, ProjectUsage

BATCH = 500


def lock_usage(project_id: int) -> ProjectUsage:
    """Lock the project's row until the transaction ends, and return it."""
    return locked(ProjectUsage.objects.all()).get_or_create(project_id=project_id)[0]


def add_bytes(project_id: int, size: int) -> None:
    """Change the project's count. The caller holds its lock, and changes `is_counted` of the blobs to match."""
    if size:
        ProjectUsage.objects.filter(pk=project_id).update(stored_bytes=F("stored_bytes") + size)


def settle(project_id: int) -> int:
    """Bring the count up to date with the blobs that files have let go of, and return it."""
    while _released(project_id).exists() and _settle_batch(project_id):
        pass
    return ProjectUsage.objects.filter(pk=project_id).values_list("stored_bytes", flat=True).first() or 0


@write_transaction()
def _settle_batch(project_id: int) -> int:
    lock_usage(project_id)
    # One that is locked is being let go of again, and keeps its mark for the next time.
    held = list(_released(project_id).select_for_update(skip_locked=True, no_key=True)[:BATCH])
    rows = Blob.objects.filter(pk__in=[blob.pk for blob in held])
    used = set(rows.used().values_list("pk", flat=True))
    rows.filter(pk__in=used).update(is_released=False, is_counted=True)
    rows.exclude(pk__in=used).update(is_released=False, is_counted=False)
    add_bytes(project_id, sum(blob.size * ((blob.pk in used) - blob.is_counted) for blob in held))
    return len(held)


def _released(project_id: int) -> QuerySet[Blob]:
    return Blob.objects.filter(project=project_id, is_released=True)
