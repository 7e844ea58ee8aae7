"""What a test run makes only once, whichever of its xdist workers needs it first."""

import fcntl
import os
import pickle
import shutil
import tempfile
from pathlib import Path

_FOLDER_VARIABLE = "TEST_SHARED_FOLDER"


def begin_run():
    """Call this in pytest's main process, before it starts its workers."""
    os.environ[_FOLDER_VARIABLE] = tempfile.mkdtemp(prefix="shortlist-shared-")


def once_per_run(name, make):
    """Return what `make(folder)` returned to the run's first caller. The others wait, and get a pickled copy.

    If it has a `close` method, that is called when the run ends.
    """
    root = Path(os.environ[_FOLDER_VARIABLE])
    stored = root / f"{name}.pickle"
    with (root / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stored.exists():
            stored.write_bytes(pickle.dumps(make(Path(tempfile.mkdtemp(prefix=f"{name}-", dir=root)))))
        return pickle.loads(stored.read_bytes())


def end_run():
    """Close all that was made. The main process does it, since any worker may end before the others."""
    root = Path(os.environ.pop(_FOLDER_VARIABLE))
    for stored in root.glob("*.pickle"):
        made = pickle.loads(stored.read_bytes())
        if hasattr(made, "close"):
            made.close()
    shutil.rmtree(root, ignore_errors=True)
