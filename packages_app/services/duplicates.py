"""Merges the blobs of a project that have equal bytes: those of release 0.1.0, and those that an upload had to keep.

Nothing records how far it has come. Each step is one transaction, and the next run finds what is left.
"""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef
from django.utils import timezone

from database.connections import release_connection
from database.tables import in_batches
from database.transactions import locked, write_transaction
from packages_app.models import Blob
from packages_app.services import usage
from packages_app.services.ownership import writable_storage
from packages_app.storage.checksums import is_intact

ROWS_PER_STEP = 500


def merge_duplicates() -> Iterator[int]:
    """Point all that use equal bytes at one intact blob. Yield the number of rows that each step has changed."""
    twins = Blob.objects.used().filter(project=OuterRef("project"), size=OuterRef("size"), sha256=OuterRef("sha256"))
    firsts = Blob.objects.filter(Exists(twins.filter(pk__gt=OuterRef("pk")))).used()
    for batch in in_batches(firsts.exclude(Exists(twins.filter(pk__lt=OuterRef("pk"))))):
        for first in batch:
            kept = _oldest_intact(first)
            while kept and (count := _move_to(kept)):
                yield count


def _oldest_intact(first: Blob) -> Blob | None:
    """Read the equal blobs until one is right. If none is, all stay as they are, for `verify` to name."""
    for batch in in_batches(Blob.objects.equal_to(first), size=10):
        storage = writable_storage()
        release_connection()
        for blob in batch:
            if is_intact(storage, blob.key, blob.size, blob.sha256):
                return blob
    return None


@write_transaction()
def _move_to(kept: Blob) -> int:
    """Point some rows at the kept blob, and return how many. The blobs that they leave get their day of grace."""
    assert kept.project_id is not None
    usage.lock_usage(kept.project_id)
    equal = Blob.objects.equal_to(kept)
    if not equal.filter(pk=kept.pk).exists():
        return 0
    pks = [kept.pk, *equal.exclude(pk=kept.pk).values_list("pk", flat=True)[:ROWS_PER_STEP]]
    # Blobs before files, and in the order of `start_grace_period`.
    md5_of = dict(locked(Blob.objects.filter(pk__in=pks)).order_by("pk").values_list("pk", "md5"))
    count = 0
    for key in Blob.holders():
        holders = key.model._base_manager.filter(**{f"{key.name}__in": pks[1:]})
        chosen = list(holders.values_list("pk", flat=True)[:ROWS_PER_STEP])
        count += holders.filter(pk__in=chosen).update(**{key.name: kept})
    if count:
        # The kept one too: a file that is being deleted at this moment has marked only the blob that it had.
        Blob.objects.filter(pk__in=pks).update(last_used_at=timezone.now(), is_released=True)
        Blob.objects.filter(pk=kept.pk, md5=None).update(md5=next(filter(None, md5_of.values()), None))
    return count
