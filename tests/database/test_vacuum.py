"""SQLite's file gives the room of deleted rows back."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.db import connection

from database import vacuum
from database.statements import fetch
from operations.models import Fact
from tests.support.storage import tend

pytestmark = pytest.mark.once

MEGABYTE = 1024**2


def file_size():
    fetch("PRAGMA wal_checkpoint(PASSIVE)")
    return Path(connection.settings_dict["NAME"]).stat().st_size


def fill_and_delete():
    """Leave 20 MB of free pages in front of a row that stays."""
    for name in (*map(str, range(20)), "kept"):
        Fact.objects.create(name=name, value="x" * MEGABYTE)
    Fact.objects.exclude(name="kept").delete()


def assert_whole():
    assert (fetch("PRAGMA integrity_check"), len(Fact.value_of("kept"))) == ([("ok",)], MEGABYTE)


def test_a_new_database_shrinks_in_short_steps(project, transactional_db):
    fill_and_delete()
    full = file_size()

    assert vacuum.shrink_step()
    assert full - file_size() == pytest.approx(MEGABYTE, rel=0.02)
    tend()

    assert full - Path(connection.settings_dict["NAME"]).stat().st_size > 11.5 * MEGABYTE
    assert not vacuum.shrink_step()
    assert_whole()


def test_an_older_database_is_rewritten_only_if_the_disk_has_room(transactional_db, monkeypatch):
    fetch("PRAGMA auto_vacuum=NONE")
    fetch("VACUUM")
    fill_and_delete()
    full, said = file_size(), []

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2 * MEGABYTE))
        vacuum.rewrite(said.append)
    assert (vacuum.needs_rewrite(), vacuum.shrink_step(), file_size()) == (True, False, full)
    assert "MB of free space" in said.pop()
    vacuum.rewrite(said.append)

    assert (vacuum.needs_rewrite(), said) == (False, [])
    assert full - file_size() > 19 * MEGABYTE
    assert_whole()
