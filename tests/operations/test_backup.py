import hashlib
import json
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from django.core.management.base import CommandError

from operations.instance import bootstrap_instance, signs_of_use
from projects.models import Project, User
from tests.support import history
from tests.support.commands import assert_fails, assert_verify_passes, command, counts_in, rows_of, run_until_killed
from tests.support.instance import ADMIN_PASSWORD, LiveProject
from tests.support.migrated import migrated_database
from tests.support.processes import ROOT

WRITE_TO_A_FOLDER = "packages_app.storage.folder.FolderStorage.write"


@pytest.fixture(scope="module")
def source(make_module_instance):
    """A running instance with one of everything, and a backup of it."""
    instance = make_module_instance()
    project = instance.start().new_project()
    api = project.api()
    run = history.fill(api)
    # The highest ids and numbers are then no longer in any table.
    api.post("experiments/delete", experiment_id=(gone := api.new_experiment("gone")))
    instance.shell(
        "from operations.purge import *; from tracking.models import Experiment; "
        "e = Experiment.objects.latest('pk'); purge(Actor.operator(e.project), e)"
    )
    backup = instance.folder / "backup"
    result = instance.run("backup", backup)
    state = history.read_back(api, run)
    return SimpleNamespace(**locals())


def api_on(instance, source):
    return LiveProject(instance, source.project.id, source.project.path, source.project.token).api()


def manifest_of(backup):
    return json.loads((backup / "manifest.json").read_text())


def stored_files(folder):
    return sorted(path for path in folder.glob("??/*"))


def test_a_backup_ends_with_counts_and_only_its_owner_can_read_it(source):
    counts = counts_in(source.result.stdout)

    assert (counts["files"], counts["bytes"]) == (3, sum(map(len, history.FILES.values())))
    assert "Tables: 100%" in source.result.stderr
    assert "Files: 100%" in source.result.stderr
    assert {path.stat().st_mode & 0o077 for path in (source.backup, *source.backup.rglob("*"))} == {0}
    subprocess.run(["sha256sum", "--check", "--quiet", "manifest.sha256"], cwd=source.backup, check=True)
    assert not re.search("axes|sessions|django_session", (source.backup / "manifest.json").read_text())
    assert "inf" in {str(cell) for row in rows_of(source.backup, "tracking_metricseries") for cell in row}


def test_a_restore_after_a_first_start_brings_back_everything_with_tokens_and_passwords(source, make_instance):
    target = make_instance(SHORTLIST_ADMIN_PASSWORD="another password").start()
    target.kill()

    assert counts_in(target.run("restore", source.backup).stdout) == counts_in(source.result.stdout)

    api = api_on(target.start(), source)
    assert "Warning" not in target.log
    assert history.read_back(api, source.run) == source.state
    assert int(api.new_experiment("next")) == int(source.gone) + 1
    checks = f"""
from projects.models import User; from tracking.models import Experiment
print(User.objects.get().check_password({ADMIN_PASSWORD!r}), Experiment.objects.get(name='next').pk)"""
    last_id = manifest_of(source.backup)["tables"]["tracking_experiment"]["last_id"]
    assert target.shell(checks) == f"True {last_id + 1}"
    assert_fails(target.run("restore", source.backup, check=False), "This instance is in use")
    assert api.get("experiments/get-by-name", experiment_name="next")
    assert_verify_passes(target)


@pytest.mark.once
def test_a_backup_moves_to_postgresql_and_s3_and_back_unchanged(source, make_instance, postgresql, s3, tmp_path):
    large = make_instance(
        SHORTLIST_DATABASE_URL=migrated_database(postgresql), SHORTLIST_STORAGE_URL=s3.new_storage_url()
    )
    small = make_instance()

    large.run("restore", source.backup)
    large.run("backup", tmp_path / "from-large")
    small.run("restore", tmp_path / "from-large")
    small.run("backup", tmp_path / "from-small")

    first = manifest_of(source.backup)
    for copy in (tmp_path / "from-large", tmp_path / "from-small"):
        assert manifest_of(copy)["files"] == first["files"]
        for name, table in first["tables"].items():
            if name == "tracking_runevent":
                # A restore marks the running candidate, once for each copy, so that nobody is told of its silence.
                assert {row[2] for row in rows_of(copy, name)} == {"run.died"}
                continue
            if name not in ("operations_fact", "packages_app_storageidentity"):
                assert rows_of(copy, name) == rows_of(source.backup, name), name
            assert manifest_of(copy)["tables"][name]["last_id"] == table["last_id"], name
    assert history.read_back(api_on(large.start(), source), source.run) == source.state
    assert_verify_passes(large)


def test_a_killed_restore_is_not_served_and_is_finished_by_the_next(source, make_instance):
    target = make_instance()
    run_until_killed(target, "restore", source.backup, at=WRITE_TO_A_FOLDER, call=3)
    run_until_killed(target, "restore", source.backup, at="database.tables.set_last_id", call=12)

    assert_fails(target.run("serve", "--port", 0, check=False), "has not finished")
    assert_fails(target.run("verify", check=False), "has not finished")

    assert counts_in(target.run("restore", source.backup).stdout) == counts_in(source.result.stdout)
    assert_verify_passes(target)


