"""A storage has one owner. No copy of that instance can write or delete there."""

import json
import shutil
from types import SimpleNamespace

import pytest
from django.core.management.base import CommandError

from config import environment
from tests.support.api import ok
from tests.support.commands import assert_fails, assert_verify_passes, command, run_until_killed
from tests.support.instance import LiveProject
from tests.support.processes import wait_until
from tests.support.released import as_release_left_it

DROP_ALL_FILES = """
from packages_app.models import PackageFile
PackageFile.objects.all().delete()
"""


def upload(api, name):
    return api.send("PUT", f"{api.artifacts}/candidate:1/{name}", b"weights")


def api_on(instance, project):
    return LiveProject(instance, project.id, project.path, project.token).api()


def assert_refused(response, words):
    assert (response.status_code, words in response.json()["message"]) == (409, True)


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.once)])
def production(request, make_instance, tmp_path):
    storage = request.getfixturevalue("s3").new_storage_url() if request.param == "s3" else tmp_path / "storage"
    instance = make_instance(SHORTLIST_STORAGE_URL=storage).start("--workers=1")
    project = instance.new_project()
    project.api().new_run()
    ok(upload(project.api(), "champion"))
    instance.run("backup", tmp_path / "backup")
    return SimpleNamespace(instance=instance, project=project, storage=storage, backup=tmp_path / "backup")


def test_a_restored_copy_only_reads_the_originals_storage_until_it_claims_it(production, make_instance):
    copy = make_instance(SHORTLIST_STORAGE_URL=production.storage)

    assert "belongs to another instance" in copy.run("restore", production.backup).stderr

    api = api_on(copy.start("--workers=1"), production.project)
    assert "Warning: The file storage belongs to another instance" in copy.log
    assert api.download("candidate:1/champion") == b"weights"
    assert_refused(upload(api, "new"), "claim_storage")
    copy.shell(DROP_ALL_FILES)
    assert_fails(copy.run("gc", "--older-than=0", check=False), "belongs to another instance")
    assert production.project.api().download("candidate:1/champion") == b"weights"

    assert "now owns" in copy.run("claim_storage").stderr
    ok(upload(api, "new"))
    assert_fails(production.instance.run("gc", check=False), "belongs to another instance")
    wait_until(lambda: upload(production.project.api(), "late").status_code == 409, "the former owner to stop")


@pytest.mark.parametrize("production", ["folder"], indirect=True)
def test_a_restore_adds_no_file_to_anothers_storage_and_keeps_a_claim_made_before(production, make_instance):
    [blob] = production.storage.glob("??/*")
    blob.unlink()
    copy = make_instance(SHORTLIST_STORAGE_URL=production.storage)

    assert_fails(copy.run("restore", production.backup, check=False), "Nothing was restored")
    assert not blob.exists()

    copy.run("claim_storage")
    copy.run("restore", production.backup)
    copy.run("gc")
    assert_verify_passes(copy)


@pytest.mark.parametrize("production", ["folder"], indirect=True)
def test_a_plain_copy_of_the_database_is_not_the_owner(production, make_instance, cluster_of_this_pass):
    production.instance.kill()
    copy = make_instance(empty=True, SHORTLIST_STORAGE_URL=production.storage)
    shutil.copytree(production.instance.data_dir, copy.data_dir)
    if cluster_of_this_pass:
        original = production.instance.environment["SHORTLIST_DATABASE_URL"]
        copy.environment["SHORTLIST_DATABASE_URL"] = cluster_of_this_pass.new_database(copy_of=original)

    assert_fails(copy.run("gc", check=False), "the database that this one was copied or moved from")
    production.instance.run("gc")


def test_the_upgrade_claims_a_storage_in_the_data_folder_which_may_then_move(make_instance):
    instance = as_release_left_it(make_instance(empty=True))

    assert "storage" not in instance.run("migrate").stderr

    assert (instance.data_dir / "files/shortlist-owner").exists()
    instance.environment["SHORTLIST_DATA_DIR"] = str(instance.data_dir.rename(instance.folder / "moved"))
    instance.run("gc")


def test_any_other_storage_of_a_release_takes_files_but_loses_none_until_it_is_claimed(make_instance, tmp_path):
    instance, copy = (make_instance(empty=True) for _ in range(2))
    storage = (as_release_left_it(instance).data_dir / "files").rename(tmp_path / "storage")
    instance.environment["SHORTLIST_STORAGE_URL"] = copy.environment["SHORTLIST_STORAGE_URL"] = str(storage)
    record = json.loads((instance.folder / "release/record.json").read_text())
    project = LiveProject(instance, record["project"], None, record["token"])

    run_until_killed(instance, "migrate", at="tracking.series.conversion.execute", call=1)
    assert "shortlist claim_storage" in instance.run("migrate").stderr

    instance.start("--workers=1")
    ok(project.api().send("PUT", f"{project.api().root}/packages/generic/data/1/new", body=b"new"), 201)
    assert_fails(instance.run("gc", check=False), "so nothing is deleted there")
    assert "nothing is written or deleted" in copy.run("restore", instance.folder / "release/backup").stderr
    assert_fails(copy.run("gc", check=False), "is not marked as this instance's")

    instance.run("claim_storage")
    instance.run("gc", "--older-than=0")
    assert_verify_passes(instance)


def test_a_storage_without_the_instances_files_is_claimed_only_by_force(api, tmp_path, settings):
    api.new_run()
    api.upload("candidate:1/lost", b"lost")
    settings.STORAGES = {**settings.STORAGES, "default": environment.storage(str(tmp_path / "new"), tmp_path)}

    assert_refused(upload(api, "new"), "has none of this instance's newest files")
    with pytest.raises(CommandError, match="None of this instance's newest files"):
        command("claim_storage")

    command("claim_storage", "--force")
    ok(upload(api, "new"))
