"""What a node counts as it works: requests, jobs and workers. Each process has files, which a scrape adds up."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from prometheus_client import Counter, Gauge, Histogram, Metric, multiprocess, values
from prometheus_client.core import GaugeMetricFamily

from jobs.registry import Job
from operations.monitoring.folder import node_folder

METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_JOB_DUE = "shortlist_job_due_timestamp_seconds"


class Counters:
    """No request, job or worker fails because it cannot count.

    If the folder is gone, the library raises errors of several kinds. The scrape says so.
    """

    def __init__(self) -> None:
        # It names this process's files. A worker goes on in those of the one that it replaces, so they stay few.
        self.slot = "arbiter"
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(node_folder())
        values.ValueClass = values.MultiProcessValue(lambda: self.slot)  # type: ignore[no-untyped-call]

        self._requests = Counter(
            "shortlist_http_requests_total", "Requests answered.", ["method", "route", "status"], registry=None
        )
        self._durations = Histogram(
            "shortlist_http_request_duration_seconds",
            "Time from when a thread takes a request until its reply begins.",
            ["route"],
            buckets=BUCKETS,
            registry=None,
        )
        self._in_progress = _gauge_of_live_workers(
            "shortlist_http_requests_in_progress", "Requests that have a thread or wait for one."
        )
        self._threads = _gauge_of_live_workers("shortlist_http_threads", "Threads that the workers have for requests.")
        self._workers = _gauge_of_live_workers("shortlist_workers", "Workers that are running.")
        self._exits = Counter("shortlist_worker_exits_total", "Workers that have ended.", registry=None)
        # Prometheus keeps the label `job` for itself.
        self._job_runs = Counter("shortlist_job_runs_total", "Runs of a job.", ["name", "outcome"], registry=None)
        self._job_seconds = Counter("shortlist_job_seconds_total", "Time spent in a job.", ["name"], registry=None)
        self._job_due = Gauge(_JOB_DUE, "When a job is next due.", ["name"], multiprocess_mode="max", registry=None)
        # Finding a series by its labels takes longer than counting in it.
        self._series = cache(self._find_series)

    def count_request(self, method: str | None, route: str, status: int, seconds: float | None) -> None:
        try:
            requests, durations = self._series(method if method in METHODS else "other", route, status)
            requests.inc()
            if seconds is not None:
                durations.observe(seconds)
        except Exception:
            return

    def expect_job(self, job: Job) -> None:
        """Make the job's series, so that one that never finishes has a lag, and its first failure is an increase."""
        self._job_due.labels(job.name).set_to_current_time()
        for outcome in ("success", "failure"):
            self._job_runs.labels(job.name, outcome)

    def count_job(self, job: Job, seconds: float, succeeded: bool) -> None:
        with suppress(Exception):
            self._job_runs.labels(job.name, "success" if succeeded else "failure").inc()
            self._job_seconds.labels(job.name).inc(seconds)
            if succeeded:
                self._job_due.labels(job.name).set(time.time() + job.every)

    def report_worker(self, threads: int, requests: int) -> None:
        with suppress(Exception):
            self._workers.set(1)
            self._threads.set(threads)
            self._in_progress.set(requests)

    def count_worker_exit(self, slot: str) -> None:
        with suppress(Exception):
            multiprocess.mark_process_dead(slot)  # type: ignore[no-untyped-call]
            self._exits.inc()

    def collect(self) -> Iterator[Metric]:
        """Yield the counts of all processes, living and dead."""
        for family in multiprocess.MultiProcessCollector(None).collect():  # type: ignore[no-untyped-call]
            yield _job_lag(family) if family.name == _JOB_DUE else family

    def _find_series(self, method: str, route: str, status: int) -> tuple[Counter, Histogram]:
        return self._requests.labels(method, route, status), self._durations.labels(route)


@cache
def counters() -> Counters:
    """Return this node's counters. The first call comes before the fork."""
    return Counters()


def _gauge_of_live_workers(name: str, meaning: str) -> Gauge:
    return Gauge(name, meaning, multiprocess_mode="livesum", registry=None)


def _job_lag(due: Metric) -> Metric:
    lag = GaugeMetricFamily("shortlist_job_lag_seconds", "How long a job's next success is overdue.", labels=["name"])
    for sample in due.samples:
        lag.add_metric([sample.labels["name"]], max(0, time.time() - sample.value))
    return lag
