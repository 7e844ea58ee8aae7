"""What the commands that look after a whole instance share."""

from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandError
from django.db import DatabaseError, InterfaceError

from projects.management.base import ShortlistCommand
from protocol.errors import Unavailable


class MaintenanceCommand(ShortlistCommand):
    """It may be stopped or fail at any point, and is then simply run again."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except KeyboardInterrupt:
            raise CommandError("Stopped. Run the same command again to finish.", returncode=130) from None
        except (DatabaseError, InterfaceError) as error:
            raise CommandError(f"The database failed: {error}") from error
        except OSError as error:
            raise CommandError(str(error)) from error
        except CommandError as error:
            if isinstance(refusal := error.__cause__, Unavailable):
                raise CommandError(f"Files cannot be read or written: {refusal.__cause__ or refusal}") from error
            raise

    def print_counts(self, counts: Mapping[str, int]) -> None:
        for name, count in counts.items():
            self.stdout.write(f"{name}: {count}")
