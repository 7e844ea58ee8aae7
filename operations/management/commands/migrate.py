from typing import Any

from django.core.management.commands import migrate

from database import migrating


class Command(migrate.Command):
    help = "Brings the database to this release's schema. If a migration fails, the database stays as it was."

    def handle(self, *args: Any, **options: Any) -> None:
        if options["plan"] or options["check_unapplied"]:
            super().handle(*args, **options)
        else:
            with migrating.migration_run():
                super().handle(*args, **options)

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        migrating.on_progress(action)
        super().migration_progress_callback(action, migration, fake)
