from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from notifications.models import Webhook
from operations.backup.restore import restore_backup
from operations.management.base import MaintenanceCommand
from packages_app.services.ownership import Ownership, settle_ownership
from projects.models import Identity


class Command(MaintenanceCommand):
    help = "Fills an empty instance from a backup, whichever database and storage that was made from."
    runs_during_restore = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", help="the folder that `backup` wrote")

    def handle(self, *args: Any, path: str, **options: Any) -> None:
        manifest = restore_backup(Path(path).expanduser().resolve())
        files = manifest.files
        self.say(f"Restored the backup of {manifest.created_at:%Y-%m-%d %H:%M} UTC.")
        self.print_counts({"rows": manifest.rows, "files": files.count - len(files.lost), "bytes": files.bytes})
        if (ownership := settle_ownership()) is not Ownership.OWNED:
            self.say(ownership.explain())
        if active := Webhook.objects.filter(is_active=True).count():
            self.say(
                f"Active webhooks: {active}. They are paused, since this may be only a copy. If it takes the "
                "original's place, run `shortlist resume_webhooks`: until then, their deliveries wait."
            )
        if linked := Identity.objects.filter(user__is_active=True).count():
            self.say(
                f"Accounts with single sign-on: {linked}. Until each signs in again, the provider is not asked about "
                f"it, and its tokens stop {settings.OIDC_MAX_HOURS} hours after its last confirmation in the backup."
            )
        if files.lost:
            raise CommandError(
                f"Already damaged when the backup was made: {len(files.lost)} of the files. `verify` names them."
            )
