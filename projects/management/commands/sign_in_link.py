"""The `sign_in_link` command."""

from argparse import ArgumentParser
from typing import Any
from urllib.parse import urlencode

from django.conf import settings

from projects import selectors
from projects.management.base import ShortlistCommand
from projects.services import sign_in_links

USUAL_ADDRESS = "http://127.0.0.1:8000"


class Command(ShortlistCommand):
    help = "Prints a link that signs someone in without a password or the provider. It works once, within an hour."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        secret = sign_in_links.create_secret(selectors.get_user(username))
        if not settings.PUBLIC_URL:
            self.say(f"If the server is not at {USUAL_ADDRESS}, change the start of this link.")
        self.stdout.write(f"{settings.PUBLIC_URL or USUAL_ADDRESS}/users/sign_in/link?{urlencode({'secret': secret})}")
