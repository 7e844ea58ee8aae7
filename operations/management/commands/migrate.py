from contextlib import suppress
from typing import Any

from django.conf import settings

from operations import gate, upgrades
from packages_app.services.ownership import Ownership, settle_ownership
from packages_app.storage import StorageOutage

# What only Django's own way of migrating can do.
DJANGO_OPTIONS = ("app_label", "fake", "fake_initial", "prune", "run_syncdb")


class Command(upgrades.MigrateCommand):
    help = "Starts an instance, or upgrades its database to this release. If that fails, the database stays as it was."

    def handle(self, *args: Any, **options: Any) -> None:
        if options["plan"] or options["check_unapplied"]:
            gate.require_instance(may_be_older=True)
            super().handle(*args, **options)
            return
        with gate.schema_change() as plan:
            is_new = not gate.has_instance()
            if is_new and not any(options[name] for name in DJANGO_OPTIONS):
                upgrades.create_tables(plan)
            else:
                super().handle(*args, **options)
        if options["app_label"]:
            return
        gate.finish_upgrade()
        if options["verbosity"]:
            state = "is new, and ready" if is_new else "is ready"
            self.stdout.write(f"{gate.describe_database()} {state} for Shortlist {settings.RELEASE}.")
        # Also with nothing left to apply, since the run that applied it may have been stopped before it came here.
        with suppress(StorageOutage):
            if not is_new and (ownership := settle_ownership()) is not Ownership.OWNED:
                self.stderr.write(ownership.explain())

    def get_check_kwargs(self, options: Any) -> Any:
        """Leave the database out of the checks, which run before its folder is made."""
        return {}
