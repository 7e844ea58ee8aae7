import random
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.management.base import CommandError
from django.db import connection
from django.utils import timezone

from artifacts import files
from artifacts.owners import owner_of
from config import environment
from operations.management.commands.gc import parse_age
from operations.projects import remove_project
from packages_app import sql
from packages_app.models import Blob, DiscardedObject, Package
from packages_app.selectors import Tree
from packages_app.services import blobs
from packages_app.services.packages import copy_read_only
from packages_app.storage import blob_storage
from registry.models import Kind, Model, Version
from registry.services import protections
from tests.support import history
from tests.support.api import assert_missing, content_of, ok
from tests.support.commands import assert_verify_passes, command, counts_in, run_until_killed
from tests.support.factories import make_trace, make_trained_candidate, upload_files
from tests.support.traces import files_of, log
from traces.models import Assessment, Span, SpanAttribute, Trace, TraceLink, TraceMetadata, TraceTag
from tracking.models import Candidate, Experiment, LoggedModel
from tracking.services import experiments

TRACE_TABLES = (Trace, TraceTag, TraceMetadata, TraceLink, Span, SpanAttribute, Assessment)
TRASHABLE = (Candidate, Experiment, LoggedModel, Model, Version)


def ago(**span):
    return timezone.now() - timedelta(**span)


def gc(*arguments):
    """The counts that are not 0. Each call also checks that a dry run foresees them, and changes nothing."""

    def state():
        return [table.objects.count() for table in (*TRASHABLE, Blob, Session)]

    before = state()
    foreseen = command("gc", "--dry-run", *arguments)
    assert state() == before
    assert command("gc", *arguments) == foreseen
    return {name: count for name, count in foreseen.items() if count}


def stored(folder):
    return sorted(path.read_bytes() for path in folder.glob("files/*/*"))


def test_by_default_the_trash_keeps_things_for_thirty_days_and_their_files_a_day_longer(api, tmp_path):
    old, recent, _ = runs = [api.new_run(metrics={"loss": 1}) for _ in range(3)]
    for run in runs:
        api.upload(f"candidate:{run}/id.txt", run.encode())
    Blob.objects.update(created_at=ago(days=90), last_used_at=ago(days=90))
    Candidate.objects.filter(eid=old).update(deleted_at=ago(days=31))
    Candidate.objects.filter(eid=recent).update(deleted_at=ago(days=29))

    assert gc() == {"purged from the trash": 1, "files in their grace period": 1}
    assert len(stored(tmp_path)) == 3
    Blob.objects.update(last_used_at=ago(hours=25))
    assert gc() == {"files removed": 1, "bytes freed": 32}
    assert gc() == {}

    assert set(Candidate.objects.values_list("eid", flat=True)) == set(runs[1:])
    assert stored(tmp_path) == sorted(run.encode() for run in runs[1:])


def test_what_a_version_came_from_stays_and_is_named_until_the_version_goes(api, actor, tmp_path, capsys):
    run = history.fill(api)
    api.post("experiments/delete", experiment_id="1")

    assert gc("--older-than", "0") == {"purged from the trash": 1, "kept for a version": 2}
    assert f"({run}) stays: ranker version 1 came from it." in capsys.readouterr().err
    assert api.download("versions/100001/artifacts/Křivka a.txt") == b"curve"

    protections.lift(actor, Model.objects.get(name="ranker"), Kind.STAGE, "Production")
    api.delete("registered-models/delete", name="ranker")
    counts = gc("--older-than", "0")

    assert (counts["purged from the trash"], counts["files removed"]) == (6, 3)
    assert [table.objects.count() for table in TRASHABLE] == [0, 1, 0, 0, 0]
    assert stored(tmp_path) == []


@pytest.mark.parametrize("seed", range(6))
def test_a_dry_run_foresees_any_mix_of_things_in_the_trash(api, seed):
    chance = random.Random(seed)
    experiments = [api.new_experiment(f"e{n}") for n in range(3)]
    sources = []
    for _ in range(6):
        run = api.new_run(chance.choice(experiments))
        api.upload(f"candidate:{run}/model/a", b"a")
        made = api.post(
            "logged-models", experiment_id=chance.choice(experiments), source_run_id=chance.choice([run, ""])
        )
        sources += [f"runs:/{run}/model", f"models:/{made['model']['info']['model_id']}"]
    for name in "mn":
        api.post("registered-models/create", name=name)
        for source in chance.sample(sources, 3):
            api.post("model-versions/create", name=name, source=source)
    api.delete("registered-models/delete", name="m")
    for rows in (
        Version.objects,
        Candidate.objects,
        LoggedModel.objects,
        Experiment.objects.filter(number__range=(1, 3)),
    ):
        rows.filter(pk__in=[row.pk for row in rows.order_by("pk") if chance.random() < 0.5]).update(
            deleted_at=ago(days=1)
        )

    assert gc("--older-than", "0")["purged from the trash"] >= 4
    assert command("verify")["problems"] == 0


