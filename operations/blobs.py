"""What the commands share about the stored files: a lock, whether they are there, and a checked pass over them."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from itertools import islice
from typing import NamedTuple

from database.locks import process_lock, refuse_to_wait
from database.tables import in_batches
from operations import progress
from packages_app.models import Blob
from packages_app.storage import BlobStorage, DamagedBlob
from packages_app.storage.checksums import checked_chunks

# They hide S3's latency and a disk's syncs. Each may hold one 8 MB part of an upload.
THREADS = 4


class BlobInfo(NamedTuple):
    """A blob without its row."""

    key: str
    size: int
    sha256: str


def files_lock(*, shared: bool) -> AbstractContextManager[None]:
    """Lock the storage: shared to read all files, exclusive to remove or replace them. Uploads need no lock."""
    others = "gc or restore" if shared else "backup, verify, gc or restore"
    return process_lock("files", shared=shared, on_wait=lambda: progress.say(f"Waiting for a running {others} to end."))


def free_files_lock() -> AbstractContextManager[None]:
    """Lock the storage to remove files, or raise LockTaken: the job waits for no backup."""
    return process_lock("files", on_wait=refuse_to_wait)


def used_blobs() -> Iterator[BlobInfo]:
    for batch in in_batches(Blob.objects.used().only(*BlobInfo._fields)):
        yield from (BlobInfo(blob.key, blob.size, blob.sha256) for blob in batch)


class BlobChecker:
    """Reads or copies many blobs, a few at a time, and checks each against its size and checksum."""

    def __init__(self, label: str, source: BlobStorage, target: BlobStorage | None = None) -> None:
        self._label, self._source, self._target = label, source, target
        self._stopped = threading.Event()
        self._bar_lock = threading.Lock()

    def run(self, blobs: Iterable[BlobInfo], total_bytes: int, on_damage: Callable[[BlobInfo, str], None]) -> None:
        """Check each blob, and copy it if there is a target. `on_damage` gets each bad one, with its fault."""
        rest = iter(blobs)
        with progress.bar(self._label, total_bytes, "B") as self._bar, ThreadPoolExecutor(THREADS) as threads:
            try:
                while batch := list(islice(rest, 200)):
                    for blob, fault in zip(batch, threads.map(self._handle, batch), strict=True):
                        if fault:
                            on_damage(blob, fault)
            finally:
                self._stopped.set()

    def _handle(self, blob: BlobInfo) -> str | None:
        if self._target is None:
            return self._fault(self._source, blob, self._count)
        # What a stopped run left is kept only if it is right.
        if not self._fault(self._target, blob):
            self._count(blob.size)
            return None
        try:
            self._target.write(blob.key, self._chunks(self._source, blob, self._count))
        except DamagedBlob as damage:
            self._target.remove(blob.key)
            return str(damage)
        return None

    def _fault(self, storage: BlobStorage, blob: BlobInfo, count: Callable[[int], object] = int) -> str | None:
        try:
            for _ in self._chunks(storage, blob, count):
                pass
        except DamagedBlob as damage:
            return str(damage)
        return None

    def _chunks(self, storage: BlobStorage, blob: BlobInfo, count: Callable[[int], object]) -> Iterator[bytes]:
        with closing(checked_chunks(storage, *blob)) as chunks:
            for chunk in chunks:
                if self._stopped.is_set():
                    raise KeyboardInterrupt
                count(len(chunk))
                yield chunk

    def _count(self, size: int) -> None:
        with self._bar_lock:
            self._bar.update(size)
