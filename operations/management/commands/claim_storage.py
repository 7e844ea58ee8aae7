from argparse import ArgumentParser
from typing import Any

from operations.blobs import files_lock
from operations.management.base import MaintenanceCommand
from packages_app.services.ownership import Ownership, claim_storage
from packages_app.storage import blob_storage


class Command(MaintenanceCommand):
    help = "Makes this instance the owner of its file storage. Any other instance that uses it can then only read."
    runs_during_restore = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--force", action="store_true", help="take it although the instance's files are not there")

    def handle(self, *args: Any, force: bool, **options: Any) -> None:
        with files_lock(shared=False):
            before = claim_storage(even_without_files=force)
        self.say(f"This instance {'owns' if before is Ownership.OWNED else 'now owns'} {blob_storage()}.")