@pytest.mark.parametrize("how", ["overwrite", "delete", "delete the package", "remove the project"])
def test_the_grace_period_counts_from_when_a_file_let_go_of_its_bytes(api, actor, tmp_path, how):
    file = f"{api.root}/packages/generic/tools/1/a.txt"
    ok(api.send("PUT", file, b"old"), 201)
    Blob.objects.update(created_at=ago(days=90), last_used_at=ago(days=90))
    if how == "overwrite":
        api.send("PUT", file, b"new")
    elif how == "remove the project":
        remove_project(actor, confirmation="team/vision")
    else:
        api.send("DELETE", file if how == "delete" else f"{api.root}/packages/{Package.objects.get().pk}")

    assert gc("--older-than", "1h") == {"files in their grace period": 1}
    assert b"old" in stored(tmp_path)
    assert gc("--older-than", "0") == {"files removed": 1, "bytes freed": 3}
    assert b"old" not in stored(tmp_path)


def test_a_running_download_outlasts_the_removal_of_its_file(api):
    api.new_run()
    api.upload("candidate:1/a.txt", b"whole")
    running = api.send("GET", f"{api.artifacts}/candidate:1/a.txt")
    ok(api.send("DELETE", f"{api.artifacts}/candidate:1/a.txt"))

    assert gc("--older-than", "0")["files removed"] == 1
    assert content_of(running) == b"whole"


def test_a_lock_that_is_copying_rows_keeps_their_bytes(api, actor, transactional_db, monkeypatch):
    api.new_run()
    api.upload("candidate:1/a.txt", b"kept")
    owner, copy_files = Candidate.objects.get(), sql.copy_files

    def delete_and_collect():
        try:
            files.delete(actor, owner_of(owner), "a.txt")
            return command("gc", "--older-than", "0")["files removed"]
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        rivals = []

        def between_reading_and_writing(*arguments):
            rivals.append(threads.submit(delete_and_collect))
            wait(rivals, timeout=1)
            return copy_files(*arguments)

        monkeypatch.setattr(sql, "copy_files", between_reading_and_writing)
        locked = copy_read_only(actor, Tree(owner.package_id), "ranker", "1")

    assert [rival.result() for rival in rivals] == [0]
    assert locked.files.get().path == "a.txt"
    assert command("verify") == {"metric series": 0, "files": 1, "bytes": 4, "problems": 0}


def test_an_upload_is_safe_however_long_it_has_been_running(api, actor, monkeypatch):
    api.new_run()
    monkeypatch.setattr(blobs, "HEARTBEAT_SECONDS", 0)

    def chunks():
        Blob.objects.update(created_at=ago(days=2), last_used_at=ago(days=2))
        yield b"slow "
        assert gc("--older-than", "0") == {}
        yield b"upload"

    files.upload(actor, owner_of(Candidate.objects.get()), "a.txt", chunks())

    assert api.download("candidate:1/a.txt") == b"slow upload"


def test_abandoned_uploads_and_expired_sessions_go(project, tmp_path):
    command("claim_storage")
    for name, age in (("dead", 61), ("live", 59)):
        blob = Blob.objects.create(key=f"aa/{name}", last_used_at=ago(minutes=age))
        blob_storage().write(blob.key, [name.encode()])
        Session.objects.create(session_key=name, expire_date=ago(minutes=age - 60))

    assert gc() == {"abandoned uploads": 1, "expired sessions": 1}
    assert stored(tmp_path) == [b"live"]
    assert Session.objects.get().session_key == "live"
    assert not DiscardedObject.objects.exists()


