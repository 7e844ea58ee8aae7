"""What ten times the data costs: 10,000 and 100,000 candidates in an experiment, with 1 and 10 million points.

A write and a single read should cost the same at both sizes, and the rest at most ten times as much.
"""

import argparse
from collections.abc import Callable
from itertools import count
from typing import Any

import msgspec
import requests

from benchmarks.compare import shown
from benchmarks.servers import DATABASES, Client, Server, running
from benchmarks.workloads import expect, median_time, new_run, whole_run

SIZES = [10_000, 100_000]

# Each candidate gets 10 params, 2 tags and 5 metrics of 20 points. Through the API that would take an hour.
FILL = """
from django.db import connection, transaction
from benchmarks.seeding import fill_series
from tracking.models import MetricSeries
numbers = "WITH RECURSIVE n(i) AS (SELECT {0} UNION ALL SELECT i + 1 FROM n WHERE i < {1})".format
new = "c.iid BETWEEN 1000000 + FIRST AND 1000000 + LAST"
score = "((c.iid * 7919 + i * 104729) % 1000003) / 1000003.0"
with transaction.atomic(), connection.cursor() as cursor:
    cursor.execute(f'''{numbers(FIRST, LAST)} INSERT INTO tracking_candidate (project_id, experiment_id, eid, iid, name,
        status, start_time, user_id, author, artifact_uri, created_at, last_activity_at)
        SELECT 1, 2, 'run' || i, 1000000 + i, 'run-' || i, 'FINISHED', i, '', '', '',
        '2026-01-01', '2026-01-01' FROM n''')
    cursor.execute(f'''{numbers(0, 9)} INSERT INTO tracking_param (owner_id, key, value)
        SELECT c.id, 'p' || i, 'v' || (c.iid % CASE WHEN i = 9 THEN 1000000 ELSE i + 2 END)
        FROM tracking_candidate c CROSS JOIN n WHERE {new} ORDER BY 1''')
    cursor.execute(f'''{numbers(0, 1)} INSERT INTO tracking_candidatetag (owner_id, key, value)
        SELECT c.id, 't' || i, 'tag' FROM tracking_candidate c CROSS JOIN n WHERE {new} ORDER BY 1''')
    cursor.execute(f'''{numbers(0, 4)} INSERT INTO tracking_metricseries (candidate_id, key, value, is_nan, step,
        timestamp, minimum, minimum_step, maximum, maximum_step, count)
        SELECT c.id, 'm' || i, {score}, FALSE, 19, 1, {score}, 0, {score}, 0, 0
        FROM tracking_candidate c CROSS JOIN n WHERE {new} ORDER BY 1''')
    fill_series(MetricSeries.objects.filter(count=0, candidate__experiment=2), lambda value: [value] * 20)
"""
# What autovacuum would soon do.
VACUUM = "from django.db import connection; connection.cursor().execute('VACUUM ANALYZE')"
PUBLISH = "from projects.models import Project; Project.objects.update(visibility='public')"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    for database in parser.parse_args().databases:
        with running("shortlist", database) as server:
            client = Client(server)
            big, small = (client.post("experiments/create", name=name)["experiment_id"] for name in ("big", "small"))
            for n in range(100):
                whole_run(client, small, n)
            server.instance.shell(PUBLISH)
            columns = []
            for filled, size in zip([0, *SIZES], SIZES, strict=False):
                server.instance.shell(FILL.replace("FIRST", str(filled + 1)).replace("LAST", str(size)))
                if database == "postgresql":
                    server.instance.shell(VACUUM)
                columns.append({name: median_time(call)[0] for name, call in calls(server, big, small, size).items()})
        print(f"\n| {database}, ms | {' | '.join(f'{size:,}' for size in SIZES)} | Growth |\n|---|--:|--:|--:|")
        for name, first in columns[0].items():
            print(f"| {name} | {shown(first)} | {shown(columns[1][name])} | {shown(columns[1][name] / first)} |")


def calls(server: Server, big: str, small: str, size: int) -> dict[str, Callable[[], Any]]:
    client, steps = Client(server), count()
    own = new_run(client)

    def log(points: int) -> None:
        metrics = [{"key": "m0", "value": 0.5, "timestamp": 1, "step": next(steps)} for _ in range(points)]
        client.post("runs/log-batch", run_id=own, metrics=metrics)

    def search(experiment: str, found: int, **arguments: Any) -> None:
        body = msgspec.json.encode({"experiment_ids": [experiment], "max_results": 10, **arguments})
        expect(client.send("runs/search", body).count(b'"run_uuid"') == found, "a search")

    def page(suffix: str) -> int:
        response = requests.get(f"http://127.0.0.1:{server.port}/default/-/ml/experiments{suffix}", timeout=600)
        expect(response.status_code == 200, "a page")
        return response.content.count(b"\n")

    top = {"filter": "metrics.m1 > 0.2 AND params.p0 = 'v0'", "order_by": ["metrics.m0 DESC"]}
    return {
        "Create a run": lambda: new_run(client),
        "Log a point": lambda: log(1),
        "Log 1,000 points": lambda: log(1000),
        "Get a run": lambda: client.get("runs/get", run_id="run5000"),
        "Get a history": lambda: client.get("metrics/get-history", run_id="run5000", metric_key="m0"),
        "The newest 10": lambda: search(big, 10),
        "One run by a rare param": lambda: search(big, 1, filter="params.p9 = 'v5000'"),
        "Top 10, two filters": lambda: search(big, 10, **top),
        "The same, in a small experiment beside it": lambda: search(small, 10, **top),
        "The list of experiments": lambda: page(""),
        "The experiment's page": lambda: page(f"/{big}"),
        "Its CSV": lambda: expect(page(f"/{big}.csv") == size + 1, "the CSV"),
    }


if __name__ == "__main__":
    main()
