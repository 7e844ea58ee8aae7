"""One run of gc: old trash and dataset versions, unused blobs, what broken uploads left, sessions and deliveries."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib.sessions.models import Session
from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from database import vacuum
from database.fields import now_ms
from database.tables import in_batches, snapshot
from database.transactions import write_transaction
from notifications.models import Delivery
from operations import progress
from operations.blobs import files_lock
from operations.purge import run_plan
from operations.purge_plan import IN_TRASH, Plan
from operations.storage import freeing
from packages_app.models import Blob, DiscardedObject
from packages_app.services.ownership import check_storage_matches_database, owned_storage
from packages_app.storage import blob_storage
from projects.actors import Actor
from traces.services.dataset_records import prunable_versions, prune_versions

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
        counts.uploads = freeing.drop_abandoned_drafts()
        counts.blobs, counts.bytes = _discard(freeing.past_grace(older_than))
        counts.uploads += _discard(freeing.abandoned())[0]
        with progress.bar("Files", DiscardedObject.objects.count(), " files") as bar:
            for batch in in_batches(DiscardedObject.objects.all()):
                freeing.remove_objects(batch)
                bar.update(len(batch))
        counts.multipart_uploads = freeing.abort_unowned_writes()
        counts.sessions = _delete(_expired_sessions())
        counts.deliveries = _delete(_old_deliveries())
    counts.waiting = freeing.unused().count()
    while vacuum.shrink_step():
        pass
    return counts


@snapshot()
def count_garbage(older_than: timedelta) -> Counts:
    """Count what `collect_garbage` would remove now. It writes nothing."""
    check_storage_matches_database()
    plan = _old_trash(older_than)
    counts = Counts(purged=plan.count(), kept=_report_kept(plan))
    counts.dataset_versions = prunable_versions(_ms_ago(older_than)).exclude(dataset__in=plan.datasets).count()
    counts.uploads = freeing.abandoned().count() + freeing.abandoned_drafts().count()
    counts.sessions, counts.deliveries = _expired_sessions().count(), _old_deliveries().count()
    freed = plan.freed_blobs()
    going = [freeing.past_grace(older_than)] if older_than else [freeing.unused(), freed]
    for blobs in going:
        totals = blobs.aggregate(count=Count("pk"), size=Sum("size", default=0))
        counts.blobs += totals["count"]
        counts.bytes += totals["size"]
    counts.waiting = freeing.unused().count() + freed.count() - counts.blobs
    counts.multipart_uploads = len(freeing.unowned_writes())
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
    """Discard the blobs, and return their number and size."""
    sizes = [size for batch in in_batches(blobs) for size in freeing.discard(blobs, batch)]
    return len(sizes), sum(sizes)
