"""Fills an empty instance from a backup.

It checks all of the backup, copies the files, and then replaces the tables in one transaction. From the first write
until that commit, the instance is marked as being restored, and `serve` refuses it.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from django.apps import apps
from django.contrib.contenttypes.models import ContentType
from django.db import IntegrityError

from database import tables
from database.transactions import write_transaction
from notifications.services import deliveries, mails
from operations import gate, instance, nodes, progress, upgrades
from operations.backup.folder import (
    Backup,
    Manifest,
    backed_up_migrations,
    backed_up_models,
    damaged_error,
    read_lines,
    too_new_error,
)
from operations.backup.rows import Codec, Rows
from operations.blobs import BlobChecker, BlobInfo, files_lock
from operations.models import Fact
from operations.storage import rules
from packages_app.services import ownership
from packages_app.storage import blob_storage
from projects.models import Project
from projects.services import rechecks
from protocol.errors import Conflict
from tracking.series import conversion
from tracking.services import watching


def restore_backup(root: Path) -> Manifest:
    """Restore the backup in the folder, or finish a restore of it that was stopped."""
    backup = Backup(root)
    manifest = backup.read_manifest()
    if unknown := upgrades.unknown_migration(manifest.migrations):
        raise too_new_error(manifest, f"the migration {unknown}")
    if _is_converting(manifest):
        gate.upgrade_instance()
        return manifest
    gate.upgrade_instance(check=_check_empty)
    with files_lock(shared=False):
        _check_empty()
        _check_backup(backup, manifest)
        _restore_files(backup, manifest)
        _restore_database(backup, manifest)
        gate.finish_upgrade()
    return manifest


def _is_converting(manifest: Manifest) -> bool:
    """Return whether a restore of this very backup was stopped while it converted the metrics."""
    return gate.has_instance() and Fact.value_of(Fact.CONVERTING_BACKUP) == manifest.created_at.isoformat()


def _check_backup(backup: Backup, manifest: Manifest) -> None:
    for name, table in manifest.tables.items():
        backup.check(backup.table(name), table.sha256)
    backup.check(backup.index, manifest.files.sha256)
    BlobChecker("Checking", backup.storage).run(backup.blobs(manifest.files.lost), manifest.files.bytes, _refuse)


def _restore_files(backup: Backup, manifest: Manifest) -> None:
    """Mark the instance as being restored, and copy the files. A storage that is another's must have them already."""
    blobs, size = backup.blobs(manifest.files.lost), manifest.files.bytes
    blob_storage().check()
    if not (is_owner := ownership.settle_ownership() is ownership.Ownership.OWNED):
        BlobChecker("Files", blob_storage()).run(blobs, size, _refuse_to_write)
    with write_transaction():
        Fact(Fact.RESTORING, str(backup.root)).save()
    if is_owner:
        BlobChecker("Files", backup.storage, blob_storage()).run(blobs, size, _refuse)


def _restore_database(backup: Backup, manifest: Manifest) -> None:
    """Replace all rows in one transaction, and hold back what a copy must not do in the original's name."""
    identity = ownership.own_identity()
    with nodes.setup_lock(), tables.schema_transaction():
        tables.lock_tables(tables.models_by_table(apps))
        # A server that was left running may have taken writes meanwhile.
        _check_empty()
        _replace_tables(backup, manifest)
        # Both are facts about the original. With its identity, this copy would own the original's storage.
        Fact.objects.filter(name=Fact.SECRET_KEY).delete()
        identity.save()
        deliveries.pause_after_restore()
        rules.pause_after_restore()
        mails.waiting().delete()
        watching.forget_after_restore()
        rechecks.forget_after_restore()
        if conversion.is_needed():
            Fact(Fact.CONVERTING_BACKUP, manifest.created_at.isoformat()).save()


def _check_empty() -> None:
    if found := instance.signs_of_use():
        plainest = [kind for kind in ("projects", "users", "experiments", "candidates", "models") if kind in found]
        raise Conflict(
            f"This instance is in use: it holds {', '.join(plainest or found)}. Restore into a new data folder "
            "(SHORTLIST_DATA_DIR) or an empty database (SHORTLIST_DATABASE_URL)."
        )


def _refuse(blob: BlobInfo, fault: str) -> None:
    raise damaged_error(f"files/{blob.key} is missing, or does not match its checksum")


def _refuse_to_write(blob: BlobInfo, fault: str) -> None:
    raise Conflict(
        f"Nothing was restored: {blob_storage()} lacks some of the backup's files. "
        + ownership.settle_ownership().explain()
    )


def _replace_tables(backup: Backup, manifest: Manifest) -> None:
    """Load the backup into the schema of its day, and then apply the migrations since."""
    is_older = set(manifest.migrations) != backed_up_migrations()
    every = tables.models_by_table(upgrades.rebuild_as_of(set(manifest.migrations)) if is_older else apps)
    models = backed_up_models(every)
    expected = {(name, column) for name, model in models.items() for column in Codec(model).columns}
    if odd := expected ^ {(name, column) for name, table in manifest.tables.items() for column in table.columns}:
        raise damaged_error(f"its tables and its migrations disagree about {'.'.join(min(odd))}")
    # The history can be emptied only after the projects.
    in_order = sorted(every, key=lambda name: name != Project._meta.db_table)
    try:
        with tables.refilling(in_order), progress.bar("Tables", manifest.rows, " rows") as bar:
            for name, table in manifest.tables.items():
                codec = Codec(models[name], table.columns)
                tables.load(name, codec.columns, _batches(backup.table(name), codec, bar.update))
                if table.last_id:
                    tables.set_last_id(models[name], table.last_id)
    except IntegrityError as error:
        raise damaged_error(f"its rows break a rule of the schema ({error})") from None
    ContentType.objects.clear_cache()
    if is_older:
        upgrades.migrate()


def _batches(path: Path, codec: Codec, advance: Callable[[int], object]) -> Iterator[Rows]:
    for batch in read_lines(path, codec.shape):
        yield codec.for_database(batch)
        advance(len(batch))
