import subprocess
import sys
from pathlib import Path

import pytest

from database.writer_queue import sqlite_write_lock
from tests.support.processes import ROOT, wait_until

RIVAL = """
import pathlib, sys
from database.writer_queue import sqlite_write_lock
with sqlite_write_lock(sys.argv[1]):
    pathlib.Path(sys.argv[2]).touch()
"""


@pytest.mark.once
def test_a_process_that_has_just_written_cannot_pass_one_that_waits(tmp_path):
    database, written = str(tmp_path / "database"), tmp_path / "written"
    with sqlite_write_lock(database):
        rival = subprocess.Popen([sys.executable, "-c", RIVAL, database, written], cwd=ROOT)
        wait_until(lambda: f" WRITE {rival.pid} " in Path("/proc/locks").read_text(), "the rival to queue up")
        assert not written.exists()
    with sqlite_write_lock(database):
        assert written.exists()
    assert rival.wait() == 0
