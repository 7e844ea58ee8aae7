"""What a billion points and an experiment of a million candidates cost. It needs 20 GB of disk."""

import argparse
import random
import sys
import time
from array import array
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgspec

from benchmarks.compare import shown
from benchmarks.pages import panel
from benchmarks.servers import DATABASES, Client, Server, running
from benchmarks.workloads import expect, finish, log_batches, median_time, new_run, whole_run, wide_call

CANDIDATES = 1_000_000
LONG_RUNS, LONG_STEPS = 20, 10_000_000
WIDE_RUNS, WIDE_KEYS, WIDE_STEPS = 800, 100, 10_000
FIRST = 1_000_000
"""The iid before the first seeded candidate."""
ML = "/default/-/ml"
LONG, WIDE = ("&".join(f"c={FIRST + start + n}" for n in range(1, 21)) for start in (0, LONG_RUNS))
PAGES = {
    "The list of experiments": "experiments",
    "The leaderboard's first page": "experiments/1",
    "The same, by the lowest value": "experiments/1?objective=val_loss&summary=min",
    "Its Charts tab": "experiments/1/charts",
    "A chart of 20 candidates with 10,000,000 points each": panel("lines", LONG, metrics=["loss"]),
    "The same, zoomed to a hundredth": panel("lines", f"{LONG}&zoom=step~5000000~5100000", metrics=["loss"]),
    "A chart of 20 with 10,000 each": panel("lines", WIDE, metrics=["m0"]),
}
SLOW_PAGES = {
    "The leaderboard, sorted by a param": ("experiments/1?sort=params.p0", 0),
    "The CSV of a tenth of it": (f"experiments/1.csv?filter=iid%3E{FIRST + CANDIDATES * 9 // 10}", CANDIDATES // 10),
    "The CSV of all": ("experiments/1.csv", CANDIDATES),
}


def fill() -> None:
    """Make the experiments 1, a sweep, and 2, of long and wide runs. It runs in the instance's shell."""
    from django.db import connection

    from benchmarks.seeding import copy_series
    from database.transactions import write_transaction
    from projects.models import Project
    from tracking.models import MetricSeries
    from tracking.series.store import store_points

    Project.objects.update(visibility="public")
    runs = 1 + LONG_RUNS + WIDE_RUNS
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Checking the foreign keys would take most of the time.
            cursor.execute("SET session_replication_role = replica")
        for statement in statements(runs):
            cursor.execute(statement)
    chance = random.Random(0)
    for key, steps in ("long", LONG_STEPS), ("wide", WIDE_STEPS):
        for start in range(0, steps, 500_000):
            some = range(start, min(start + 500_000, steps))
            values = array("f", [2 / (1 + 9 * step / steps) + chance.gauss(0, 0.1) for step in some])
            points = [(n, 250 * n + chance.randrange(40), v, False) for n, v in zip(some, values, strict=True)]
            with write_transaction():
                store_points(FIRST + runs, {key: points})
    long, wide = (MetricSeries.objects.get(candidate=FIRST + runs, key=key) for key in ("long", "wide"))
    for pk in range(FIRST + 1, FIRST + runs):
        with write_transaction():
            if pk <= FIRST + LONG_RUNS:
                copy_series(long, [pk], ["loss"])
            else:
                copy_series(wide, [pk], [f"m{n}" for n in range(WIDE_KEYS)])
    if connection.vendor == "postgresql":
        # What autovacuum does within minutes.
        connection.cursor().execute("VACUUM ANALYZE")
        connection.cursor().execute("CHECKPOINT")


def statements(runs: int) -> list[str]:
    """Make the candidates. Each of the sweep has three params and three metrics of one point."""
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})".format
    each = f"FROM tracking_candidate c CROSS JOIN n WHERE c.id > {FIRST + runs} ORDER BY c.id"
    score = "((c.iid * c.iid % 1000003 * 7919 + i * c.iid * 104729) % 1000003 + 1) / 1000003.0"
    return [
        f"""{numbers(runs + CANDIDATES)} INSERT INTO tracking_candidate (id, project_id, experiment_id, eid, iid, name,
            status, start_time, user_id, author, artifact_uri, created_at, last_activity_at)
        SELECT {FIRST} + i, 1, CASE WHEN i > {runs} THEN 2 ELSE 3 END, 'run' || ({FIRST} + i), {FIRST} + i, 'run-' || i,
            CASE WHEN i % 47 = 1 THEN 'FAILED' ELSE 'FINISHED' END, i, 'user', 'user', '{"x" * 80}',
            '2026-01-01 00:00:00', '2026-01-01 00:00:00' FROM n""",
        f"""{numbers(3)} INSERT INTO tracking_param (owner_id, key, value)
        SELECT c.id, 'p' || (i - 1), 'v' || (c.iid % (10 * i + 1)) {each}""",
        f"""{numbers(3)} INSERT INTO tracking_metricseries (candidate_id, key, value, is_nan, step, timestamp, minimum,
            minimum_step, maximum, maximum_step, count)
        SELECT c.id, CASE i WHEN 1 THEN 'val_loss' ELSE 'other' || i END, {score}, FALSE, 0, 1,
            {score}, 0, {score}, 0, 1 {each}""",
    ]


