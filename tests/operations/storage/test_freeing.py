"""The job frees the bytes that nothing uses, and no others."""

import io
import zipfile
from uuid import uuid4

import pytest

from operations.blobs import files_lock
from operations.models import RetentionRule
from operations.storage import upkeep
from packages_app.models import Blob, StorageIdentity
from packages_app.services import blobs, ownership
from packages_app.storage import blob_storage
from projects.models import Role
from tests.support.api import ok
from tests.support.commands import command
from tests.support.database import recorded_writes
from tests.support.pages import signed_in
from tests.support.storage import ago, assert_sound, let_a_day_pass, path_of, stored_contents, tend, tend_tomorrow
from tracking.models import Candidate


@pytest.fixture
def with_garbage(api):
    """A run with the file `kept`, and the bytes of one that was deleted."""
    api.new_run()
    for name in ("gone", "kept"):
        api.upload(f"candidate:1/{name}", name.encode())
    ok(api.send("DELETE", f"{api.artifacts}/candidate:1/gone"))


def test_unused_bytes_go_after_a_day_and_the_trash_never_does(api, project, with_garbage):
    Candidate.objects.update(deleted_at=ago(days=999))

    tend()
    assert stored_contents() == [b"gone", b"kept"]
    tend_tomorrow()

    assert (stored_contents(), Candidate.objects.count()) == ([b"kept"], 1)
    assert_sound(project)


def test_a_broken_upload_goes_and_a_running_one_stays(project, with_garbage):
    for name, minutes in (("dead", 61), ("live", 59)):
        blob = Blob.objects.create(project=project, key=f"aa/{name}", last_used_at=ago(minutes=minutes))
        blob_storage().write(blob.key, [name.encode()])

    tend()

    assert stored_contents() == [b"gone", b"kept", b"live"]


def test_nothing_is_freed_while_a_backup_runs(with_garbage):
    with files_lock(shared=True):
        tend_tomorrow()
        assert (len(stored_contents()), Blob.objects.count()) == (2, 2)
    tend()

    assert stored_contents() == [b"kept"]


def test_an_object_that_the_database_does_not_know_is_left_alone(with_garbage):
    blob_storage().write(f"ab/{'ab' * 16}", [b"of a later database"])

    tend_tomorrow()

    assert stored_contents() == [b"kept", b"of a later database"]


@pytest.mark.parametrize("storage", ["of another instance", "unmarked", "without its files"])
def test_nothing_is_freed_in_a_storage_that_is_not_this_instances(with_garbage, storage, caplog):
    if storage == "of another instance":
        blob_storage().write(ownership.MARK_KEY, [b"another"])
    elif storage == "unmarked":
        blob_storage().remove(ownership.MARK_KEY)
    else:
        path_of(Blob.objects.used().get()).unlink()

    tend_tomorrow()

    assert (b"gone" in stored_contents(), Blob.objects.count()) == (True, 2)
    assert "SHORTLIST_STORAGE_URL" in caplog.text


def test_a_database_that_was_put_back_frees_and_purges_nothing_until_it_is_claimed(api, project, with_garbage, caplog):
    tend()
    then = StorageIdentity.objects.get().progress
    api.upload("candidate:1/later", b"later")
    tend()
    StorageIdentity.objects.update(progress=then)
    Candidate.objects.update(deleted_at=ago(days=9))
    RetentionRule.objects.create(project=project, kind="trash", days=1)

    for _ in range(2):
        ok(api.send("PUT", f"{api.root}/packages/generic/tool/1/a", b"since"), 201)
        tend_tomorrow()
    assert (len(stored_contents()), Candidate.objects.count()) == (4, 1)
    assert upkeep.PUT_BACK in caplog.text

    command("claim_storage")
    tend()
    assert (b"gone" in stored_contents(), Candidate.objects.count()) == (False, 0)


def test_a_restored_copy_is_not_taken_for_a_database_that_was_put_back(with_garbage):
    tend()
    StorageIdentity.objects.update(identity=uuid4(), progress=0)

    assert not ownership.is_behind_storage()


def test_a_rule_that_fails_holds_up_no_other_chore(project, with_garbage):
    RetentionRule.objects.create(project=project, kind="unknown", days=1)

    with pytest.raises(KeyError):
        tend_tomorrow()

    assert stored_contents() == [b"kept"]


def test_a_count_that_has_missed_a_change_is_put_right(project, with_garbage):
    Blob.objects.update(is_released=False)

    tend()

    assert project.usage.stored_bytes == len(b"kept")


@pytest.mark.parametrize("what", ["weights/a", "weights"])
def test_a_download_or_a_zip_that_takes_days_keeps_its_bytes(api, project, transactional_db, monkeypatch, what):
    api.new_run()
    contents = {"a": b"a" * 3_000_000, "b": b"b" * 10}
    for name, content in contents.items():
        api.upload(f"candidate:1/weights/{name}", content)
    monkeypatch.setattr(blobs, "HEARTBEAT_SECONDS", 0)
    url = f"/{project.path}/-/ml/candidates/1/artifacts/{what}?download=1"
    chunks = iter(signed_in(project, Role.GUEST).get(url).streaming_content)
    received = next(chunks)
    ok(api.send("DELETE", f"{api.artifacts}/candidate:1/weights"))

    let_a_day_pass()
    received += next(chunks)
    tend()

    assert len(stored_contents()) == (2 if what == "weights" else 1)
    received += b"".join(chunks)
    if what == "weights":
        with zipfile.ZipFile(io.BytesIO(received)) as archive:
            assert {name: archive.read(name) for name in archive.namelist()} == contents
    else:
        assert received == contents["a"]


def test_an_idle_job_writes_nothing(with_garbage):
    tend()
    with recorded_writes() as writes:
        tend()

    assert writes == []
