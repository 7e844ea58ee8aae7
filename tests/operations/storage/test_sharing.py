"""Equal bytes are stored once in a project: by an upload, or later by the job."""

import hashlib
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from unittest import mock

import pytest
from django.core.management.base import CommandError
from django.db import connection

from artifacts import files
from artifacts.owners import generic_owner, owner_of
from database.transactions import write_transaction
from packages_app.models import Blob, BlobQuerySet, PackageFile, ProjectUsage
from packages_app.services import blobs, duplicates, packages
from packages_app.storage import StorageOutage, blob_storage
from registry.services import models, versions
from tests.support.api import ok
from tests.support.commands import command
from tests.support.factories import add_candidate, make_artifact, make_frozen_report, make_trace, upload_files
from tests.support.storage import assert_sound, path_of, stored_contents, tend, tend_tomorrow
from tracking.models import FrozenFile
from tracking.services import logged_models, reports

DAMAGES = {
    "missing": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(b"sa"),
    "one byte changed": lambda path: path.write_bytes(b"sane"),
}


@contextmanager
def as_in_the_first_release():
    """Have each upload keep its own blob."""
    with mock.patch.object(BlobQuerySet, "equal_to", lambda self, blob: self.none()):
        yield


def give_to_every_kind_of_holder(actor):
    """Store `same` seven times. The wandb artifact comes late, so that the shared blob has to gain its MD5."""
    candidate = upload_files(actor, add_candidate(actor, "a"), {"model/weights": b"same", "plot.png": b"same"})
    model = logged_models.create_logged_model(actor, candidate.experiment, source_run_id=candidate.eid)
    upload_files(actor, model, {"weights": b"same"})
    upload_files(actor, make_trace(actor, candidate), {"attachments/a": b"same"})
    files.upload(actor, generic_owner(actor, "tool", "1"), "a", [b"same"])
    frozen = files.upload(actor, owner_of(candidate), "gone.png", [b"same"])
    report = make_frozen_report(actor, candidate.experiment, frozen.blob)
    files.delete(actor, owner_of(candidate), "gone.png")
    make_artifact(actor, candidate, "same")
    versions.create_version(actor, models.create_model(actor, "m"), source=f"runs:/{candidate.eid}/model")
    return candidate, report


def test_every_kind_of_holder_shares_one_blob(actor):
    candidate, _ = give_to_every_kind_of_holder(actor)

    assert stored_contents() == [b"same"]
    assert (PackageFile.objects.count(), Blob.objects.get().md5) == (7, hashlib.md5(b"same").hexdigest())
    assert candidate.media.get().file.path == "plot.png"
    assert_sound(actor.project)


def test_shared_bytes_stay_until_their_last_holder_has_gone(actor):
    _, report = give_to_every_kind_of_holder(actor)
    for package_id in set(PackageFile.objects.values_list("package", flat=True)):
        with write_transaction():
            blobs.start_grace_period(held := PackageFile.objects.filter(package=package_id))
            held.delete()
        tend_tomorrow()
        assert stored_contents() == [b"same"]

    reports.thaw(actor, report)
    tend()
    assert stored_contents() == [b"same"]
    tend_tomorrow()
    assert (stored_contents(), ProjectUsage.objects.get().stored_bytes) == ([], 0)


def test_nothing_is_shared_between_projects(api, other_api):
    for each in (api, other_api):
        each.upload(f"candidate:{each.new_run()}/a", b"same")
    tend_tomorrow()

    assert stored_contents() == [b"same", b"same"]
    PackageFile.objects.update(blob=Blob.objects.earliest("pk"))
    with pytest.raises(CommandError, match="damaged"):
        command("verify")


def test_verify_finds_a_wrong_count(api):
    api.upload(f"candidate:{api.new_run()}/a", b"four")
    ProjectUsage.objects.update(stored_bytes=5)

    with pytest.raises(CommandError, match="damaged"):
        command("verify")


def test_a_second_copy_of_a_table_is_still_recognised_as_one(actor):
    table = b'{"columns": ["a"], "data": [[1]]}'
    made = [upload_files(actor, add_candidate(actor, name), {"t.json": table}) for name in "ab"]

    assert [each.media.get().kind for each in made] == ["table", "table"]


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_good_copy_is_kept_and_mends_the_files_of_a_damaged_one(api, project, damage):
    api.new_run()
    api.upload("candidate:1/old", b"same")
    DAMAGES[damage](path_of(Blob.objects.get()))

    api.upload("candidate:1/new", b"same")
    assert api.download("candidate:1/new") == b"same"
    tend()
    tend_tomorrow()

    assert api.download("candidate:1/old") == b"same"
    assert stored_contents() == [b"same"]
    assert_sound(project)


