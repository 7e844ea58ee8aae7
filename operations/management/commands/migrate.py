from contextlib import suppress
from typing import Any

from operations import gate
from operations.upgrades import MigrateCommand
from packages_app.services.ownership import Ownership, settle_ownership
from packages_app.storage import StorageOutage


class Command(MigrateCommand):
    help = "Starts an instance, or upgrades its database to this release. If that fails, the database stays as it was."

    def handle(self, *args: Any, **options: Any) -> None:
        if options["plan"] or options["check_unapplied"]:
            gate.require_instance(may_be_older=True)
            super().handle(*args, **options)
            return
        with gate.schema_change() as plan:
            is_upgrade = plan and gate.has_instance() and not options["app_label"]
            super().handle(*args, **options)
        if not options["app_label"]:
            gate.convert_points()
        with suppress(StorageOutage):
            if is_upgrade and (ownership := settle_ownership()) is not Ownership.OWNED:
                self.stderr.write(ownership.explain())

    def get_check_kwargs(self, options: Any) -> Any:
        """Leave the database out of the checks, which run before its folder is made."""
        return {}
