"""What training jobs cost: how many a node serves, what a point takes on disk, and how long a write holds the lock."""

import itertools
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import msgspec

from benchmarks.compare import report_each_database
from benchmarks.servers import Client, Server, running
from benchmarks.workloads import expect, finish, new_run, wide_call
from tests.support.instance import Instance

CLIENTS, SECONDS = 8, 10
MAX_BYTES_PER_POINT, MAX_LOCK_MS = 8, 50
_SIZE = {
    "sqlite": "SELECT (page_count - freelist_count) * page_size "
    "FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
    "postgresql": "SELECT pg_total_relation_size('tracking_metricchunk') "
    "+ pg_total_relation_size('tracking_metricseries')",
}


def calls_a_second(nodes: list[Server], keys: int, *, reads_run: bool) -> float:
    """Return how many steps the nodes take in a second, folding included.

    Given a `run_id`, the client's `log_metrics` reads the run first, which `reads_run` stands for.
    """
    runs = [new_run(Client(nodes[0])) for _ in range(CLIENTS)]
    templates = [
        msgspec.json.encode({"run_id": "RUN", "metrics": [each | {"step": -1} for each in wide_call(n, keys)]})
        for n in range(100)
    ]
    started = time.perf_counter()

    def log(at: int) -> int:
        client, own = Client(nodes[at % len(nodes)]), [each.replace(b"RUN", runs[at].encode()) for each in templates]
        for step in itertools.count():
            if time.perf_counter() - started > SECONDS:
                break
            if reads_run:
                client.fetch("runs/get", run_id=runs[at])
            client.send("runs/log-batch", own[step % 100].replace(b'"step":-1', b'"step":%d' % step))
        return step

    with ThreadPoolExecutor(CLIENTS) as pool:
        sent = list(pool.map(log, range(CLIENTS)))
    finish(nodes[0], *runs)
    rate = sum(sent) / (time.perf_counter() - started)
    found = Client(nodes[-1]).get("metrics/get-history", run_id=runs[0], metric_key=wide_call(0, 1)[0]["key"])
    expect(len(found["metrics"]) == sent[0], "a history")
    return rate


def bytes_per_point(server: Server, database: str, keys: int, steps: int) -> float:
    """Return what a finished run takes for each point, with its series and all indexes."""

    def size() -> int:
        if database == "postgresql":
            server.database.execute("VACUUM")
        return int(server.database.execute(_SIZE[database]).fetchone()[0])

    before = size()
    calls = [wide_call(step, keys) for step in range(steps)]
    client, run_id = Client(server), new_run(Client(server))
    for metrics in calls:
        client.post("runs/log-batch", run_id=run_id, metrics=metrics)
    finish(server, run_id)
    return (size() - before) / keys / steps


def print_longest_locks() -> None:
    """Print the longest that a call and a fold held the write lock, in ms. It runs in the instance's shell."""
    from database import transactions
    from jobs.runner import run_jobs
    from operations.jobs import checkpoint_log
    from projects.actors import Actor
    from projects.selectors import get_project
    from tracking.records import Metric
    from tracking.selectors import get_experiment
    from tracking.series.fold import fold_all
    from tracking.services import candidates, logging

    actor, times, lock = Actor.operator(get_project(1)), [], vars(transactions)["sqlite_write_lock"]

    @contextmanager
    def timed_lock(name: str) -> Iterator[None]:
        with lock(name):
            started = time.perf_counter()
            yield
            times.append(1000 * (time.perf_counter() - started))

    vars(transactions)["sqlite_write_lock"] = timed_lock
    longest = {"call": 0.0, "fold": 0.0}
    wide, long = (candidates.create_candidate(actor, get_experiment(actor.project, 0)).eid for _ in range(2))
    with run_jobs([checkpoint_log]):
        for start in range(0, 5000, 250):
            times.clear()
            for step in range(start, start + 250):
                metrics = msgspec.convert(wide_call(step), list[Metric])
                logging.log_batch(actor, wide, metrics=metrics)
                logging.log_batch(
                    actor, long, metrics=[Metric("loss", m.value, step, 1000 * step + n) for n, m in enumerate(metrics)]
                )
            longest["call"] = max(longest["call"], *times)
            times.clear()
            fold_all()
            longest["fold"] = max(longest["fold"], *times)
    print(*longest.values())


def second_node(stack: ExitStack, first: Server) -> Server:
    data = first.instance.data_dir
    shared: dict[str, Any] = {
        "SHORTLIST_DATABASE_URL": first.instance.environment["SHORTLIST_DATABASE_URL"],
        "SHORTLIST_SECRET_KEY": (data / "secret_key").read_text().strip(),
        "SHORTLIST_STORAGE_URL": f"file://{data}/files",
    }
    instance = Instance(first.instance.folder / "second", **shared)
    stack.callback(instance.kill)
    return replace(first, port=instance.start().port)


def figures(database: str) -> Iterator[tuple[str, float, float | None]]:
    """Yield each figure's name, its value, and what that may be at most."""
    with running("shortlist", database) as server, ExitStack() as stack:
        for keys, steps in (1000, 300), (200, 450), (100, 5000):
            size = bytes_per_point(server, database, keys, steps)
            yield f"Bytes a point, {keys:,} keys and {steps:,} steps", size, MAX_BYTES_PER_POINT
        for nodes in ([server], [server, None] if database == "postgresql" else []):
            serving = [each or second_node(stack, server) for each in nodes]
            for keys, reads_run in itertools.product((10, 100, 1000), (False, True)) if serving else ():
                name = f"Steps a second, {len(nodes)} node(s), {keys:,} keys{', reading the run first' * reads_run}"
                yield name, calls_a_second(serving, keys, reads_run=reads_run), None
        if database == "sqlite":
            server.instance.kill()
            call, fold = server.instance.shell("from benchmarks.training import *; print_longest_locks()").split()
            yield "The longest write lock of a call, ms", float(call), MAX_LOCK_MS
            yield "The longest of a fold, ms", float(fold), MAX_LOCK_MS


if __name__ == "__main__":
    report_each_database(figures, __doc__)