def writes(server: Server) -> dict[str, float]:
    """Return the milliseconds of writes to the sweep."""
    client, steps = Client(server), iter(range(10**9))
    run_id = new_run(client, "1")

    def log_metric() -> None:
        client.post("runs/log-metric", run_id=run_id, key="val_loss", value=9.5, timestamp=1, step=next(steps))

    def median_of_medians(call: Callable[[], Any]) -> float:
        return sorted(median_time(call)[0] for _ in range(5))[2]

    figures = {"Log a point": median_of_medians(log_metric)}
    figures["A whole run"] = median_of_medians(lambda: whole_run(client, "1", next(steps)))
    finish(server, run_id)
    *_, last = log_batches(server, "wide", new_run(client, "1"), list(map(wide_call, range(300))))
    assert last
    return figures | {"A call of 1,000 keys, with its folding": 1000 * 1000 / last[1]}


def reads(server: Server) -> Iterator[tuple[str, float, float | None]]:
    """Yield each read's name, its figure, and what that must stay under."""
    client = Client(Server(server.port, server.pid))

    def load(path: str) -> bytes:
        return client.open("GET", f"{ML}/{path}").read()

    for name, path in PAGES.items():
        milliseconds, answer = median_time(partial(load, path))
        expect(answer.count(b'"y":') == 20 if "panel" in path else b"val_loss" in answer, name)
        yield f"{name}, ms", milliseconds, 1000

    before, peak, points, started = server.memory_mb(), 0.0, 0, time.perf_counter()
    query = f"run_id=run{FIRST + 1}&metric_key=loss"
    response = Client(server).open("GET", f"/api/2.0/mlflow/metrics/get-history?{query}")
    while piece := response.read(20_000_000):
        points, peak = points + piece.count(b"}"), max(peak, server.memory_mb())
    expect(points == LONG_STEPS + 1, "a long history")
    yield "A history of 10,000,000 points, s", time.perf_counter() - started, None
    yield "The memory added by that, MB", max(peak - before, 0), 50

    for name, (path, lines) in SLOW_PAGES.items():
        milliseconds, answer = median_time(partial(load, path))
        expect(answer.count(b"\n") > lines and b"val_loss" in answer, name)
        yield f"{name}, s", milliseconds / 1000, None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    missed = []
    for database in parser.parse_args().databases:
        with running("shortlist", database) as full, running("shortlist", database) as empty:
            for server in (full, empty):
                for name in ("sweep", "training"):
                    Client(server).send("experiments/create", msgspec.json.encode({"name": name}))
            full.instance.shell("from benchmarks.scale import fill; fill()")
            [(points,)] = full.database.execute("SELECT sum(count) FROM tracking_metricseries").fetchall()
            print(f"\n| {database}, {points:,} points | |\n|---|--:|")
            for name, figure, ceiling in reads(full):
                print(f"| {name} | {shown(figure)} |", flush=True)
                missed += [f"{database}: {name}"] if ceiling and figure >= ceiling else []
            for name, server in (("empty", empty), ("full", full)) * 2:
                for what, milliseconds in writes(server).items():
                    print(f"| {what}, on the {name} server, ms | {milliseconds:.2f} |", flush=True)
    sys.exit("\n".join(["", "Missed:", *missed]) if missed else 0)


if __name__ == "__main__":
    main()
