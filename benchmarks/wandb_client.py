"""What logging to Shortlist costs a script that calls wandb, against logging offline. It exits non-zero on a miss."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.compare import report_each_database
from benchmarks.servers import Client, Server, running
from benchmarks.workloads import expect
from tests.support.instance import LiveProject
from tests.support.wandb_client import run_client

KEYS, STEPS, ROUNDS = 100, 10_000, 5
MAX_RATIO = 1.1
CLIENTS = {"wandb": "0.32", "wandb19": "0.19"}
SCRIPT = f"""
import random, wandb
keys = [f"layer{{n}}/norm" for n in range({KEYS})]
with wandb.init(project="benchmark") as run:
    for step in range({STEPS}):
        run.log({{key: random.random() for key in keys}})
"""


def seconds(server: Server, client: str, mode: str) -> float:
    """Return how long the script takes, from its start to its exit, with the server at rest before it."""
    live = LiveProject(server.instance, 1, "default", server.headers["Authorization"].removeprefix("Bearer "))
    server.wait_until_folded()
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        run_client(live, client, Path(folder), "-c", SCRIPT, WANDB_MODE=mode)
        return time.perf_counter() - started


def figures(database: str) -> Iterator[tuple[str, float, float | None]]:
    """Yield each figure's name, its value, and what that may be at most."""
    with running("shortlist", database) as server:
        for client, version in CLIENTS.items():
            pairs = [(seconds(server, client, "offline"), seconds(server, client, "online")) for _ in range(ROUNDS)]
            yield f"wandb {version}, offline, s", statistics.median(offline for offline, _ in pairs), None
            yield f"wandb {version}, to Shortlist, s", statistics.median(online for _, online in pairs), None
            ratio = statistics.median(online / offline for offline, online in pairs)
            yield f"wandb {version}, the median of their ratios", ratio, MAX_RATIO
        api = Client(server)
        runs = api.post("runs/search", experiment_ids=["1"])["runs"]
        expect(len(runs) == ROUNDS * len(CLIENTS), "the runs")
        for run in runs:
            points = api.get("metrics/get-history", run_id=run["info"]["run_id"], metric_key="layer7/norm")["metrics"]
            expect([point["step"] for point in points] == list(range(STEPS)), "a history")


if __name__ == "__main__":
    report_each_database(figures, __doc__)
