from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from config.environment import host_in_url
from config.serving import greeting, server
from notifications.models import Webhook
from operations import gate, instance, nodes
from packages_app.services.ownership import Ownership, settle_ownership
from packages_app.storage import StorageOutage, blob_storage
from projects.management.base import ShortlistCommand
from projects.selectors import stranded_identities

# Where this machine reaches a server that listens on all its addresses. `::` takes no IPv4.
ANY_ADDRESS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


class Command(ShortlistCommand):
    help = "Runs the server. On a new instance it makes an administrator, a project and a token."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; default: 127.0.0.1")
        parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
        parser.add_argument("--workers", type=int, default=2, help="processes, of 32 threads each; default: 2")

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be at least 1.")
        server.tune_allocator()
        # The port comes first: if it is taken, an older server may be running, and nothing must be upgraded under it.
        host = host.strip().strip("[]")
        try:
            listener = server.listen(host, port)
        except (OSError, OverflowError) as error:
            raise CommandError(
                f"Cannot listen on {host}, port {port}: {error}. Try another --port or --host."
            ) from None
        name = host_in_url(ANY_ADDRESS.get(host, host))
        settings.ALLOWED_HOSTS.append(name)
        origin = f"http://{name}:{listener.getsockname()[1]}"

        gate.upgrade_instance()
        instance.check_not_restoring()
        nodes.join_nodes()
        try:
            blob_storage().check()
            with nodes.setup_lock():
                server.collect_static_files()
                ownership = settle_ownership()
            # Last, since the first secrets are shown only once.
            made = instance.bootstrap_instance(keep=partial(greeting.keep_credentials, origin))
        except StorageOutage as error:
            raise CommandError(f"The file storage (SHORTLIST_STORAGE_URL) cannot be used: {error.__cause__}") from None
        except OSError as error:
            raise CommandError(f"The data folder (SHORTLIST_DATA_DIR) cannot be written to: {error}") from None
        if ownership is not Ownership.OWNED:
            self.say(f"Warning: {ownership.explain()}")
        if Webhook.objects.filter(is_active=True, is_paused=True).exists():
            self.say("Webhooks are paused since the restore. Unless this is a copy, run `shortlist resume_webhooks`.")
        if stranded := stranded_identities().count():
            self.say(
                f"Warning: accounts linked to a provider that SHORTLIST_OIDC_ISSUER does not name: {stranded}. "
                f"Their tokens stop within {settings.OIDC_MAX_HOURS} hours, unless they link again or "
                "`shortlist unlink_account` frees them first."
            )
        server.Server(listener, workers, on_ready=partial(greeting.greet, origin, made)).run()
