"""How heavy the tracking pages are, and how long the server takes for them on a large experiment.

A first load is the first page that a newly started server renders.
"""

import argparse
import gzip
import json
import random
import re
import statistics
import sys
import time
from html import unescape
from urllib.parse import urlencode

from benchmarks.servers import DATABASES, Client, Server, running

ML = "/bench/-/ml"
CANDIDATES, PARAMS, METRICS, POINTS, FILES = 10_000, 20, 10, 1_000_000, 5000
TARGET_MS, TARGET_KB = 200, 200
FIRST = 1001
"""The iid of the sweep's first candidate. Those of the long series come before it."""
COMPARED = urlencode({"c": range(FIRST + 1, FIRST + 11)}, doseq=True)


def panel(kind: str, query: str, **fields: object) -> str:
    """Return the address from which a panel's script loads it."""
    return f"panel?{query}&" + urlencode({"show": json.dumps({"kind": kind, **fields}), "as": "body"})


def loss(query: str) -> str:
    return panel("lines", query, metrics=["loss"])


PAGES = {
    "Experiments": "experiments",
    "Leaderboard": "experiments/1",
    "  last page": "experiments/1?page=200",
    "  filtered, sorted by a param": "experiments/1?filter=metrics.val/loss<0.5+AND+params.lr>1e-4&sort=params.lr",
    "  all columns": "experiments/1?all=1",
    "  at the best step": "experiments/1?objective=val/loss&summary=min",
    "  sorted at the best step": "experiments/1?objective=val/loss&summary=min&sort=metrics.train/m1",
    "  as a tree": "experiments/1?group=tree",
    "  by parent": "experiments/1?group=parent",
    "  by one param": "experiments/1?group=params&by=width",
    "  by all params but the seed": "experiments/1?group=seeds",
    "Charts": "experiments/1/charts",
    "  of groups": "experiments/1/charts?group=seeds",
    "Sweep": "experiments/1/sweep",
    "  its parallel coordinates": panel("parallel", "experiment=1"),
    "  which params mattered": panel("importance", "experiment=1"),
    "  the best so far": panel("progress", "experiment=1"),
    "  metric against metric": panel("scatter", "experiment=1", x="metrics"),
    "Candidate with 99 children": f"candidates/{FIRST}",
    "Compare 10": f"candidates/compare?{COMPARED}",
    "Candidate with 1,000,000 points": "candidates/1",
    "  its chart's points": loss("c=1"),
    "  zoomed to a tenth": loss("c=1&zoom=step~400000~500000"),
    "  zoomed to a hundredth": loss("c=1&zoom=step~400000~410000"),
    "Charts of 10 x 100,000 points": "experiments/3/charts",
    "  their chart's points": loss("experiment=3"),
    "  theirs, zoomed to a tenth": loss("experiment=3&zoom=step~40000~50000"),
    "A folder of 5,000 files": "candidates/2/artifacts",
}


