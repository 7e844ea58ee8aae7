"""One run of gc: old trash and dataset versions, unused blobs, what broken uploads left, sessions and deliveries."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib.sessions.models import Session
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from database.fields import now_ms
from database.tables import in_batches, snapshot
from database.transactions import write_transaction
from notifications.models import Delivery
from operations import progress
from operations.blobs import files_lock
from operations.purge import run_plan
from operations.purge_plan import IN_TRASH, Plan
from operations.trash import KINDS
from packages_app.models import Blob, DiscardedObject, PackageFile
from packages_app.services.ownership import check_storage_matches_database, owned_storage
from packages_app.storage import blob_storage
from projects.actors import Actor
from traces.services.dataset_records import prunable_versions, prune_versions
from tracking.models import Artifact

# An unused blob has no way back into use, so it only has to outlast the downloads that began before.
MAX_GRACE = timedelta(days=1)
# Many heartbeats (packages_app.services.blobs). No option shortens it, so a running upload is always safe.
ABANDONED_AFTER = timedelta(hours=1)
# Several jobs may add to one draft, one after another.
DRAFTS_KEPT = timedelta(days=7)
DELIVERIES_KEPT = timedelta(days=30)


@dataclass
class Counts:
    purged: int = 0
    kept: int = 0
    blobs: int = 0
    bytes: int = 0
    waiting: int = 0
    uploads: int = 0
    multipart_uploads: int = 0
    sessions: int = 0
    deliveries: int = 0
    dataset_versions: int = 0


def collect_garbage(older_than: timedelta) -> Counts:
    """Remove all that is no longer needed, and count it."""
    counts = Counts()
    with files_lock(shared=False):
        blob_storage().check()
        check_storage_matches_database()
        owned_storage()
        plan = _old_trash(older_than)
        counts.kept = _report_kept(plan)
        with progress.bar("Trash", plan.count(), " things") as bar:
            for count in run_plan(plan, Actor.operator):
                counts.purged += count
                bar.update(count)
        counts.dataset_versions = _prune_datasets(_ms_ago(older_than))
        counts.uploads = _drop_abandoned_drafts()
        counts.blobs, counts.bytes = _discard(_past_grace(older_than))
        counts.uploads += _discard(_abandoned())[0]
        _remove_discarded_objects()
        for key, handle in _unowned_writes():
            owned_storage().abort_write(key, handle)
            counts.multipart_uploads += 1
        counts.sessions = _delete(_expired_sessions())
        counts.deliveries = _delete(_old_deliveries())
    counts.waiting = _unused().count()
    return counts


@snapshot()
def count_garbage(older_than: timedelta) -> Counts:
    """Count what `collect_garbage` would remove now. It writes nothing."""
    check_storage_matches_database()
    plan = _old_trash(older_than)
    counts = Counts(purged=plan.count(), kept=_report_kept(plan))
    counts.dataset_versions = prunable_versions(_ms_ago(older_than)).exclude(dataset__in=plan.datasets).count()
    counts.uploads = _abandoned().count() + _abandoned_drafts().count()
    counts.sessions, counts.deliveries = _expired_sessions().count(), _old_deliveries().count()
    files = PackageFile.objects.filter(blob=OuterRef("pk"))
    freed = Blob.objects.filter(Exists(files), ~Exists(files.exclude(plan.file_condition())))
    going = [_past_grace(older_than)] if older_than else [_unused(), freed]
    for blobs in going:
        totals = blobs.aggregate(count=Count("pk"), size=Sum("size", default=0))
        counts.blobs += totals["count"]
        counts.bytes += totals["size"]
    counts.waiting = _unused().count() + freed.count() - counts.blobs
    counts.multipart_uploads = len(_unowned_writes())
    return counts


def _old_trash(older_than: timedelta) -> Plan:
    return Plan(dict.fromkeys(IN_TRASH, Q(deleted_at__lte=timezone.now() - older_than)))


def _ms_ago(age: timedelta) -> int:
    return now_ms() - age // timedelta(milliseconds=1)


def _prune_datasets(replaced_by_ms: int) -> int:
    datasets = set(prunable_versions(replaced_by_ms).values_list("dataset", flat=True))
    return sum(prune_versions(pk, replaced_by_ms) for pk in datasets)


def _report_kept(plan: Plan) -> int:
    kept = list(plan.kept())
    for project, sentence in kept:
        progress.say(f"{project}: {sentence}")
    return len(kept)


def _unused() -> QuerySet[Blob]:
    return Blob.objects.unused().filter(is_pending=False)


def _past_grace(older_than: timedelta) -> QuerySet[Blob]:
    return _unused().filter(last_used_at__lte=timezone.now() - min(older_than, MAX_GRACE))


def _abandoned() -> QuerySet[Blob]:
    return Blob.objects.unused().filter(is_pending=True, last_used_at__lte=timezone.now() - ABANDONED_AFTER)


def _abandoned_drafts() -> QuerySet[Artifact]:
    return Artifact.objects.filter(number=None, updated_ms__lt=now_ms() - DRAFTS_KEPT // timedelta(milliseconds=1))


def _drop_abandoned_drafts() -> int:
    count, kind = 0, KINDS[Artifact]
    for draft in list(_abandoned_drafts().select_related("project")):
        with write_transaction():
            kind.lock(draft)
            if found := _abandoned_drafts().filter(pk=draft.pk).first():
                count += kind.purge(Actor.operator(draft.project), found, Plan({}))
    return count


def _expired_sessions() -> QuerySet[Session]:
    return Session.objects.filter(expire_date__lt=timezone.now())


def _old_deliveries() -> QuerySet[Delivery]:
    before = now_ms() - DELIVERIES_KEPT // timedelta(milliseconds=1)
    return Delivery.objects.filter(due_ms=None, created_ms__lt=before).exclude(attempted_ms__gte=before)


def _delete(rows: QuerySet[Any]) -> int:
    count = 0
    for batch in in_batches(rows.only("pk")):
        with write_transaction():
            count += rows.filter(pk__in=[each.pk for each in batch]).delete()[1].get(rows.model._meta.label, 0)
    return count


def _discard(blobs: QuerySet[Blob]) -> tuple[int, int]:
    """Replace the blobs' rows by notes to remove their objects, and return their number and size."""
    count = size = 0
    for batch in in_batches(blobs.only("pk")):
        with write_transaction():
            # The conditions are checked again, under the lock.
            held = list(blobs.filter(pk__in=[blob.pk for blob in batch]).select_for_update(skip_locked=True))
            DiscardedObject.objects.bulk_create([DiscardedObject(blob.key) for blob in held], ignore_conflicts=True)
            Blob.objects.filter(pk__in=[blob.pk for blob in held]).delete()
        count += len(held)
        size += sum(blob.size for blob in held)
    return count, size


def _remove_discarded_objects() -> None:
    """Remove the objects from the storage, also those of a run that was stopped."""
    with progress.bar("Files", DiscardedObject.objects.count(), " files") as bar:
        for batch in in_batches(DiscardedObject.objects.all()):
            storage = owned_storage()
            for discarded in batch:
                storage.remove(discarded.key)
                bar.update()
            with write_transaction():
                DiscardedObject.objects.filter(pk__in=[discarded.key for discarded in batch]).delete()


def _unowned_writes() -> list[tuple[str, str]]:
    """List the unfinished writes under Shortlist's keys that no upload is working on. An upload has its row first."""
    running = Blob.objects.filter(is_pending=True).exclude(pk__in=_abandoned())
    return [
        (key, handle)
        for key, handle in blob_storage().unfinished_writes()
        if re.fullmatch(Blob.KEY_PATTERN, key) and not running.filter(key=key).exists()
    ]
