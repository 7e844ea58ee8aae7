"""The `create_token` command."""

from argparse import ArgumentParser
from datetime import UTC, date, datetime, time
from typing import Any

from projects.management.base import ShortlistCommand
from projects.models import Role, Scope
from projects.services import tokens


class Command(ShortlistCommand):
    help = "Makes a project token, and prints it. It cannot be shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        roles = [name.lower() for name in Role.names]
        parser.add_argument("--project", required=True, metavar="ID", help="the project's id or path")
        parser.add_argument("--role", type=str.lower, choices=roles, default="developer", help="default: developer")
        parser.add_argument("--scope", type=str.lower, choices=Scope.values, default="api", help="default: api")
        parser.add_argument("--name", default="cli", help="shown as the author of what the token writes")
        parser.add_argument(
            "--expires", type=date.fromisoformat, metavar="YYYY-MM-DD", help="it stops working as this day begins (UTC)"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        _, secret = tokens.create_project_token(
            self.operator(options["project"]),
            name=options["name"],
            role=Role[options["role"].upper()],
            scope=options["scope"],
            expires_at=options["expires"] and datetime.combine(options["expires"], time(), UTC),
        )
        self.stdout.write(secret)