def fill() -> None:
    """Log what the pages show. It runs in the instance's shell."""
    from django.db import connection

    from artifacts import files
    from artifacts.owners import owner_of
    from benchmarks.seeding import fill_series
    from database.transactions import write_transaction
    from operations.projects import create_project
    from packages_app.models import PackageFile
    from projects.actors import Actor
    from tracking.models import MetricSeries
    from tracking.series.store import store_points
    from tracking.services import candidates, experiments

    actor = Actor.operator(create_project("bench", visibility="public"))
    sweep, single, several = (experiments.create_experiment(actor, name) for name in ("sweep", "single", "several"))
    chance = random.Random(0)
    with write_transaction(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Checking two million foreign keys would take most of the time.
            cursor.execute("SET LOCAL session_replication_role = replica")
        for experiment, length in [(single, POINTS), *[(several, POINTS // 10)] * 10]:
            made = candidates.create_candidate(actor, experiment)
            for start in range(0, length, 10_000):
                points = [(step, 10 * step, chance.random(), False) for step in range(start, start + 10_000)]
                store_points(made.pk, {"loss": points})
        owner = several.candidates.get(iid=2)
        files.upload(actor, owner_of(owner), "sample-0.txt", [b"x"])
        shared = PackageFile.objects.values("package_id", "blob_id").get()
        PackageFile.objects.bulk_create(PackageFile(path=f"sample-{at}.txt", **shared) for at in range(1, FILES))
        for statement in sweep_statements(actor.project.pk, sweep.pk):
            cursor.execute(statement)
        fill_series(
            MetricSeries.objects.filter(candidate__experiment=sweep), lambda each: (each + 0.75, each - 0.25, each)
        )
    if connection.vendor == "postgresql":
        # What autovacuum does within a minute.
        connection.cursor().execute("VACUUM ANALYZE")


def sweep_statements(project: int, experiment: int) -> list[str]:
    """100 parents with 99 children each; 2,000 configurations of 5 seeds. The services would take minutes."""
    numbers = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {})".format
    each = f"FROM tracking_candidate c CROSS JOIN n WHERE c.experiment_id = {experiment}"
    at = f"(c.iid - {FIRST})"
    number = f"CASE i WHEN 0 THEN {at} % 5 WHEN 1 THEN {at} / 5 % 8 WHEN 2 THEN ({at} / 5 + 1) / 1e6 END"
    score = "((c.iid * c.iid * 7919 + i * c.iid * 104729) % 1000003) / 1000003.0"
    return [
        f"""{numbers(CANDIDATES)} INSERT INTO tracking_candidate (id, project_id, experiment_id, eid, iid, name, status,
            start_time, end_time, parent_id, user_id, author, artifact_uri, created_at, last_activity_at)
        SELECT {FIRST} + i, {project}, {experiment}, '0123456789abcdef0123456789' || (100000 + i), {FIRST} + i,
            'trial-' || i, CASE WHEN i % 47 = 1 THEN 'FAILED' ELSE 'FINISHED' END, 1000 * i, 1000 * i + 90000,
            CASE WHEN i % 100 > 0 THEN {FIRST} + i - i % 100 END, 'user', 'user', '{"x" * 80}',
            '2026-01-01 00:00:00', '2026-01-01 00:00:00' FROM n""",
        f"""{numbers(PARAMS)} INSERT INTO tracking_param (owner_id, key, value, number)
        SELECT c.id, CASE i WHEN 0 THEN 'seed' WHEN 1 THEN 'width' WHEN 2 THEN 'lr' ELSE 'fixed' || i END,
            coalesce(CAST({number} AS text), 'value'), {number} {each} ORDER BY 1""",
        f"""{numbers(METRICS)} INSERT INTO tracking_metricseries (candidate_id, key, value, is_nan, step, timestamp,
            minimum, minimum_step, maximum, maximum_step, count)
        SELECT c.id, CASE i WHEN 0 THEN 'val/loss' ELSE 'train/m' || i END, {score} + 0.25, FALSE, 2, 2,
            NULL, NULL, NULL, NULL, 0 {each} ORDER BY 1""",
    ]


def get(client: Client, url: str) -> bytes:
    return client.open("GET", url, **{"Accept-Encoding": "gzip"}).read()


def timed(client: Client, url: str) -> float:
    started = time.perf_counter()
    get(client, url)
    return (time.perf_counter() - started) * 1000


def weight(client: Client, url: str) -> int:
    """The page, its scripts, styles and icon, and its first six panels, as sent."""
    body = get(client, url)
    html = gzip.decompress(body).decode()
    lines = "".join(re.findall(r'data-lines="(.*?)"', html))
    panels = [unescape(f"{url}&as=body&{lines}") for url in re.findall(r'class="title" href="(.*?)"', html)]
    more = {*re.findall(r'"(/static/[^"]+)"', html), *panels[:6]}
    return len(body) + sum(len(get(client, each)) for each in more)


def measure(server: Server) -> list[str]:
    """Prints a row for each page, and gives those that missed a target."""
    missed = []
    for name, path in PAGES.items():
        server.instance.kill()
        server.instance.start("--workers", "1")
        client, url = Client(Server(server.port, server.instance.process.pid)), f"{ML}/{path}"
        first, *later = (timed(client, url) for _ in range(6))
        usual, size = statistics.median(later), weight(client, url) / 1000
        print(f"{name:34}{first:9.0f}{usual:10.0f}{size:9.0f}", flush=True)
        if max(first, usual) > TARGET_MS or size > TARGET_KB:
            missed.append(name.strip())
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    missed = []
    for database in parser.parse_args().databases:
        with running("shortlist", database) as server:
            server.instance.shell("from benchmarks.pages import fill; fill()")
            print(f"\n{database:34}{'first ms':>9}{'later ms':>10}{'cold KB':>9}")
            missed += [f"{database}: {name}" for name in measure(server)]
    sys.exit("\n".join(["", f"Over {TARGET_MS} ms or {TARGET_KB} KB:", *missed]) if missed else 0)


if __name__ == "__main__":
    main()
