"""Gives each storage one owner, so that a copy of an instance cannot change the files of the original.

The owner's mark is an object in the storage. It holds the identity from the owner's database, and where that database
is: a copy by `cp` or `pg_dump` has the same identity, but lies elsewhere.
"""

import time
import uuid
from contextlib import closing, suppress
from enum import Enum
from pathlib import Path
from weakref import WeakKeyDictionary

from django.conf import settings
from django.db import connection

from database.statements import fetch
from database.transactions import write_transaction
from packages_app.models import Blob, StorageIdentity
from packages_app.storage import BlobStorage, DamagedBlob, blob_storage
from protocol.errors import Conflict

MARK_KEY = "shortlist-owner"
PROGRESS_KEY = "shortlist-progress"
# So long, a process goes on writing to a storage that another instance has claimed.
RECHECK_SECONDS = 2
SAMPLE_SIZE = 20

_writable_until: WeakKeyDictionary[BlobStorage, float] = WeakKeyDictionary()


class Ownership(Enum):
    """The values say what is wrong with the storage."""

    OWNED = ""
    UNCLAIMED = "comes from release 0.1.0, and a copy of this instance may use it too"
    UNMARKED = "is not marked as this instance's, and holds files"
    NOT_THE_SERVERS = "has none of this instance's newest files"
    FOREIGN = "belongs to another instance"
    OF_THE_ORIGINAL = "belongs to the database that this one was copied or moved from"

    @property
    def may_write(self) -> bool:
        return self in (Ownership.OWNED, Ownership.UNCLAIMED)

    def explain(self) -> str:
        return (
            f"The file storage {self.value}, so nothing is {'deleted' if self.may_write else 'written or deleted'} "
            "there. If no other instance uses it, run `shortlist claim_storage`. If one does, give this instance a "
            "storage of its own (SHORTLIST_STORAGE_URL)."
        )


def settle_ownership() -> Ownership:
    """Return how the storage stands to this instance, after marking one that can be nobody else's."""
    row = StorageIdentity.objects.first()
    if (mark := _read_mark(MARK_KEY)) is not None:
        if row and mark == _mark_of(row):
            return Ownership.OWNED
        return Ownership.OF_THE_ORIGINAL if row and mark.startswith(str(row)) else Ownership.FOREIGN
    if not _has_newest_files():
        return Ownership.NOT_THE_SERVERS
    if blob_storage().has_blobs():
        # Only an instance from 0.1.0 has files and no identity.
        if row or not Blob.objects.exists():
            return Ownership.UNMARKED
        if not _is_in_data_folder(str(blob_storage())):
            return Ownership.UNCLAIMED
    blob_storage().write(MARK_KEY, [_mark_of(own_identity()).encode()])
    return Ownership.OWNED


def writable_storage() -> BlobStorage:
    """Return the storage, if this instance may add files to it."""
    storage = blob_storage()
    if time.monotonic() >= _writable_until.get(storage, 0):
        if not (ownership := settle_ownership()).may_write:
            raise Conflict(ownership.explain())
        _writable_until[storage] = time.monotonic() + RECHECK_SECONDS
    return storage


def owned_storage() -> BlobStorage:
    """Return the storage, if this instance may delete files in it."""
    if (ownership := settle_ownership()) is not Ownership.OWNED:
        raise Conflict(ownership.explain())
    return blob_storage()


def claim_storage(*, even_without_files: bool = False) -> Ownership:
    """Make this instance the owner, and return how the storage stood before. The former owner can then only read."""
    blob_storage().check()
    if not even_without_files:
        check_storage_matches_database()
    if (before := settle_ownership()) is not Ownership.OWNED:
        # A new identity, since a copy of this database on another machine may lie at the very same path.
        with write_transaction():
            row, _ = StorageIdentity.objects.update_or_create(pk=1, defaults={"identity": uuid.uuid4()})
            blob_storage().write(MARK_KEY, [_mark_of(row).encode()])
    if is_behind_storage():
        _write_progress()
    return before


def has_new_progress() -> bool:
    """Return whether a file has been stored since `record_progress`."""
    return StorageIdentity.objects.filter(progress__lt=_newest_blob()).exists()


def record_progress() -> None:
    """Note the newest blob in the database and then in the storage, by which an older copy of the database is known.

    The caller holds the exclusive lock on the files.
    """
    if settle_ownership() is Ownership.OWNED and not is_behind_storage():
        newest = _newest_blob()
        with write_transaction():
            StorageIdentity.objects.filter(progress__lt=newest).update(progress=newest)
        _write_progress()


def is_behind_storage() -> bool:
    """Return whether this instance's storage was used with a later state of its database, which was then put back."""
    noted = (_read_mark(PROGRESS_KEY) or "").strip()
    is_ahead = noted.isdecimal() and StorageIdentity.objects.filter(progress__lt=int(noted)).exists()
    return is_ahead and settle_ownership() is Ownership.OWNED


@write_transaction()
def own_identity() -> StorageIdentity:
    """Return this instance's identity, making one if it has none."""
    return StorageIdentity.objects.get_or_create(pk=1)[0]


def check_storage_matches_database() -> None:
    """Refuse a storage that has none of the newest files: an old copy, or a shell without the server's variables."""
    if not _has_newest_files():
        raise Conflict(
            f"None of this instance's newest files is in {blob_storage()}. "
            "Are SHORTLIST_STORAGE_URL and SHORTLIST_DATA_DIR those of the server?"
        )


def _newest_blob() -> int:
    return Blob.objects.filter(is_pending=False).order_by("-pk").values_list("pk", flat=True).first() or 0


def _write_progress() -> None:
    blob_storage().write(PROGRESS_KEY, [f"{StorageIdentity.objects.get().progress}\n".encode()])


def _has_newest_files() -> bool:
    newest = list(Blob.objects.used().order_by("-pk")[:SAMPLE_SIZE])
    for blob in newest:
        with suppress(DamagedBlob):
            blob_storage().read(blob.key, 0, min(blob.size, 1)).close()
            return True
    return not newest


def _read_mark(key: str) -> str | None:
    try:
        with closing(blob_storage().read(key, 0, 0)) as mark:
            return mark.read(4096).decode(errors="replace")
    except DamagedBlob:
        return None


def _mark_of(row: StorageIdentity) -> str:
    if connection.vendor == "postgresql":
        # A replica and pg_upgrade keep both numbers. A dump that is loaded gets others.
        [(database, table)] = fetch(
            "SELECT oid, 'django_migrations'::regclass::oid FROM pg_database WHERE datname = current_database()"
        )
        return f"{row} PostgreSQL {database} {table}\n"
    path = Path(connection.settings_dict["NAME"])
    # A data folder that holds both may move as a whole.
    is_together = _is_in_data_folder(str(path)) and _is_in_data_folder(str(blob_storage()))
    return f"{row} SQLite {path.relative_to(settings.DATA_DIR) if is_together else path}\n"


def _is_in_data_folder(location: str) -> bool:
    return Path(location).is_relative_to(settings.DATA_DIR)
