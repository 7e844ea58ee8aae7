"""Runs jobs in one worker of `serve`. Each has a thread, so one that is slow or fails holds up no other."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext

from django.db import InterfaceError, OperationalError, connection

from database.connections import drop_pooled_connections, release_connection
from database.locks import LockTaken, process_lock, refuse_to_wait
from jobs.registry import Job

LOCKED_RETRY_SECONDS = 5
MAX_BACKOFF_SECONDS = 60
STOP_TIMEOUT_SECONDS = 3
_DATABASE_ERRORS = (OperationalError, InterfaceError)

# It is told of each run: the job, the seconds that it took, and whether it succeeded.
Observer = Callable[[Job, float, bool], None]

logger = logging.getLogger("shortlist.jobs")


@contextmanager
def run_jobs(jobs: Collection[Job], after_run: Observer = lambda *_: None) -> Iterator[None]:
    """Run the jobs in the background during the block. A job that is slow to stop ends with the process."""
    threads = [
        threading.Thread(target=_run_until_stopped, args=[job, after_run], name=job.name, daemon=True) for job in jobs
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        for job in jobs:
            job.stopping.set()
            job.woken.set()
        deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
        for thread in threads:
            thread.join(deadline - time.monotonic())


def _run_until_stopped(job: Job, after_run: Observer) -> None:
    """Run the job again and again. A failure is retried with growing pauses, and logged once while it repeats."""
    backoff, last_error = 0.0, None
    while not job.stopping.is_set():
        started = time.monotonic()
        try:
            seconds = _run_once(job)
        except LockTaken:
            # The holder may die, or may have looked for work before ours was committed.
            seconds = min(LOCKED_RETRY_SECONDS, job.every)
        except Exception as error:
            after_run(job, time.monotonic() - started, False)
            if type(error) is not last_error:
                _log_failure(job, error)
            backoff, last_error = min(2 * backoff or 1, job.every, MAX_BACKOFF_SECONDS), type(error)
            # Not `woken`, or else every write would repeat the failure.
            job.stopping.wait(backoff)
            continue
        else:
            after_run(job, time.monotonic() - started, True)
        backoff, last_error = 0, None
        job.woken.wait(seconds)
        job.woken.clear()
    try:
        if job.on_stop:
            job.on_stop()
    except Exception as error:
        _log_failure(job, error)
    connection.close()


def _run_once(job: Job) -> float:
    """Run the job, and return the seconds until the next try. Raise LockTaken if another process is running it."""
    try:
        # On PostgreSQL, waiting for the lock would hold a connection and a snapshot for as long as the job runs.
        with process_lock(f"job-{job.name}", on_wait=refuse_to_wait) if job.exclusive else nullcontext():
            seconds = job.run()
    except _DATABASE_ERRORS:
        drop_pooled_connections()
        raise
    finally:
        release_connection()
    return job.every if seconds is None else min(seconds, job.every)


def _log_failure(job: Job, error: Exception) -> None:
    if isinstance(error, _DATABASE_ERRORS):
        logger.error("The job %s waits for the database: %s", job.name, error)
    else:
        logger.error("The job %s failed", job.name, exc_info=error)
