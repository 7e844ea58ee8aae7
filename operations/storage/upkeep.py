"""What the server does to its storage by itself. Each chore is a generator that yields after each short step."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from threading import Event

from django.db.models import Q

from database import vacuum
from database.locks import LockTaken
from database.tables import in_batches
from database.transactions import locked, write_transaction
from operations.blobs import free_files_lock
from operations.models import RetentionRule
from operations.storage import freeing, retention
from packages_app.models import Blob, DiscardedObject
from packages_app.services import duplicates, ownership, usage
from packages_app.storage import StorageOutage
from protocol.errors import Conflict

# A backup that starts meanwhile waits for one step.
FILES_PER_STEP = 100
PUT_BACK = (
    "The file storage was used with a later state of this database, so no file is freed and no retention rule is "
    "applied. If this older database is the one to keep, run `shortlist claim_storage`."
)

logger = logging.getLogger("shortlist.storage")


def tend(stopping: Event) -> None:
    """Do each chore. One that fails holds up no other, and its error is raised at the end."""
    failures = []
    for chore in _chores():
        try:
            for _ in chore:
                if stopping.is_set():
                    return
        except LockTaken:
            logger.info("No file is freed while a backup, verify, gc or restore runs.")
        except Conflict as refusal:
            logger.warning("%s", refusal)
        except Exception as error:
            failures.append(error)
    if failures:
        raise failures[0]


def record_progress() -> None:
    """Tell the storage how far the database has come, unless another process is at the files."""
    if ownership.has_new_progress():
        with suppress(LockTaken), free_files_lock():
            ownership.record_progress()


def _chores() -> Iterator[Iterator[object]]:
    has_blobs = Blob.objects.exists() or DiscardedObject.objects.exists()
    if has_blobs:
        with suppress(StorageOutage):
            record_progress()
    yield from map(_apply, RetentionRule.objects.filter(is_paused=False).order_by("pk"))
    if has_blobs:
        yield _free_unused()
    yield iter(vacuum.shrink_step, False)
    if has_blobs:
        # Merging comes late, since after an upgrade it may read for hours.
        yield from (duplicates.merge_duplicates(), _recount())


def _apply(rule: RetentionRule) -> Iterator[object]:
    _check_not_put_back()
    yield from retention.apply(rule)


def _free_unused() -> Iterator[object]:
    has_broken_uploads = freeing.abandoned().exists()
    others = (freeing.past_grace(), freeing.abandoned_drafts(), DiscardedObject.objects.all())
    if not (has_broken_uploads or any(rows.exists() for rows in others)):
        return
    ownership.check_storage_matches_database()
    ownership.owned_storage()
    _check_not_put_back()
    with free_files_lock():
        freeing.drop_abandoned_drafts()
        if has_broken_uploads:
            freeing.abort_unowned_writes()
    for blobs in (freeing.past_grace(), freeing.abandoned()):
        for batch in in_batches(blobs, FILES_PER_STEP):
            with free_files_lock():
                freeing.discard(blobs, batch)
            yield None
    for notes in in_batches(DiscardedObject.objects.all(), FILES_PER_STEP):
        with free_files_lock():
            freeing.remove_objects(notes)
        yield None


def _recount() -> Iterator[object]:
    """Settle each project's count. A blob that came back into use just as it was let go of is found here too."""
    settled = Blob.objects.filter(is_pending=False, is_released=False).exclude(project=None)
    miscounted = settled.filter(is_counted=False).used() | settled.filter(is_counted=True).unused()
    for batch in in_batches(miscounted.only("pk")):
        with write_transaction():
            held = locked(Blob.objects.filter(pk__in=[blob.pk for blob in batch])).order_by("pk")
            Blob.objects.filter(pk__in=held.values("pk")).update(is_released=True)
    released = Blob.objects.filter(~Q(project=None), is_released=True)
    for project_id in list(released.values_list("project", flat=True).distinct()):
        yield usage.settle(project_id)


def _check_not_put_back() -> None:
    if ownership.is_behind_storage():
        raise Conflict(PUT_BACK)
