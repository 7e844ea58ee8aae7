"""The `unlink_account` command."""

from argparse import ArgumentParser
from typing import Any

from projects import selectors
from projects.management.base import ShortlistCommand
from projects.services import identities


class Command(ShortlistCommand):
    help = "Cuts an account off from the sign-on provider. It is signed out, and can get a password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        identities.unlink_account(None, user := selectors.get_user(username))
        self.say(f"Unlinked {user}. `changepassword` or `sign_in_link` lets them in again.")
