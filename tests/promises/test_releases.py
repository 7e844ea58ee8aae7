"""Each archive in releases/ has a data folder and a backup that a release wrote, and what it answered from them."""

import json
import shutil
from pathlib import Path

import pytest

from tests.promises.record import Visitor, answer, as_far_as, next_numbers
from tests.support.commands import assert_verify_passes
from tests.support.instance import Instance, LiveProject

ARCHIVES = sorted(Path(__file__).with_name("releases").glob("*.tar.xz"))
assert ARCHIVES


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def release(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


@pytest.mark.once
@pytest.mark.slow
def test_its_data_folder_opens_whole(release):
    instance = Instance(release)
    try:
        assert_whole(instance.start(), release)
    finally:
        instance.kill()


def test_its_backup_restores_whole(release, make_instance):
    instance = make_instance(empty=True)

    instance.run("restore", release / "backup")

    assert_whole(instance.start(), release)


def assert_whole(instance, release):
    record = json.loads((release / "record.json").read_text())
    for token, method, url, body, then in record["calls"]:
        assert as_far_as(then, answer(instance, token, method, url, body)) == then, f"{method} {url} {body}"
    Visitor(instance, *record["sign_in"]).assert_finds(record["pages"])
    assert_verify_passes(instance)

    # An import remembers what it brought, and no number is used twice.
    instance.run("import_mlflow", release / "mlruns", "--project", record["project"])
    api = LiveProject(instance, record["project"], None, record["token"]).api()
    assert next_numbers(api) == record["next"]
