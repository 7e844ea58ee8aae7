"""Processes that share a database run one exclusive job."""

import subprocess
import time

import pytest

from tests.support.postgresql import PostgreSQL
from tests.support.processes import kill_group, wait_until

# Each call reads the database and notes its process. It lasts for as long as the file `hold` is there.
WORKER = """
import os, pathlib, time
from django.db import connection
from jobs import runner
from jobs.registry import job

def note(word):
    with open("events", "a") as file:
        file.write(f"{word} {os.getpid()}\\n")

@job(every=0.05)
def work():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    note("begin")
    time.sleep(0.02)
    while pathlib.Path("hold").exists():
        time.sleep(0.02)
    note("end")

with runner.run_jobs([work]):
    print("running", flush=True)
    time.sleep(300)
"""


@pytest.fixture
def start_worker(tmp_path):
    started = []

    def start(instance):
        command = [*instance.program, "shell", "--verbosity=0", "-c", WORKER]
        options = {"env": instance.environment, "cwd": tmp_path, "start_new_session": True}
        with (tmp_path / "log").open("a") as log:
            started.append(subprocess.Popen(command, stdout=log, stderr=log, **options))
        wait_until(lambda: (tmp_path / "log").read_text().count("running\n") == len(started), "the worker")
        return started[-1]

    (tmp_path / "events").touch()
    yield start
    for process in started:
        kill_group(process)


def events(folder):
    return [(word, int(pid)) for word, pid in map(str.split, (folder / "events").read_text().splitlines())]


def test_one_process_runs_it_at_a_time_and_another_takes_over_from_a_killed_one(make_instance, start_worker, tmp_path):
    instance = make_instance()
    (tmp_path / "hold").touch()
    holder = start_worker(instance)
    wait_until(lambda: events(tmp_path), "the first call")
    others = {start_worker(instance).pid for _ in range(2)}
    time.sleep(0.5)
    assert events(tmp_path) == [("begin", holder.pid)]

    kill_group(holder)
    (tmp_path / "hold").unlink()

    wait_until(lambda: len(seen := events(tmp_path)[1:]) > 40 and {pid for _, pid in seen} == others, "both others")
    later = events(tmp_path)[1:]
    calls = set(zip(later[::2], later[1::2], strict=False))
    assert calls <= {(("begin", pid), ("end", pid)) for pid in others}
    assert "The job work" not in (tmp_path / "log").read_text()


@pytest.mark.once
def test_it_goes_on_after_an_outage_of_the_database_which_is_logged_once(make_instance, start_worker, tmp_path):
    log = tmp_path / "log"
    with PostgreSQL() as cluster:
        instance = make_instance(SHORTLIST_DATABASE_URL=cluster.new_database())
        instance.run("migrate")
        start_worker(instance)
        wait_until(lambda: events(tmp_path), "the first call")
        cluster.stop()
        wait_until(lambda: "waits for the database" in log.read_text(), "the error")
        time.sleep(0.5)
        before = len(events(tmp_path))
        assert log.read_text().count("The job work") == 1
        cluster.start()

        wait_until(lambda: len(events(tmp_path)) > before + 10, "calls after the outage")
        assert "Traceback" not in log.read_text()