@pytest.mark.once
def test_a_killed_backup_cannot_be_restored_and_is_finished_by_the_next(source, project, tmp_path):
    backup = tmp_path / "backup"
    run_until_killed(source.instance, "backup", backup, at="operations.backup.folder.Backup.finish", call=1)
    with pytest.raises(CommandError, match="never finished"):
        command("restore", backup)
    _, cut, kept = sorted(stored_files(backup / "files"), key=lambda path: path.stat().st_size)
    cut.write_bytes(b"cu")
    (cut.parent / ("0" * 32)).write_bytes(b"deleted since")
    written = kept.stat().st_mtime_ns

    source.instance.run("backup", backup)

    assert subprocess.run(["diff", "-r", backup / "files", source.backup / "files"]).returncode == 0
    assert kept.stat().st_mtime_ns == written
    assert manifest_of(backup)["files"] == manifest_of(source.backup)["files"]


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.once
@pytest.mark.parametrize("harm", [flip_a_byte, lambda path: path.write_bytes(b""), lambda path: path.unlink()])
@pytest.mark.parametrize("part", ["manifest.json", "manifest.sha256", "files.jsonl.gz", "tables/*point*", "files/*/*"])
def test_a_damaged_backup_is_refused_before_anything_is_written(source, db, settings, tmp_path, part, harm):
    storage = {**settings.STORAGES["default"], "OPTIONS": {"location": tmp_path / "storage"}}
    settings.STORAGES = {**settings.STORAGES, "default": storage}
    backup = shutil.copytree(source.backup, tmp_path / "backup")
    harm(max(backup.glob(part), key=lambda path: path.stat().st_size))

    with pytest.raises(CommandError, match="The backup is damaged"):
        command("restore", backup)

    assert not (tmp_path / "storage").exists()
    assert not Project.objects.exists()
    assert bootstrap_instance().project


@pytest.mark.once
def test_a_newer_format_is_refused_by_name(source, db, tmp_path):
    text = json.dumps({"format": "shortlist-backup", "version": 2, "release": "7.1.0"})
    (tmp_path / "manifest.json").write_text(text)
    (tmp_path / "manifest.sha256").write_text(f"{hashlib.sha256(text.encode()).hexdigest()}  manifest.json\n")

    with pytest.raises(CommandError, match=r"newer Shortlist, 7.1.0: it has format 2"):
        command("restore", tmp_path)


@pytest.mark.once
def test_a_backup_with_an_app_of_a_later_release_is_refused_as_newer(source, db, tmp_path):
    manifest = manifest_of(source.backup)
    text = json.dumps({**manifest, "release": "7.1.0", "migrations": [*manifest["migrations"], ["gateway", "0001_a"]]})
    (tmp_path / "manifest.json").write_text(text)
    (tmp_path / "manifest.sha256").write_text(f"{hashlib.sha256(text.encode()).hexdigest()}  manifest.json\n")

    with pytest.raises(CommandError, match=r"newer Shortlist, 7.1.0: it has the migration gateway.0001_a"):
        command("restore", tmp_path)


