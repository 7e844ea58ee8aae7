"""Lets small writes that arrive together share one transaction, and so one sync. PostgreSQL does that by itself."""

import threading
import time
from collections import deque
from collections.abc import Callable

from django.db import DEFAULT_DB_ALIAS, connections

from database.transactions import write_transaction

# A transaction takes in no more writes after so long, since other writers wait for it.
MAX_SECONDS = 0.01


class _Write:
    def __init__(self, work: Callable[[], None]) -> None:
        self.work = work
        self.is_stored = False
        self.leads = False
        self.answered = threading.Lock()
        self.answered.acquire()


_guard = threading.Lock()
_waiting: deque[_Write] = deque()
_has_leader = False


def write_together(work: Callable[[], None]) -> None:
    """Run `work` in a write transaction, and return once that is committed.

    It may run in another thread, and more than once: if anything in a shared transaction fails, each of its writes is
    done again alone, so that each gets its own error.
    """
    global _has_leader
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "sqlite" and not database.in_atomic_block:
        own = _Write(work)
        with _guard:
            follows, _has_leader = _has_leader, True
            if follows:
                _waiting.append(own)
        if follows:
            own.answered.acquire()
        if own.leads or not follows:
            _lead(own)
        if own.is_stored:
            return
    with write_transaction():
        work()


def _lead(own: _Write) -> None:
    """Do this write and those that wait, and then let the first that is left lead."""
    global _has_leader
    taken = [own]
    try:
        with write_transaction():
            deadline = time.monotonic() + MAX_SECONDS
            own.work()
            while _waiting and time.monotonic() < deadline:
                taken.append(_waiting.popleft())
                taken[-1].work()
        for write in taken:
            write.is_stored = True
    except Exception:
        if len(taken) == 1:
            raise
    finally:
        with _guard:
            if _has_leader := bool(_waiting):
                taken.append(_waiting.popleft())
                taken[-1].leads = True
        for write in reversed(taken):
            write.answered.release()
