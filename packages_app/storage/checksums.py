"""Reads a stored object whole, and compares it with its checksum."""

import hashlib
import math
import time
from collections.abc import Generator
from contextlib import closing

from packages_app.storage import BlobStorage, DamagedBlob, as_storage_outage

CHUNK_BYTES = 1024**2


def checked_chunks(storage: BlobStorage, key: str, size: int, sha256: str) -> Generator[bytes, None, None]:
    """Yield the object's bytes. Raise DamagedBlob, at the latest after the last, unless they are the right ones."""
    digest, left = hashlib.sha256(), size
    with closing(storage.read(key, 0, size)) as reader:
        while left:
            # The errors of a stream that breaks off come from several libraries.
            with as_storage_outage(Exception):
                chunk = reader.read(min(CHUNK_BYTES, left))
            if not chunk:
                raise DamagedBlob(key)
            digest.update(chunk)
            left -= len(chunk)
            yield chunk
    if digest.hexdigest() != sha256:
        raise DamagedBlob(key, "do not match their checksum")


def is_intact(storage: BlobStorage, key: str, size: int, sha256: str, *, seconds: float = math.inf) -> bool:
    """Return whether the object was read within so many seconds, and found to be right."""
    deadline = time.monotonic() + seconds
    try:
        with closing(checked_chunks(storage, key, size, sha256)) as chunks:
            return all(time.monotonic() < deadline for _ in chunks)
    except DamagedBlob:
        return False
