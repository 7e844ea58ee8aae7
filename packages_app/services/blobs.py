"""Streams bytes into a new blob, or finds that the project has them; and notes when files let go of one."""

import hashlib
import secrets
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import Error as DatabaseError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from database.connections import release_connection
from database.statements import batches
from database.transactions import locked, write_transaction
from packages_app.models import Blob, ProjectUsage
from packages_app.services import quotas, usage
from packages_app.services.ownership import writable_storage
from packages_app.storage import BlobStorage, StorageOutage
from packages_app.storage.checksums import is_intact
from projects.models import Project
from protocol.errors import InvalidParameter, Unavailable

# A running transfer marks its blob this often, so that `gc` can tell it from an abandoned one.
HEARTBEAT_SECONDS = 300
# The client waits for its answer while an equal blob is read, and proxies give up after a minute.
CHECK_SECONDS = 20

merge_is_due = threading.Event()


@contextmanager
def receive(project: Project, chunks: Iterable[bytes], *, sha256: str = "", with_md5: bool = False) -> Iterator[Blob]:
    """Store the bytes durably, then open the transaction in which the caller points a file at them.

    If the project has these bytes already, and they are read and found right, the caller gets that blob and the new
    one is removed. Until the transaction it holds no lock and no pooled connection. If anything fails, the new blob is
    removed; what cannot be removed stays pending, for `gc`.
    """
    storage, name = writable_storage(), secrets.token_hex(16)
    chunks = quotas.cut_off_when_hopeless(project, chunks)
    with write_transaction():
        fresh = Blob.objects.create(project=project, key=f"{name[:2]}/{name}")
    release_connection()
    may_be_in_use = False
    try:
        storage.write(fresh.key, _hash_chunks(_with_md5(chunks, fresh) if with_md5 else chunks, fresh))
        if sha256 and sha256.strip().lower() != fresh.sha256:
            raise InvalidParameter(f"The upload's SHA-256 is {fresh.sha256}, not the one that was sent with it.")
        with _locked_with_twin(storage, project, fresh) as (row, twin, is_right):
            if twin and is_right:
                lacks_md5 = fresh.md5 and not twin.md5
                twin.head, twin.md5 = fresh.head, twin.md5 or fresh.md5
                yield twin
                # Only now, since a blob is locked after the owner of its file.
                if lacks_md5:
                    Blob.objects.filter(pk=twin.pk).update(md5=twin.md5)
                return
            _finish(project, fresh)
            yield fresh
            if twin:
                # The job reads the other at leisure. If that is damaged, its files get these bytes.
                transaction.on_commit(merge_is_due.set)
            else:
                quotas.check_room(project, row, fresh.size)
            # A commit that reports an error may still have happened.
            may_be_in_use = True
    finally:
        if not may_be_in_use:
            with suppress(DatabaseError, Unavailable):
                release_connection()
                storage.remove(fresh.key)
                with write_transaction():
                    _pending(fresh).delete()


def start_grace_period(holders: QuerySet[Any]) -> None:
    """Mark the blobs of these files as used until now. Call it before the files are deleted or repointed."""
    # Packages share blobs, so the locks are taken in one order.
    held = locked(Blob.objects.filter(pk__in=holders.values("blob")).order_by("pk"))
    Blob.objects.filter(pk__in=held.values("pk")).update(last_used_at=timezone.now(), is_released=True)


class ReadLease:
    """Keeps the blobs that a download reads from being freed, if their files go and it outlasts the day of grace."""

    def __init__(self, blobs: Collection[Blob]) -> None:
        self._blobs, self._renewed = blobs, time.monotonic()

    def renew(self) -> None:
        """Start the grace period again, if that is due. Call it for each chunk."""
        if time.monotonic() - self._renewed < HEARTBEAT_SECONDS:
            return
        self._renewed = time.monotonic()
        # A download outlasts a restart of the database.
        with suppress(DatabaseError):
            for pks in batches([blob.pk for blob in self._blobs]):
                if (unused := Blob.objects.unused().filter(pk__in=pks)).exists():
                    with write_transaction():
                        unused.update(last_used_at=timezone.now())
        release_connection()


@contextmanager
def _locked_with_twin(
    storage: BlobStorage, project: Project, fresh: Blob
) -> Iterator[tuple[ProjectUsage, Blob | None, bool]]:
    """Open a transaction under the project's lock. Give its usage, any equal blob, and whether that was found right.

    The lock keeps that blob from being discarded, and equal uploads from each keeping their own. It is given up while
    bytes are read.
    """
    verdicts: dict[int, bool] = {}
    while True:
        with write_transaction():
            row = usage.lock_usage(project.pk)
            twin = Blob.objects.equal_to(fresh).first()
            if twin is None or twin.pk in verdicts:
                yield row, twin, twin is not None and verdicts[twin.pk]
                return
        release_connection()
        verdicts[twin.pk] = False
        with suppress(StorageOutage):
            verdicts[twin.pk] = is_intact(storage, twin.key, twin.size, twin.sha256, seconds=CHECK_SECONDS)


def _finish(project: Project, blob: Blob) -> None:
    blob.is_pending, blob.is_counted = False, True
    if not _pending(blob).update(size=blob.size, sha256=blob.sha256, md5=blob.md5, is_pending=False, is_counted=True):
        raise Unavailable("The upload took so long that gc removed it. Try again.")
    usage.add_bytes(project.pk, blob.size)


def _pending(blob: Blob) -> QuerySet[Blob]:
    return Blob.objects.filter(pk=blob.pk, is_pending=True)


def _hash_chunks(chunks: Iterable[bytes], blob: Blob) -> Iterator[bytes]:
    """Pass the chunks on, filling in the blob's size and SHA-256, and marking it as in use now and then."""
    digest = hashlib.sha256()
    last_heartbeat = time.monotonic()
    for chunk in chunks:
        if time.monotonic() - last_heartbeat >= HEARTBEAT_SECONDS:
            last_heartbeat = time.monotonic()
            # An upload outlasts a restart of the database.
            with suppress(DatabaseError), write_transaction():
                _pending(blob).update(last_used_at=timezone.now())
            release_connection()
        digest.update(chunk)
        if blob.size < Blob.HEAD_BYTES:
            blob.head += chunk[: Blob.HEAD_BYTES - blob.size]
        blob.size += len(chunk)
        yield chunk
    blob.sha256 = digest.hexdigest()


def _with_md5(chunks: Iterable[bytes], blob: Blob) -> Iterator[bytes]:
    digest = hashlib.md5(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    blob.md5 = digest.hexdigest()
