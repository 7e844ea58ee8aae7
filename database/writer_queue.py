"""Makes SQLite's writers take turns, among threads and among processes.

SQLite's own waiting writers poll, and so can lose for as long as a purge or an import runs one transaction after
another. Here, a process that has had its turn cannot pass the one that is next.
"""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

# While its threads queue up, a process keeps its turn for half as long as it waited, up to this. So small writes do
# not each wait for a large one, and two busy workers still alternate quickly.
TURN_SECONDS = 0.05
# Two bytes of one file, each a lock: for the process that is next, and for the one that writes.
_NEXT, _WRITING = 0, 1
# Writing for so long adds a few megabytes to SQLite's log at most.
CHECKPOINT_AFTER_SECONDS = 0.1

checkpoint_is_due = threading.Event()
_seconds_written = 0.0
_writer = threading.Lock()
_queue: set[int] = set()
_turn_ends: float | None = None


@contextmanager
def sqlite_write_lock(database: str) -> Iterator[None]:
    """Wait for the writers that asked before, and keep the later ones waiting during the block."""
    global _turn_ends, _seconds_written
    file, thread = _lock_file(database), threading.get_ident()
    _queue.add(thread)
    with _writer:
        try:
            _queue.remove(thread)
            if _turn_ends is None:
                asked = time.monotonic()
                fcntl.lockf(file, fcntl.LOCK_EX, 1, _NEXT)
                fcntl.lockf(file, fcntl.LOCK_EX, 1, _WRITING)
                fcntl.lockf(file, fcntl.LOCK_UN, 1, _NEXT)
                _turn_ends = time.monotonic() + min((time.monotonic() - asked) / 2, TURN_SECONDS)
            started = time.monotonic()
            yield
            if (_seconds_written := _seconds_written + time.monotonic() - started) > CHECKPOINT_AFTER_SECONDS:
                _seconds_written = 0
                checkpoint_is_due.set()
        finally:
            if not _queue or _turn_ends is None or time.monotonic() > _turn_ends:
                _turn_ends = None
                fcntl.lockf(file, fcntl.LOCK_UN)


@cache
def _lock_file(database: str) -> int:
    """These locks belong to a process, not to a descriptor, so forked workers can share it."""
    return os.open(f"{database}-turns.lock", os.O_RDWR | os.O_CREAT, 0o666)
