"""The folder through which the workers of one node share their counts. Each start makes a new one.

It is in memory where the system allows. The files are mapped, so on a full disk a write to one would kill the worker.
"""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

PREFIX = "shortlist-metrics-"
_SHARED_MEMORY = "/dev/shm"


@cache
def node_folder() -> Path:
    """Return this node's folder. The first call, before the fork, makes it."""
    return make_folder(Path(_SHARED_MEMORY if os.access(_SHARED_MEMORY, os.W_OK) else tempfile.gettempdir()))


def make_folder(parent: Path) -> Path:
    """Make a folder that is locked while this process or a fork lives, and remove those that killed nodes left."""
    for other in parent.glob(f"{PREFIX}*"):
        # It is in use, or another user's.
        with suppress(OSError):
            _remove_if_abandoned(other)
    # It gets its name only once it is locked, or else a node that starts at the same moment would remove it.
    draft = Path(tempfile.mkdtemp(prefix=".", dir=parent))
    fcntl.flock(os.open(draft, os.O_RDONLY), fcntl.LOCK_EX)
    return draft.rename(parent / f"{PREFIX}{draft.name[1:]}")


def _remove_if_abandoned(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        if os.fstat(descriptor).st_uid == os.getuid():
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)
    finally:
        os.close(descriptor)
