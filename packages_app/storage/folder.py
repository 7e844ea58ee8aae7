"""Blobs in a local folder."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from django.core.files.storage import FileSystemStorage

from database.disk import sync_file, sync_folder
from packages_app.storage import DamagedBlob, Reader, as_storage_outage


class FolderStorage(FileSystemStorage):
    def __str__(self) -> str:
        return str(self.location)

    @as_storage_outage(OSError)
    def write(self, key: str, chunks: Iterable[bytes]) -> None:
        path = Path(self.path(key))
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for chunk in chunks:
                file.write(chunk)
            sync_file(file)
        # A new file survives a power loss only if each new name on the way to it does.
        sync_folder(path.parent)
        sync_folder(path.parent.parent)

    @as_storage_outage(OSError)
    def read(self, key: str, start: int, length: int) -> Reader:
        path = Path(self.path(key))
        if not path.is_file() or path.stat().st_size < start + length:
            raise DamagedBlob(key)
        file = path.open("rb", buffering=0)
        file.seek(start)
        return file

    @as_storage_outage(OSError)
    def remove(self, key: str) -> None:
        self.delete(key)

    @as_storage_outage(OSError)
    def check(self) -> None:
        root = Path(self.location)
        if not root.is_dir():
            root.mkdir(parents=True, exist_ok=True)
            sync_folder(root.parent)
        if not os.access(root, os.R_OK | os.W_OK | os.X_OK):
            raise PermissionError(f"{root} is not writable")

    @as_storage_outage(OSError)
    def has_blobs(self) -> bool:
        return any(Path(self.location).glob("[0-9a-f][0-9a-f]/*"))

    def disconnect(self) -> None:
        """Do nothing: a folder has no connections."""

    def unfinished_writes(self) -> Iterator[tuple[str, str]]:
        """Yield nothing: a write goes straight to its key."""
        return iter(())

    def abort_write(self, key: str, handle: str) -> None:
        self.remove(key)
