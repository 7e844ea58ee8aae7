"""Commands in a shell that has the server's database, but not its storage."""

import shutil

import pytest
from django.core.management.base import CommandError

from config import environment
from packages_app.models import Blob
from packages_app.services import ownership
from tests.support.commands import command
from tests.support.importing import run_import
from tests.support.mlruns import Mlruns
from tracking.models import Candidate


@pytest.fixture
def wrong(api, settings, tmp_path, monkeypatch):
    """An old copy of the storage. It has the first of two files in use, and not the bytes that were overwritten."""
    monkeypatch.setattr(ownership, "SAMPLE_SIZE", 1)
    api.new_run()
    api.upload("candidate:1/early", b"early")
    folder = shutil.copytree(tmp_path / "files", tmp_path / "old")
    for content in (b"overwritten", b"late"):
        api.upload("candidate:1/late", content)
    settings.STORAGES = {**settings.STORAGES, "default": environment.storage(str(folder), tmp_path)}
    return folder


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_gc_refuses_and_forgets_no_blob(wrong, options):
    with pytest.raises(CommandError, match=f"newest files is in {wrong}. Are SHORTLIST_STORAGE_URL"):
        command("gc", "--older-than", "0", *options)

    assert Blob.objects.count() == 3


@pytest.mark.once
def test_gc_refuses_another_prefix_of_the_bucket_and_takes_the_right_one(api, settings, s3):
    right, other = (environment.storage(s3.new_storage_url(), None) for _ in range(2))
    settings.STORAGES = {**settings.STORAGES, "default": right}
    api.new_run()
    for content in (b"overwritten", b"late"):
        api.upload("candidate:1/late", content)

    settings.STORAGES = {**settings.STORAGES, "default": other}
    with pytest.raises(CommandError, match=f"newest files is in s3://{s3.bucket}/{other['OPTIONS']['location']}"):
        command("gc", "--older-than", "0")
    assert Blob.objects.count() == 2

    settings.STORAGES = {**settings.STORAGES, "default": right}
    assert command("gc", "--older-than", "0")["files removed"] == 1


def test_an_import_refuses(project, wrong, tmp_path):
    mlruns = Mlruns(tmp_path / "mlruns")
    mlruns.run(mlruns.experiment(1, "vision"), {"artifacts/a": "a"})

    assert f"newest files is in {wrong}" in run_import(project, mlruns.path).error
    assert Candidate.objects.count() == 1


def test_a_backup_fails_and_says_where_it_looked(wrong, tmp_path):
    with pytest.raises(CommandError, match=f"1 of the files.* looked for in {wrong}"):
        command("backup", tmp_path / "backup")


def test_one_lost_file_is_not_taken_for_a_wrong_storage(api, tmp_path):
    api.new_run()
    api.upload("candidate:1/empty", b"")
    api.upload("candidate:1/lost", b"lost")
    (tmp_path / "files" / Blob.objects.get(size=4).key).unlink()

    assert command("gc")["files removed"] == 0
