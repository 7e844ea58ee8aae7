from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from operations.backup.create import create_backup
from operations.management.base import MaintenanceCommand
from packages_app.storage import blob_storage


class Command(MaintenanceCommand):
    help = "Copies the database and the files into a folder, as of one moment, while the server runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", help="a new or empty folder, or that of a backup that was stopped")

    def handle(self, *args: Any, path: str, **options: Any) -> None:
        manifest = create_backup(Path(path).expanduser().resolve())
        files = manifest.files
        self.print_counts({"rows": manifest.rows, "files": files.count - len(files.lost), "bytes": files.bytes})
        if files.lost:
            raise CommandError(
                f"Damaged in this instance, and so not in the backup: {len(files.lost)} of the files, named above. "
                f"All else is in it, and can be restored. The files were looked for in {blob_storage()}."
            )
