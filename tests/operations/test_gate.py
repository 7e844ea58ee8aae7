"""Which commands start an instance, and which upgrade one."""

import socket
import sqlite3
from contextlib import closing

import pytest
from django.core.management import get_commands

from config import cli
from tests.database.test_migrations import later_release
from tests.support.commands import assert_fails, assert_verify_passes
from tests.support.released import as_release_left_it

MIGRATIONS = "SELECT count(*) FROM django_migrations"


def migrations_in(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(MIGRATIONS).fetchone()[0]


@pytest.fixture
def older(make_instance):
    return as_release_left_it(make_instance(empty=True))


@pytest.mark.once
def test_only_six_commands_start_an_instance():
    starters = cli.UPGRADING_COMMANDS | cli.STARTING_COMMANDS

    assert starters == {"serve", "migrate", "restore", "demo", "create_project", "createsuperuser"}
    assert starters | cli.CODE_COMMANDS <= set(get_commands())


def test_a_command_in_the_wrong_folder_says_where_it_looked_and_makes_nothing(make_instance):
    instance = make_instance(empty=True)
    where = instance.environment.get("SHORTLIST_DATABASE_URL", "").rpartition("/")[2] or str(instance.data_dir)

    for command in (["backup", "copy"], ["verify"], ["gc"], ["shell", "-c", "1"], ["migrate", "--check"]):
        assert_fails(result := instance.run(*command, check=False), "There is no Shortlist here")
        assert where in result.stderr
    instance.run("check")

    assert list(instance.folder.iterdir()) == []
    assert instance.run("create_project", "first").stdout == "1\n"
    assert_verify_passes(instance)


def test_other_commands_leave_an_older_database_as_it_is(older):
    for command in (["backup", "copy"], ["gc"], ["create_project", "new"]):
        assert_fails(older.run(*command, check=False), "is from an older Shortlist")
    assert_fails(older.run("restore", "release/backup", check=False), "This instance is in use")
    with socket.create_server(("127.0.0.1", 0)) as its_server:
        assert_fails(older.run("serve", "--port", its_server.getsockname()[1], check=False), "Cannot listen")

    assert older.run("migrate", "--check", check=False).returncode == 1
    assert "[ ] 0001_initial" in older.run("showmigrations", "traces").stdout


@pytest.mark.once
def test_an_upgrade_of_sqlite_keeps_a_private_copy_or_does_not_begin(older):
    database, copy = (older.data_dir / f"shortlist.sqlite3{suffix}" for suffix in ("", ".before-upgrade"))
    before = migrations_in(database)
    copy.mkdir()

    assert_fails(older.run("migrate", check=False), "Nothing was upgraded, since the database cannot be copied")
    assert migrations_in(database) == before

    copy.rmdir()
    assert str(copy) in older.run("migrate").stderr
    assert migrations_in(copy) == before < migrations_in(database)
    assert copy.stat().st_mode & 0o777 == 0o600
    assert_verify_passes(older)


def test_a_later_release_does_not_upgrade_under_a_running_server(make_instance, tmp_path):
    instance = make_instance().start("--workers=1")
    instance.program = later_release(tmp_path / "code", "")

    assert_fails(instance.run("migrate", check=False), "a server uses it")

    instance.kill()
    assert "9000_later" in instance.run("migrate").stdout


def test_a_worker_takes_the_nodes_lock_again_when_it_is_lost(make_instance):
    code = """
from operations import jobs, nodes
print(nodes.is_any_serving(grace=0))
jobs.keep_serving_lock.run()
print(nodes.is_any_serving(grace=0))
"""
    assert make_instance().shell(code) == "False\nTrue"