@pytest.mark.once
def test_only_its_own_dead_multipart_uploads_are_aborted(project, settings, s3):
    settings.STORAGES = {**settings.STORAGES, "default": environment.storage(s3.new_storage_url(), None)}
    prefix = blob_storage().location
    running, abandoned, forgotten = (f"{digit * 2}/{digit * 32}" for digit in "123")
    Blob.objects.create(key=running)
    Blob.objects.create(key=abandoned, last_used_at=ago(hours=2))
    staying = {f"{prefix}/{running}", f"{prefix}/someone-elses.tar", f"{prefix}-other/{forgotten}"}
    for key in (*staying, f"{prefix}/{abandoned}", f"{prefix}/{forgotten}"):
        s3.client.create_multipart_upload(Bucket=s3.bucket, Key=key)

    assert gc() == {"abandoned uploads": 1, "unfinished multipart uploads": 2}
    assert {
        each["Key"] for each in s3.client.list_multipart_uploads(Bucket=s3.bucket, Prefix=prefix)["Uploads"]
    } == staying


def test_gc_waits_for_a_backup_and_loses_track_of_nothing_when_killed(make_instance):
    instance = make_instance()
    instance.shell("""
from packages_app.services.blobs import receive
from operations.projects import create_project
project = create_project("own")
for content in (b"1", b"2", b"3"):
    with receive(project, [content]): pass
""")
    run_until_killed(instance, "gc", "--older-than=0", at="packages_app.storage.folder.FolderStorage.remove", call=2)
    assert len(stored(instance.data_dir)) == 2

    def start(*arguments, **environment):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*instance.program, *arguments]
        return subprocess.Popen(command, env={**instance.environment, **environment}, text=True, **pipes)

    paused_backup = f"""
from django.core.management import call_command
from operations.backup.folder import Backup
Backup.finish = lambda *arguments: input("copied\\n")
call_command("backup", "{instance.folder}/backup")
"""
    # On PostgreSQL, another node.
    node = (
        {"SHORTLIST_DATA_DIR": str(instance.folder / "node")}
        if "SHORTLIST_DATABASE_URL" in instance.environment
        else {}
    )
    with start("shell", "--verbosity=0", "-c", paused_backup, **node) as backup:
        assert backup.stdout.readline() == "copied\n"
        with start("gc", "--older-than=0") as collector:
            is_waiting = any("Waiting for a running backup" in line for line in collector.stderr)
            left = stored(instance.data_dir)
            backup.communicate("\n")
            printed, _ = collector.communicate()

    assert (is_waiting, len(left)) == (True, 2)
    assert (collector.returncode, counts_in(printed)["files removed"]) == (0, 0)
    assert stored(instance.data_dir) == []
    assert_verify_passes(instance)


@pytest.mark.once
def test_ages_are_read_as_people_type_them():
    for text in ("36h", "1d12h", "1.5 Days", " 1 day, 12 hours ", "36H", "1d12h0m0s", "2160m", "2160 min"):
        assert parse_age(text) == timedelta(hours=36), text
    assert parse_age("2 weeks") == timedelta(days=14)
    assert parse_age("0") == parse_age("0s") == parse_age("0d") == timedelta()
    for text in ("30", "", "-1d", "soon", "1 month", "1..2d", "1,5d", "9" * 30 + "d"):
        with pytest.raises(CommandError, match="such as 30d"):
            parse_age(text)
    for text in ("6M", "1:30"):
        with pytest.raises(CommandError, match="two ways"):
            parse_age(text)


def test_attachments_are_kept_until_their_trace_is_deleted(api, other_api):
    trace_id = log(api)
    address = f"{files_of(trace_id)}/attachments/label"
    api.upload(address, b"image")
    gc("--older-than", "0")
    assert api.download(address) == b"image"
    assert_missing(other_api.send("GET", f"{other_api.artifacts}/{address}"))

    api.post("traces/delete-traces", experiment_id="0", request_ids=[trace_id])
    gc("--older-than", "0")

    assert (Package.objects.count(), Blob.objects.count()) == (0, 0)


def test_a_purged_experiment_takes_its_traces_but_those_of_a_versions_candidate(api, actor):
    experiment = experiments.create_experiment(actor, "old")
    (source, model), (plain, _) = make_trained_candidate(actor, experiment), make_trained_candidate(actor, experiment)
    api.post("registered-models/create", name="wine")
    api.post("model-versions/create", name="wine", source=f"models:/{model.eid}")
    kept, _ = (
        upload_files(actor, make_trace(actor, each), {"attachments/a": each.eid.encode()}) for each in (source, plain)
    )
    experiments.delete_experiment(actor, experiment)

    gc("--older-than", "0")
    assert (Trace.objects.get(), Span.objects.count()) == (kept, 2)

    api.delete("registered-models/delete", name="wine")
    gc("--older-than", "0")
    assert [table for table in (*TRACE_TABLES, Package, Blob) if table.objects.exists()] == []
