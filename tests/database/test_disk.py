"""What reaches the disk on macOS. Its system call is stood in for, since the tests run on Linux."""

import errno
import os
from types import SimpleNamespace

import pytest
from django.db import connection

from database import disk
from packages_app.storage import StorageOutage
from packages_app.storage.folder import FolderStorage

pytestmark = pytest.mark.once


@pytest.fixture
def macos(monkeypatch):
    system = SimpleNamespace(calls=[], error=0)

    def control(descriptor, command):
        system.calls.append(command)
        if system.error:
            raise OSError(system.error, os.strerror(system.error))

    monkeypatch.setattr(disk, "fcntl", SimpleNamespace(fcntl=control, F_FULLFSYNC="full"))
    monkeypatch.setattr(os, "fsync", lambda descriptor: system.calls.append("fsync"))
    return system


@pytest.mark.parametrize(("error", "calls"), [(0, ["full"]), (errno.ENOTSUP, ["full", "fsync"])])
def test_a_file_and_its_two_folders_get_the_fullest_sync_that_there_is(macos, tmp_path, error, calls):
    macos.error = error

    FolderStorage(tmp_path).write("ab/cd", [b"weights"])

    assert macos.calls == calls * 3


def test_a_sync_that_fails_is_not_acknowledged(macos, tmp_path):
    macos.error = errno.EIO

    with pytest.raises(StorageOutage):
        FolderStorage(tmp_path).write("ab/cd", [b"weights"])


def test_sqlite_asks_for_the_full_sync(db):
    with connection.cursor() as cursor:
        assert cursor.execute("PRAGMA fullfsync").fetchone() == (1,)
