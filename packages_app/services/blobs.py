"""Streams bytes into a new blob, hashing them on the way; and notes when files let go of one."""

import hashlib
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from django.db import Error as DatabaseError
from django.db.models import QuerySet
from django.utils import timezone

from database.connections import release_connection
from database.transactions import locked, write_transaction
from packages_app.models import Blob, PackageFile
from packages_app.services.ownership import writable_storage
from protocol.errors import InvalidParameter, Unavailable

# A running upload marks its blob this often, so that `gc` can tell it from an abandoned one.
HEARTBEAT_SECONDS = 300


@contextmanager
def receive(chunks: Iterable[bytes], *, sha256: str = "", with_md5: bool = False) -> Iterator[Blob]:
    """Store the bytes durably, then open the transaction in which the caller points a file at them.

    Until then it holds no transaction and no pooled connection. If anything fails, the blob is removed; what
    cannot be removed stays pending, for `gc`.
    """
    storage, name = writable_storage(), secrets.token_hex(16)
    with write_transaction():
        blob = Blob.objects.create(key=f"{name[:2]}/{name}")
    release_connection()
    may_be_committed = False
    try:
        storage.write(blob.key, _hash_chunks(_with_md5(chunks, blob) if with_md5 else chunks, blob))
        if sha256 and sha256.strip().lower() != blob.sha256:
            raise InvalidParameter(f"The upload's SHA-256 is {blob.sha256}, not the one that was sent with it.")
        with write_transaction():
            if not _pending(blob).update(size=blob.size, sha256=blob.sha256, md5=blob.md5, is_pending=False):
                raise Unavailable("The upload took so long that gc removed it. Try again.")
            blob.is_pending = False
            yield blob
            may_be_committed = True
    except BaseException:
        # A commit that reports an error may still have happened, and then the bytes are in use.
        if not may_be_committed:
            with suppress(DatabaseError, Unavailable):
                storage.remove(blob.key)
                with write_transaction():
                    _pending(blob).delete()
        raise


def start_grace_period(files: QuerySet[PackageFile]) -> None:
    """Mark the files' blobs as used until now, for `gc`. Call it before the files are deleted or repointed."""
    # Packages share blobs, so the locks are taken in one order.
    held = locked(Blob.objects.filter(pk__in=files.values("blob")).order_by("pk"))
    Blob.objects.filter(pk__in=held.values("pk")).update(last_used_at=timezone.now())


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
