"""Frees the bytes that nothing uses, for `gc` and for the job. The caller holds the exclusive lock on the files.

Only an object that this database names as unused is removed. One that it does not know is left alone.
"""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from database.connections import release_connection
from database.fields import now_ms
from database.transactions import locked, write_transaction
from operations.purge_plan import Plan
from operations.trash import KINDS
from packages_app.models import Blob, DiscardedObject, ProjectUsage
from packages_app.services import usage
from packages_app.services.ownership import owned_storage
from packages_app.storage import blob_storage
from projects.actors import Actor
from tracking.models import Artifact

# An unused blob is not shared again, so it only has to outlast the downloads that began before. A longer one renews it.
MAX_GRACE = timedelta(days=1)
# Many heartbeats (packages_app.services.blobs). No option shortens it, so a running upload is always safe.
ABANDONED_AFTER = timedelta(hours=1)
# Several jobs may add to one draft, one after another.
DRAFTS_KEPT = timedelta(days=7)


def unused() -> QuerySet[Blob]:
    return Blob.objects.unused().filter(is_pending=False)


def past_grace(older_than: timedelta = MAX_GRACE) -> QuerySet[Blob]:
    return unused().filter(last_used_at__lte=timezone.now() - min(older_than, MAX_GRACE))


def abandoned() -> QuerySet[Blob]:
    return Blob.objects.unused().filter(is_pending=True, last_used_at__lte=timezone.now() - ABANDONED_AFTER)


def abandoned_drafts() -> QuerySet[Artifact]:
    return Artifact.objects.filter(number=None, updated_ms__lt=now_ms() - DRAFTS_KEPT // timedelta(milliseconds=1))


def drop_abandoned_drafts() -> int:
    count, kind = 0, KINDS[Artifact]
    for draft in list(abandoned_drafts().select_related("project")):
        with write_transaction():
            kind.lock(draft)
            if found := abandoned_drafts().filter(pk=draft.pk).first():
                count += kind.purge(Actor.operator(draft.project), found, Plan({}))
    return count


@write_transaction()
def discard(blobs: QuerySet[Blob], batch: Sequence[Blob]) -> list[int]:
    """Replace those of the batch that are still among `blobs` by notes to remove their objects. Return their sizes."""
    # With these locks, no upload is between finding a blob and pointing its file at it.
    list(locked(ProjectUsage.objects.filter(pk__in={blob.project_id for blob in batch})).order_by("pk"))
    held = list(blobs.filter(pk__in=[blob.pk for blob in batch]).select_for_update(skip_locked=True))
    DiscardedObject.objects.bulk_create([DiscardedObject(blob.key) for blob in held], ignore_conflicts=True)
    Blob.objects.filter(pk__in=[blob.pk for blob in held]).delete()
    counted: Counter[int] = Counter()
    for blob in held:
        if blob.is_counted and blob.project_id:
            counted[blob.project_id] += blob.size
    for project_id, size in counted.items():
        usage.add_bytes(project_id, -size)
    return [blob.size for blob in held]


def remove_objects(batch: Sequence[DiscardedObject]) -> None:
    """Remove the objects from the storage, and then their notes. A run that is stopped leaves the notes."""
    storage = owned_storage()
    release_connection()
    for discarded in batch:
        storage.remove(discarded.key)
    with write_transaction():
        DiscardedObject.objects.filter(pk__in=[discarded.key for discarded in batch]).delete()


def unowned_writes() -> list[tuple[str, str]]:
    """List the unfinished writes under Shortlist's keys that no upload is working on. An upload has its row first."""
    running = Blob.objects.filter(is_pending=True).exclude(pk__in=abandoned())
    return [
        (key, handle)
        for key, handle in blob_storage().unfinished_writes()
        if re.fullmatch(Blob.KEY_PATTERN, key) and not running.filter(key=key).exists()
    ]


def abort_unowned_writes() -> int:
    writes = unowned_writes()
    for key, handle in writes:
        owned_storage().abort_write(key, handle)
    return len(writes)
