"""Instances as release 0.1.0 left them."""

import shutil

from tests.support.processes import ROOT

# 0.1.0's tables, rows and triggers, on either database: a restore that stops before it migrates.
_RESTORE_UNMIGRATED = """
from pathlib import Path
from unittest import mock
from django.db import connection
from database import tables, triggers
from operations.backup import restore
from projects.migrations._history_triggers import create_triggers
backup = restore.Backup(Path("release/backup"))
with mock.patch("operations.upgrades.migrate"), tables.schema_transaction():
    restore._replace_tables(backup, backup.read_manifest())
    triggers.drop_triggers()
with connection.schema_editor() as editor:
    create_triggers(None, editor)
"""


def as_release_left_it(instance):
    """Give an empty instance the data of 0.1.0: on SQLite, its very file. The whole archive is in `release/`."""
    shutil.unpack_archive(ROOT / "tests/promises/releases/0.1.0.tar.xz", instance.folder / "release")
    (instance.folder / "release/data").rename(instance.data_dir)
    if "SHORTLIST_DATABASE_URL" in instance.environment:
        instance.run("migrate")
        instance.shell(_RESTORE_UNMIGRATED)
    return instance
