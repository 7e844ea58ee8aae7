"""The runner, in this process."""

import threading
import time

import pytest
from django.db import OperationalError

from database.locks import LockTaken
from jobs import runner
from jobs.registry import Job
from jobs.runner import run_jobs
from tests.support.processes import wait_until

pytestmark = pytest.mark.once

HOUR = 3600


def scripted(name, *steps, every=0.01, **options):
    """A job whose calls return or raise the steps in turn, and then return None; and the list of its calls."""
    calls, remaining = [], iter(steps)

    def run():
        calls.append(time.monotonic())
        if isinstance(step := next(remaining, None), Exception):
            raise step
        return step

    return Job(name, run, every, exclusive=False, **options), calls


def test_a_job_runs_at_the_start_and_again_while_it_asks_to_and_then_rests():
    batches, calls = scripted("batches", 0, 0.01, every=HOUR)
    with run_jobs([batches]):
        wait_until(lambda: len(calls) >= 3, "three calls", 10)
        time.sleep(0.1)
    assert len(calls) == 3


def test_a_job_cannot_ask_for_a_longer_wait_than_its_interval():
    patient, calls = scripted("patient", HOUR)
    with run_jobs([patient]):
        assert wait_until(lambda: len(calls) >= 2, "the second call", 10)


def test_a_wake_up_during_a_call_is_not_lost():
    calls = []

    def run():
        if not calls:
            busy.woken.set()
        calls.append(None)

    busy = Job("busy", run, HOUR, exclusive=False)
    with run_jobs([busy]):
        assert wait_until(lambda: len(calls) == 2, "the second call", 10)


def test_a_job_that_fails_or_hangs_holds_up_no_other(monkeypatch):
    monkeypatch.setattr(runner, "STOP_TIMEOUT_SECONDS", 0.1)
    release = threading.Event()
    hanging = Job("hanging", release.wait, HOUR, exclusive=False)
    failing, failures = scripted("failing", *[ValueError("bug")] * 10_000)
    healthy, calls = scripted("healthy")
    with run_jobs([hanging, failing, healthy]):
        assert wait_until(lambda: len(failures) >= 3 and len(calls) >= 3, "calls of both", 10)
    release.set()


def test_the_observer_hears_of_each_run_but_not_of_one_that_another_process_had():
    watched, _ = scripted("watched", None, LockTaken(), ValueError("bug"), LockTaken(), None)
    heard = []
    with run_jobs([watched], lambda job, seconds, succeeded: heard.append((job.name, succeeded))):
        wait_until(lambda: len(heard) >= 4, "the runs", 10)
    assert heard[:4] == [("watched", True), ("watched", False), ("watched", True), ("watched", True)]


def test_a_failure_is_retried_and_logged_once_until_it_changes_or_the_job_recovers(caplog):
    bug, outage = ValueError("bug"), OperationalError("gone")
    failing, calls = scripted("failing", bug, bug, outage, outage, None, outage)
    with run_jobs([failing]):
        wait_until(lambda: len(calls) >= 7, "the retries", 10)
    assert [(record.message, bool(record.exc_info)) for record in caplog.records] == [
        ("The job failing failed", True),
        ("The job failing waits for the database: gone", False),
        ("The job failing waits for the database: gone", False),
    ]


def test_a_wake_up_does_not_cut_short_the_pause_after_a_failure(monkeypatch):
    monkeypatch.setattr(runner, "MAX_BACKOFF_SECONDS", 0.2)
    failing, calls = scripted("failing", ValueError("bug"), every=HOUR)
    failing.woken.set()
    with run_jobs([failing]):
        wait_until(lambda: len(calls) >= 2, "the retry", 10)
    assert calls[1] - calls[0] >= 0.2


def test_a_stop_ends_a_resting_job_and_runs_on_stop_in_its_thread():
    threads = []
    resting, calls = scripted("resting", every=HOUR, on_stop=lambda: threads.append(threading.current_thread()))
    with run_jobs([resting]):
        wait_until(lambda: calls, "the first call", 10)
    assert [(thread.name, thread.is_alive()) for thread in threads] == [("resting", False)]
