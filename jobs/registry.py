"""Declares jobs, and wakes them.

A job is a function that finds its work in the database and does what is due. No queue or schedule is stored beside
that, so a crash loses nothing and an idle server writes nothing. In return, a call too many must do no harm.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from django.core.exceptions import ImproperlyConfigured
from django.db import transaction


@dataclass
class Job:
    """A registered function. One that loops over much work should return early once `stopping` is set."""

    name: str
    run: Callable[[], float | None]
    every: float
    exclusive: bool = True
    on_stop: Callable[[], None] | None = None
    woken: threading.Event = field(default_factory=threading.Event)
    stopping: threading.Event = field(default_factory=threading.Event)


JOBS: dict[str, Job] = {}


def job(
    *,
    every: float,
    exclusive: bool = True,
    on_stop: Callable[[], None] | None = None,
    woken: threading.Event | None = None,
) -> Callable[[Callable[[], float | None]], Job]:
    """Register a function that each worker calls when it starts, when woken, and after `every` seconds at most.

    The function may return a shorter wait: long work does one batch and returns 0. An `exclusive` job runs in one
    process at a time, on all nodes; any other claims its work itself. `on_stop` runs last, in the job's thread.
    `woken` is for code below this app, which cannot wake a job by its name.

    PostgreSQL drops the lock if it restarts, and the holder is not told, so each transaction must be safe by itself.
    """

    def register(run: Callable[[], float | None]) -> Job:
        if (name := run.__name__) in JOBS:
            raise ImproperlyConfigured(f"Two jobs are named {name}.")
        JOBS[name] = Job(name, run, every, exclusive, on_stop, woken or threading.Event())
        return JOBS[name]

    return register


def wake_on_commit(name: str) -> None:
    """Have this worker run the job once the transaction commits. Outside `serve`, the work waits for `every`."""
    transaction.on_commit(JOBS[name].woken.set)
