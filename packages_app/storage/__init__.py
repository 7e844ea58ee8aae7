"""What Shortlist needs from a storage beyond Django's interface: a durable streaming write, and a ranged read."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol, cast

from django.core.files.storage import storages

from protocol.errors import InternalError, Unavailable

logger = logging.getLogger("shortlist.storage")


class Reader(Protocol):
    def read(self, size: int, /) -> bytes: ...
    def close(self) -> None: ...


class BlobStorage(Protocol):
    """Where the blobs' bytes are kept. Each method raises StorageOutage if the storage is down or full."""

    def write(self, key: str, chunks: Iterable[bytes]) -> None:
        """Store the chunks, and return once they would survive a power loss."""

    def read(self, key: str, start: int, length: int) -> Reader:
        """Open a stream of at least `length` bytes from `start`. Raise DamagedBlob if there are fewer."""

    def remove(self, key: str) -> None:
        """Delete the object. A key that is not there is no error."""

    def check(self) -> None:
        """Raise unless the storage can be reached."""

    def has_blobs(self) -> bool:
        """Return whether it holds anything that looks like a blob, of whichever instance."""

    def disconnect(self) -> None:
        """Close idle connections. Call it before a fork, or two processes would talk over the same one."""

    def unfinished_writes(self) -> Iterator[tuple[str, str]]:
        """Yield the key and a handle of each write whose parts take up room without being an object yet."""

    def abort_write(self, key: str, handle: str) -> None:
        """Discard an unfinished write's parts. One that has ended meanwhile is no error."""


class StorageOutage(Unavailable):
    def __init__(self) -> None:
        super().__init__("The file storage is unavailable or full. Try again.")


class DamagedBlob(InternalError):
    def __init__(self, key: str, fault: str = "are missing from the storage, or cut short") -> None:
        super().__init__(f"The bytes of this file (blob {key}) {fault}.")


def blob_storage() -> BlobStorage:
    return cast(BlobStorage, storages["default"])


@contextmanager
def as_storage_outage(*errors: type[Exception]) -> Iterator[None]:
    """Turn a backend's own errors into the refusal that clients retry."""
    try:
        yield
    except errors as error:
        logger.error("The file storage failed: %s", error)
        raise StorageOutage from error
