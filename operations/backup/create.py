"""Makes a backup while the server takes writes.

The tables come from one snapshot. The files that it names are copied afterwards: a blob never changes, and `gc` waits.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db.models import Count, Model, Sum
from django.utils import timezone

from database import tables
from database.locks import file_lock
from operations import progress
from operations.backup.folder import (
    FORMAT,
    VERSION,
    Backup,
    Files,
    Manifest,
    Table,
    backed_up_migrations,
    backed_up_models,
    write_lines,
)
from operations.backup.rows import Codec, Rows
from operations.blobs import BlobChecker, BlobInfo, files_lock, used_blobs
from operations.verify.files import describe_damage
from packages_app.models import Blob
from packages_app.storage import blob_storage
from protocol.errors import Conflict


def create_backup(root: Path) -> Manifest:
    """Write a backup into the folder, or finish one that was stopped there."""
    backup = Backup(root)
    with _locked_folder(backup), files_lock(shared=True):
        with tables.snapshot():
            manifest = Manifest(
                format=FORMAT,
                version=VERSION,
                release=settings.RELEASE,
                created_at=timezone.now(),
                migrations=sorted(backed_up_migrations()),
                tables=_write_tables(backup),
                files=_write_index(backup),
            )
            _remove_stale_files(backup)

        def note_loss(blob: BlobInfo, fault: str) -> None:
            manifest.files.lost.append(blob.key)
            for line in describe_damage(blob, fault):
                progress.say(line)

        BlobChecker("Files", blob_storage(), backup.storage).run(backup.blobs(), manifest.files.bytes, note_loss)
        backup.finish(manifest)
    return manifest


@contextmanager
def _locked_folder(backup: Backup) -> Iterator[None]:
    """Take the folder for this process, and hide it from other users. It is new, empty or an unfinished backup."""

    def refuse_a_second_writer() -> None:
        raise Conflict(f"Another backup is being written to {backup.root}.")

    if backup.root.exists() and not backup.unfinished.exists():
        if backup.manifest.exists():
            raise Conflict(f"{backup.root} already holds a backup, which stays as it is. Name a new folder.")
        if not backup.root.is_dir() or any(entry.name != "lost+found" for entry in backup.root.iterdir()):
            raise Conflict(f"{backup.root} is not an empty folder. Name a new one.")
    usual = os.umask(0o077)
    try:
        backup.root.mkdir(parents=True, exist_ok=True)
        with file_lock(backup.unfinished, on_wait=refuse_a_second_writer):
            if backup.root.stat().st_uid == os.geteuid():
                backup.root.chmod(0o700)
            shutil.rmtree(backup.tables, ignore_errors=True)
            backup.tables.mkdir()
            backup.files.mkdir(exist_ok=True)
            yield
    finally:
        os.umask(usual)


def _write_tables(backup: Backup) -> dict[str, Table]:
    models = backed_up_models(tables.models_by_table(apps))
    with progress.bar("Tables", sum(model._base_manager.count() for model in models.values()), " rows") as bar:
        return {name: _write_table(backup.table(name), model, bar.update) for name, model in models.items()}


def _write_table(path: Path, model: type[Model], advance: Callable[[int], object]) -> Table:
    codec = Codec(model)
    table = Table(columns=codec.columns, rows=0, last_id=tables.last_id(model), sha256="")

    def counted() -> Iterator[Rows]:
        for batch in codec.read():
            table.rows += len(batch)
            advance(len(batch))
            yield batch

    table.sha256 = write_lines(path, counted())
    return table


def _write_index(backup: Backup) -> Files:
    totals = Blob.objects.used().aggregate(count=Count("pk"), bytes=Sum("size", default=0))
    return Files(**totals, sha256=write_lines(backup.index, ([blob] for blob in used_blobs())))


def _remove_stale_files(backup: Backup) -> None:
    """Remove the files that a stopped run copied, and that have been deleted since."""
    paths = backup.files.glob("*/*")
    while batch := {f"{path.parent.name}/{path.name}" for path in islice(paths, 500)}:
        for key in batch - set(Blob.objects.used().filter(key__in=batch).values_list("key", flat=True)):
            backup.storage.remove(key)
