"""Feeds the metrics from gunicorn's workers, the requests and the jobs. It is imported only if they are on."""

import itertools
import shutil
import socket
import time
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from gunicorn import util

from config.middleware import Handler
from config.routes import NO_ROUTE, route_of
from config.serving.worker import Worker
from jobs.registry import JOBS, Job, job
from operations.monitoring import scrape, totals  # noqa: F401 (The workers share what is loaded before the fork.)
from operations.monitoring.counters import counters
from operations.monitoring.folder import node_folder


def start_monitoring() -> dict[str, Any]:
    """Start counting from zero, and return the settings that gunicorn needs for it."""
    job(every=totals.EVERY_SECONDS, exclusive=False)(totals.measure_totals)
    try:
        for each in JOBS.values():
            counters().expect_job(each)
    except OSError as error:
        raise ImproperlyConfigured(
            f"The metrics (SHORTLIST_METRICS_TOKEN) have no folder to count in: {error}"
        ) from None
    return {
        "worker_class": "config.serving.monitoring.MonitoredWorker",
        "pre_fork": _assign_slot,
        "child_exit": lambda arbiter, worker: counters().count_worker_exit(worker.slot),
        "on_exit": lambda arbiter: shutil.rmtree(node_folder(), ignore_errors=True),
    }


def count_requests(get_response: Handler) -> Handler:
    """Count and time each request. That is done before its reply is sent, so whatever a client saw is counted."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        started = time.perf_counter()
        response = get_response(request)
        counters().count_request(request.method, route_of(request), response.status_code, time.perf_counter() - started)
        return response

    return middleware


class MonitoredWorker(Worker):
    slot: str

    def init_process(self) -> None:
        counters().slot = self.slot
        _count_gunicorns_refusals()
        super().init_process()

    def every_second(self) -> None:
        super().every_second()
        counters().report_worker(self.cfg.threads, len(self._in_threads))

    def after_job(self, job: Job, seconds: float, succeeded: bool) -> None:
        counters().count_job(job, seconds, succeeded)


def _assign_slot(arbiter: Any, worker: MonitoredWorker) -> None:
    """Give a new worker the lowest number that no living one has."""
    taken = {each.slot for each in arbiter.WORKERS.values()}
    worker.slot = next(slot for slot in map(str, itertools.count()) if slot not in taken)


def _count_gunicorns_refusals() -> None:
    write_error = util.write_error

    def count_and_write(client: socket.socket, status: int, reason: str, cause: str) -> None:
        counters().count_request(None, NO_ROUTE, status, None)
        write_error(client, status, reason, cause)

    util.write_error = count_and_write
