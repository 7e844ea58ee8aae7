"""What Shortlist's commands share."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError

from projects import selectors
from projects.actors import Actor
from projects.models import Project
from protocol.errors import NotFound, Refusal


class ShortlistCommand(BaseCommand):
    """Prints its result alone on standard output, and talks on standard error."""

    requires_system_checks = []
    # Django's own flags work, but `--help` leaves them out.
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color", "--skip-checks"),
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(str(refusal)) from refusal

    def say(self, message: str) -> None:
        """Tell the operator something, on standard error."""
        self.stderr.write(message, style_func=str)

    def operator(self, project: str) -> Actor:
        """Return the operator's Actor in the project with this id or path."""
        try:
            return Actor.operator(selectors.get_project(project))
        except NotFound:
            known = ", ".join(f"{each.pk} ({each.path})" for each in Project.objects.order_by("pk")[:20])
            hint = f"There are: {known}." if known else "Make one with create_project."
            raise CommandError(f"No project has the id or path '{project}'. {hint}") from None
