"""Lets nodes set up in turn, knows whether any is serving, and keeps out one whose secret key differs.

Each node holds a shared lock while it lives, so that a killed one counts as gone at once.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.crypto import salted_hmac

from database.locks import LockTaken, file_lock, process_lock, refuse_to_wait
from database.transactions import write_transaction
from operations.models import Fact

# The workers of a node that has just been stopped may outlive it by a moment.
STOP_GRACE_SECONDS = 2

# Never closed: a worker would give back the lock that it shares with the rest of its node.
_held = ExitStack()


@contextmanager
def setup_lock(on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Exclude the other processes on this data folder, and the other nodes on this database."""
    with file_lock(settings.DATA_DIR / "setup.lock", on_wait=on_wait), process_lock("setup", on_wait=on_wait):
        yield


def join_nodes() -> None:
    """Count this process and its forks as a live node. With another key, each would sign out the other's users."""
    fingerprint = salted_hmac(Fact.SECRET_KEY, "", algorithm="sha256").hexdigest()[:8]
    with setup_lock():
        theirs = Fact.value_of(Fact.SECRET_KEY)
        if theirs not in (None, fingerprint) and is_any_serving():
            raise ImproperlyConfigured(
                "Another node is serving this database with a different secret key. Give all nodes one "
                "SHORTLIST_SECRET_KEY. To change the key, stop all of them first."
            )
        if theirs != fingerprint:
            with write_transaction():
                Fact(Fact.SECRET_KEY, fingerprint).save()
        hold_serving_lock()


def hold_serving_lock() -> None:
    _held.enter_context(process_lock("serving", shared=True))


def is_any_serving(*, grace: float = STOP_GRACE_SECONDS) -> bool:
    """Return whether a node holds the lock now, and still does after `grace` seconds."""
    deadline = time.monotonic() + grace
    while True:
        try:
            with process_lock("serving", on_wait=refuse_to_wait):
                return False
        except LockTaken:
            if time.monotonic() >= deadline:
                return True
            time.sleep(0.1)
