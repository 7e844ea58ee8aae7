from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from packages_app import selectors
from packages_app.services import quotas, usage
from projects.management.base import ShortlistCommand
from protocol.sizes import format_size, parse_quota


class Command(ShortlistCommand):
    help = "Sets a project's storage quota, which its members cannot lift."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("size", nargs="+", metavar="SIZE", help="such as 500GB; with none, the default holds")
        parser.add_argument("--project", metavar="ID", required=True, help="the project's id or path")

    def handle(self, *args: Any, size: list[str], project: str, **options: Any) -> None:
        found = self.operator(project).project
        try:
            quotas.set_operator_quota(None, found, parse_quota(" ".join(size)))
        except ValueError as error:
            raise CommandError(str(error)) from None
        quota = selectors.usage_of(found).quota
        allowed = "has no quota" if quota is None else f"may store {format_size(quota)}"
        self.say(f"{found} stores {format_size(usage.settle(found.pk))}, and {allowed}.")