@pytest.mark.parametrize("trouble", ["slow", "outage"])
def test_an_equal_blob_that_cannot_be_read_in_time_is_left_to_the_job(
    api, project, monkeypatch, trouble, django_capture_on_commit_callbacks
):
    api.new_run()
    api.upload("candidate:1/a", b"same")
    blobs.merge_is_due.clear()
    with monkeypatch.context() as patch, django_capture_on_commit_callbacks(execute=True):
        if trouble == "slow":
            patch.setattr(blobs, "CHECK_SECONDS", 0)
        else:
            patch.setattr(blobs, "is_intact", mock.Mock(side_effect=StorageOutage))
        api.upload("candidate:1/b", b"same")
    assert (len(stored_contents()), blobs.merge_is_due.is_set()) == (2, True)

    tend()
    tend_tomorrow()

    assert stored_contents() == [b"same"]
    assert_sound(project)


def test_a_refused_copy_leaves_the_shared_bytes_alone(api, project):
    api.new_run()
    api.upload("candidate:1/a", b"same")

    with mock.patch.object(packages, "put_file", side_effect=StorageOutage):
        assert api.send("PUT", f"{api.artifacts}/candidate:1/b", b"same").status_code == 503

    assert (stored_contents(), Blob.objects.count(), api.download("candidate:1/a")) == ([b"same"], 1, b"same")
    assert_sound(project)


def test_a_copy_that_cannot_be_removed_is_accepted_and_freed_later(api):
    api.new_run()
    api.upload("candidate:1/a", b"same")
    with mock.patch.object(blob_storage(), "remove", side_effect=StorageOutage):
        api.upload("candidate:1/b", b"same")
    assert len(stored_contents()) == 2

    tend_tomorrow()

    assert (stored_contents(), api.download("candidate:1/b")) == ([b"same"], b"same")


@pytest.mark.parametrize(("module", "step"), [(blobs, "is_intact"), (packages, "put_file")])
def test_an_upload_survives_the_removal_of_the_blob_that_it_is_about_to_share(
    api, actor, transactional_db, monkeypatch, module, step
):
    api.new_run()
    ok(api.send("PUT", f"{api.root}/packages/generic/tool/1/a", b"same"), 201)
    real, rivals = getattr(module, step), []

    def delete_and_collect():
        try:
            files.delete(actor, generic_owner(actor, "tool", "1"), "a")
            command("gc", "--older-than", "0")
        finally:
            connection.close()

    def with_a_rival(*arguments, **options):
        if step == "is_intact":
            verdict = real(*arguments, **options)
            threads.submit(delete_and_collect).result()
            return verdict
        rivals.append(threads.submit(delete_and_collect))
        wait(rivals, timeout=1)
        return real(*arguments, **options)

    monkeypatch.setattr(module, step, with_a_rival)
    with ThreadPoolExecutor() as threads:
        api.upload("candidate:1/b", b"same")

    assert [rival.result() for rival in rivals] == [None] * len(rivals)
    assert (stored_contents(), api.download("candidate:1/b")) == ([b"same"], b"same")
    assert_sound(actor.project)


def test_the_job_merges_the_duplicates_of_every_kind_of_holder(actor):
    with as_in_the_first_release():
        give_to_every_kind_of_holder(actor)
    assert len(stored_contents()) == 7

    tend()
    assert len(stored_contents()) == 7, "A download may have begun."
    assert ProjectUsage.objects.get().stored_bytes == 4
    tend_tomorrow()

    assert stored_contents() == [b"same"]
    assert (PackageFile.objects.count(), FrozenFile.objects.get().blob) == (7, Blob.objects.get())
    assert_sound(actor.project)


def test_a_merge_that_is_stopped_after_each_step_still_ends(actor, monkeypatch):
    with as_in_the_first_release():
        upload_files(actor, add_candidate(actor, "a"), {f"f{n}": b"%d" % (n % 2) for n in range(10)})
    monkeypatch.setattr(duplicates, "ROWS_PER_STEP", 2)

    steps = 0
    while next(duplicates.merge_duplicates(), 0):
        steps += 1
        assert_sound(actor.project)

    assert (steps, Blob.objects.used().count()) == (4, 2)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_merge_keeps_a_copy_that_it_has_found_right(actor, damage):
    with as_in_the_first_release():
        upload_files(actor, add_candidate(actor, "a"), dict.fromkeys("abc", b"same"))
    first, second, third = Blob.objects.order_by("pk")
    for blob in (first, third):
        DAMAGES[damage](path_of(blob))

    tend()
    tend_tomorrow()

    assert (Blob.objects.get(), stored_contents()) == (second, [b"same"])
    assert_sound(actor.project)


def test_copies_that_are_all_damaged_stay_as_they_are(actor):
    with as_in_the_first_release():
        upload_files(actor, add_candidate(actor, "a"), dict.fromkeys("ab", b"same"))
    for blob, content in zip(Blob.objects.all(), (b"sane", b"tame"), strict=True):
        path_of(blob).write_bytes(content)

    tend()
    tend_tomorrow()

    assert stored_contents() == [b"sane", b"tame"]
