from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import CommandError
from django.db import connection

from config.environment import host_in_url
from config.serving import server
from operations import instance
from packages_app.storage import StorageOutage, blob_storage
from projects.management.base import ShortlistCommand
from web import links

# Where this machine reaches a server that listens on all its addresses. `::` takes no IPv4.
ANY_ADDRESS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


class Command(ShortlistCommand):
    help = "Runs the server. On a new instance it makes an administrator, a project and a token, and prints them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; default: 127.0.0.1")
        parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
        parser.add_argument("--workers", type=int, default=2, help="processes, of 32 threads each; default: 2")

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be at least 1.")
        # The first secrets are shown once, so whatever can fail comes before they are made.
        host = host.strip().strip("[]")
        try:
            listener = server.listen(host, port)
        except (OSError, OverflowError) as error:
            raise CommandError(
                f"Cannot listen on {host}, port {port}: {error}. Try another --port or --host."
            ) from None
        try:
            blob_storage().check()
            with instance.setup_lock():
                server.collect_static_files()
            has_the_same_key = instance.record_secret_key()
            made = instance.bootstrap_instance()
        except StorageOutage as error:
            raise CommandError(f"The file storage (SHORTLIST_STORAGE_URL) cannot be used: {error.__cause__}") from None
        except ImproperlyConfigured as error:
            raise CommandError(str(error)) from None

        if not has_the_same_key:
            self.say(
                "Warning: this database was last served with another secret key. After a change of key, people "
                "just sign in again. If several nodes share the database, give all of them one SHORTLIST_SECRET_KEY: "
                "until then, each signs out those who signed in on another."
            )
        name = host_in_url(ANY_ADDRESS.get(host, host))
        settings.ALLOWED_HOSTS.append(name)
        origin = f"http://{name}:{listener.getsockname()[1]}"
        server.Server(listener, workers, on_ready=lambda: self._greet(origin, made)).run()

    def _greet(self, origin: str, made: instance.Bootstrap) -> None:
        self.say(f"\nShortlist is at {links.site_url(origin)}/ with {_whereabouts()}")
        if settings.PUBLIC_URL:
            self.say(f"This node listens on {origin}")
        if made.admin_password is None:
            self.say("Sign in there. `changepassword NAME` sets a new password.")
        elif settings.ADMIN_PASSWORD:
            self.say(f"Sign in as {instance.FIRST_USER}, with the password in SHORTLIST_ADMIN_PASSWORD.")
        else:
            self.say(f"Sign in as {instance.FIRST_USER} with the password {made.admin_password} (shown only now).")
        if made.project and made.token:
            self.say("Point the MLflow client at it (the token is shown only now):\n\n")
            self.stdout.write(links.export_lines(origin, made.project, made.token))
            self.stdout.flush()
        else:
            self.say("A project's Settings page, or `create_token --project ID`, makes a token for the MLflow client.")
        self.say("\n")


def _whereabouts() -> str:
    database, storage = connection.settings_dict["NAME"], blob_storage()
    if connection.vendor == "postgresql":
        return f"the PostgreSQL database {database}, and its files in {storage}"
    if Path(database).parent == Path(str(storage)).parent == settings.DATA_DIR:
        return f"its data in {settings.DATA_DIR}"
    return f"the database {database}, and its files in {storage}"
