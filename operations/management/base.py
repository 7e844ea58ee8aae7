"""What the commands that may run for long share."""

from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandError
from django.db import DatabaseError, InterfaceError

from operations import instance
from packages_app.storage import StorageOutage
from projects.management.base import ShortlistCommand
from protocol.errors import Conflict


class MaintenanceCommand(ShortlistCommand):
    """A command that may be stopped or fail at any point, and is then simply run again."""

    runs_during_restore = False

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if not self.runs_during_restore:
                instance.check_not_restoring()
            return super().execute(*args, **options)
        except KeyboardInterrupt:
            raise CommandError("Stopped. Run the same command again to finish.", returncode=130) from None
        except (DatabaseError, InterfaceError) as error:
            raise CommandError(f"Shortlist's database failed: {error}") from error
        except (OSError, Conflict) as error:
            raise CommandError(str(error)) from error
        except CommandError as error:
            if isinstance(outage := error.__cause__, StorageOutage):
                raise CommandError(f"Files cannot be read or written: {outage.__cause__}") from error
            raise

    def print_counts(self, counts: Mapping[str, int]) -> None:
        for name, count in counts.items():
            self.stdout.write(f"{name}: {count}")
