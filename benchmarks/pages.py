"""How heavy the tracking pages are, and how long the server takes for them on a large experiment.

python -m benchmarks.pages [--database-url postgresql://.../an_empty_database]
"""

import argparse
import gzip
import logging
import os
import random
import re
import statistics
import tempfile
import time
from html import unescape
from typing import TYPE_CHECKING
from urllib.parse import urlencode

import django
from django.db import connection

if TYPE_CHECKING:
    from django.test import Client

ML = "/bench/-/ml"
CANDIDATES, PARAMS, METRICS, POINTS, FILES = 10_000, 20, 10, 1_000_000, 5000
TARGET_MS, TARGET_KB = 200, 150
COMPARED = urlencode({"c": range(2, 12)}, doseq=True)

PAGES = {
    "Experiments": "experiments",
    "Leaderboard": "experiments/1",
    "  last page": "experiments/1?page=200",
    "  filtered, sorted by a param": "experiments/1?filter=metrics.val/loss<0.5+AND+params.lr>1e-4&sort=params.lr",
    "  all columns": "experiments/1?all=1",
    "  at the best step": "experiments/1?objective=val/loss&summary=min",
    "  as a tree": "experiments/1?group=tree",
    "  by parent": "experiments/1?group=parent",
    "  by one param": "experiments/1?group=params&by=width",
    "  by all params but the seed": "experiments/1?group=seeds",
    "Charts": "experiments/1/charts",
    "Candidate with 99 children": "candidates/1",
    "Compare 10": f"candidates/compare?{COMPARED}",
    "Candidate with 1,000,000 points": f"candidates/{CANDIDATES + 1}",
    "  its chart's points": f"candidates/curves?metric=loss&c={CANDIDATES + 1}",
    "  zoomed to a tenth": f"candidates/curves?metric=loss&c={CANDIDATES + 1}&from=400000&to=500000",
    "A folder of 5,000 files": "candidates/2/artifacts",
    "Charts of 10 x 100,000 points": "experiments/3/charts",
    "  its chart's points ": "candidates/curves?metric=loss&c=" + ",".join(str(CANDIDATES + n) for n in range(2, 12)),
}


def fill() -> None:
    from database.transactions import write_transaction
    from operations import files
    from operations.projects import create_project
    from projects.actors import Actor
    from protocol.messages import Metric
    from tracking.services import candidates, experiments
    from tracking.services.logging import log_batch

    actor = Actor.operator(create_project("bench", visibility="public"))
    sweep, single, several = (experiments.create_experiment(actor, name) for name in ("sweep", "single", "several"))
    keys = ["val/loss", *(f"train/m{number}" for number in range(METRICS - 1))]
    chance = random.Random(0)
    with write_transaction():
        parent: dict[str, str] = {}
        for number in range(CANDIDATES):
            made = candidates.create_candidate(actor, sweep, tags=parent if number % 100 else {})
            parent = parent if number % 100 else {"mlflow.parentRunId": made.eid}
            params = {f"fixed{each}": "value" for each in range(PARAMS - 3)}
            params |= {"seed": str(number % 5), "lr": str(10 ** -(number // 5 / 400)), "width": str(number // 5 % 8)}
            points = [Metric(key, chance.random(), step, step) for key in keys for step in range(3)]
            log_batch(actor, made.eid, metrics=points, params=params)
        owner = sweep.candidates.get(iid=2)
        for number in range(FILES):
            files.upload(actor, owner, f"sample-{number}.txt", [b"x"])
        for experiment, length in [(single, POINTS), *[(several, POINTS // 10)] * 10]:
            run_id = candidates.create_candidate(actor, experiment).eid
            for start in range(0, length, 10_000):
                steps = range(start, start + 10_000)
                log_batch(actor, run_id, metrics=[Metric("loss", chance.random(), 10 * at, at) for at in steps])


def get(client: "Client", url: str) -> bytes:
    response = client.get(url, headers={"Accept-Encoding": "gzip"})
    assert response.status_code == 200, (url, response.status_code)
    return response.getvalue()


def timed(client: "Client", url: str) -> tuple[float, float]:
    """Milliseconds on the clock, and of CPU."""
    started, used = time.perf_counter(), time.process_time()
    get(client, url)
    return (time.perf_counter() - started) * 1000, (time.process_time() - used) * 1000


def weight(client: "Client", url: str) -> int:
    """The page, its scripts, styles and icon, and the points of its first six charts, as sent."""
    body = get(client, url)
    html = gzip.decompress(body).decode()
    members = ",".join(re.findall(r'value="([\d,]+)" data-dash', html))
    charts = [urlencode({"metric": unescape(key), "c": members}) for key in re.findall(r'data-metric="(.*?)"', html)]
    more = {*re.findall(r'"(/static/[^"]+)"', html), *(f"{ML}/candidates/curves?{query}" for query in charts[:6])}
    return len(body) + sum(len(get(client, each)) for each in more)


def measure() -> None:
    from django.test import Client

    client = Client(headers={"Host": "localhost"})
    get(client, f"{ML}/experiments/0")
    timings = {name: [timed(client, f"{ML}/{path}") for _ in range(6)] for name, path in PAGES.items()}
    print(f"Targets: {TARGET_MS} ms, {TARGET_KB} KB. CPU is this process's, so it leaves PostgreSQL out.")
    print(f"{'':34}{'first ms':>9}{'CPU':>6}{'later ms':>10}{'CPU':>6}{'cold KB':>9}")
    for name, path in PAGES.items():
        first, *later = timings[name]
        wall, cpu = (statistics.median(each) for each in zip(*later, strict=True))
        size = weight(client, f"{ML}/{path}") / 1000
        missed = "  over" if max(first[0], wall) > TARGET_MS or size > TARGET_KB else ""
        print(f"{name:34}{first[0]:9.0f}{first[1]:6.0f}{wall:10.0f}{cpu:6.0f}{size:9.0f}{missed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url", default="", help="default: SQLite, in a scratch folder")
    url = parser.parse_args().database_url
    for name in [name for name in os.environ if name.startswith("SHORTLIST_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            SHORTLIST_DATA_DIR=folder, SHORTLIST_DATABASE_URL=url, DJANGO_SETTINGS_MODULE="config.settings"
        )
        django.setup()
        from operations import instance, server

        logging.disable(logging.INFO)
        instance.migrate()
        server.collect_static_files()
        fill()
        if url:
            # What autovacuum does within a minute.
            connection.cursor().execute("VACUUM ANALYZE")
        measure()


if __name__ == "__main__":
    main()
