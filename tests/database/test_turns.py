import subprocess
import sys
from pathlib import Path

import pytest
from django.db import connection

from database.turns import sqlite_turn
from tests.support.processes import ROOT, wait_until

RIVAL = """
import pathlib, sys
from django.conf import settings
settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1]}})
from database.turns import sqlite_turn
with sqlite_turn():
    pathlib.Path(sys.argv[2]).touch()
"""


@pytest.mark.once
def test_a_process_that_has_just_written_cannot_pass_one_that_waits(tmp_path):
    written = tmp_path / "written"
    with sqlite_turn():
        rival = subprocess.Popen([sys.executable, "-c", RIVAL, connection.settings_dict["NAME"], written], cwd=ROOT)
        wait_until(lambda: f" WRITE {rival.pid} " in Path("/proc/locks").read_text(), "the rival to queue up")
        assert not written.exists()
    with sqlite_turn():
        assert written.exists()
    assert rival.wait() == 0