@pytest.mark.once
def test_a_wrong_path_is_named_and_left_alone(source, project, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    before = stored_files(tmp_path), manifest_of(source.backup)

    for name, path, words in (
        ("backup", tmp_path, "not an empty folder"),
        ("backup", tmp_path / "notes.txt", "not an empty folder"),
        ("backup", tmp_path / "notes.txt/below", "Not a directory"),
        ("backup", source.backup, "already holds a backup"),
        ("restore", tmp_path, "not the folder of a backup"),
        ("restore", tmp_path / "notes.txt", "not the folder of a backup"),
    ):
        with pytest.raises(CommandError, match=words):
            command(name, path)

    assert (stored_files(tmp_path), manifest_of(source.backup)) == before


@pytest.mark.once
def test_one_lost_file_does_not_cost_the_whole_backup(api, make_instance, tmp_path, capsys):
    run = api.new_run()
    api.upload("candidate:1/lost.txt", b"lost")
    stored_files(tmp_path / "files")[0].unlink()
    api.upload("candidate:1/safe.txt", b"safe")

    with pytest.raises(CommandError, match="not in the backup: 1 of the files"):
        command("backup", tmp_path / "backup")

    assert f"team/vision: lost.txt in run {run}" in capsys.readouterr().err
    target = make_instance()
    assert_fails(target.run("restore", tmp_path / "backup", check=False), "Already damaged")
    assert [path.read_bytes() for path in stored_files(target.data_dir / "files")] == [b"safe"]
    assert counts_in(target.run("verify", check=False).stdout)["problems"] == 1


def test_an_instance_is_empty_until_it_holds_more_than_its_first_start_made(db, client):
    assert signs_of_use() == []
    bootstrap_instance()
    client.force_login(User.objects.get())
    assert signs_of_use() == []

    User.objects.create_user("reviewer")

    assert signs_of_use() == ["users"]


def test_a_backup_is_of_one_moment_and_keeps_no_writer_waiting(source, tmp_path):
    project = source.instance.new_project()
    run = project.api().new_run()
    # Between any two tables, a client's write must succeed.
    source.instance.shell(f"""
import itertools, requests, unittest.mock
from django.core.management import call_command
from operations.backup import create
real, keys = create._write_table, itertools.count()
def with_a_write(*arguments):
    point = dict(run_id={run!r}, key=f"late{{next(keys)}}", value=1, timestamp=1)
    url, token = "{project.url}/ml/mlflow/api/2.0/mlflow/runs/log-metric", {{"PRIVATE-TOKEN": {project.token!r}}}
    requests.post(url, json=point, headers=token, timeout=30).raise_for_status()
    return real(*arguments)
with unittest.mock.patch.object(create, "_write_table", with_a_write):
    call_command("backup", "{tmp_path}/backup")
""")

    before, now = manifest_of(source.backup)["tables"], manifest_of(tmp_path / "backup")["tables"]
    assert len(project.api().run(run)["data"]["metrics"]) == len(now)
    assert now["tracking_metricseries"]["rows"] == before["tracking_metricseries"]["rows"]


LATER_MODEL = """

class Later(models.Model):
    projects = models.ManyToManyField(Project)
    raw = models.BinaryField()
    uuid = models.UUIDField()
    price = models.DecimalField(max_digits=6, decimal_places=2)
    took = models.DurationField()
    day = models.DateField()
    document = models.JSONField(null=True)
"""
# On PostgreSQL the new row awaits the check of its key, and its table is then altered.
LATER_MIGRATIONS = {
    "9003_data": """
    dependencies = [("packages_app", "9002_later")]
    operations = [migrations.RunSQL([
        "UPDATE projects_project SET description = 'migrated'",
        "INSERT INTO packages_app_package (project_id, type, name, version, is_read_only, author, created_at) "
        "SELECT min(id), 'generic', 'a', '1', false, '', min(created_at) FROM projects_project HAVING count(*) > 0",
    ])]
""",
    "9004_index": """
    dependencies = [("packages_app", "9003_data")]
    operations = [migrations.RunSQL("CREATE INDEX later ON packages_app_package (author)")]
""",
    "0001_squashed": """
    replaces = [("packages_app", path.stem) for path in sorted(Path(__file__).parent.glob("*.py"))
                if path.stem[0] == "0" and path.stem != "0001_squashed" or path.stem == "9002_later"]
    parts = [import_module(f"{app}.migrations.{name}").Migration for app, name in replaces]
    dependencies, operations = parts[0].dependencies, [step for part in parts for step in part.operations]
""",
}

MIGRATION = """
from importlib import import_module
from pathlib import Path
from django.db import migrations
class Migration(migrations.Migration):"""
LATER_ROW = """
import datetime, decimal, uuid
from packages_app.models import Later, Project
row = dict(raw=b"\\0\\xff", uuid=uuid.UUID(int=7), price=decimal.Decimal("1.10"), took=datetime.timedelta(1, 2, 3),
           day=datetime.date(2030, 1, 2), document={"a": [1.5, None]})
"""


def test_a_later_release_restores_it_through_its_migrations_and_backs_up_its_new_tables(
    source, make_instance, tmp_path
):
    code = tmp_path / "release"
    shutil.copytree(ROOT, code, ignore=shutil.ignore_patterns(".*", "tests", "docs", "dist", "shortlist-data"))
    with (code / "packages_app/models.py").open("a") as models:
        models.write(LATER_MODEL)
    later, again = make_instance(empty=True), make_instance(empty=True)
    later.program = again.program = [sys.executable, code / "manage.py"]
    later.run("makemigrations", "packages_app", "--name", "later")
    [made] = code.glob("packages_app/migrations/*_later.py")
    made.rename(made.with_name("9002_later.py"))
    for name, body in LATER_MIGRATIONS.items():
        (code / f"packages_app/migrations/{name}.py").write_text(MIGRATION + body)

    later.run("restore", source.backup)
    later.shell(f"{LATER_ROW}Later.objects.create(**row).projects.set(Project.objects.all())")
    later.run("backup", tmp_path / "later")
    again.run("restore", tmp_path / "later")

    found = "print(Later.objects.get(**row).projects.filter(description='migrated').count())"
    assert int(again.shell(LATER_ROW + found)) == manifest_of(source.backup)["tables"]["projects_project"]["rows"]
    assert_verify_passes(again)
    assert_fails(source.instance.run("restore", tmp_path / "later", check=False), "made by a newer Shortlist")
    again.program = source.instance.program
    assert_fails(again.run("verify", check=False), "written by a newer Shortlist")
