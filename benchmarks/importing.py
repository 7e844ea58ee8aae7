"""Times `import_mlflow` on an mlruns folder, against copying the same folder through the MLflow client.

    python -m benchmarks.importing [--runs 1000]

Each run has 10 metrics of 100 points, 20 params and 5 tags. The client reads the folder and logs to a Shortlist server
in full batches, which is the fastest that it can be used. It exits non-zero if a target is missed.
"""

import argparse
import os
import random
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import requests
import yaml

MANAGE = [sys.executable, str(Path(__file__).resolve().parents[1] / "manage.py")]
METRICS, STEPS = 10, 100

COPY = """
import sys
from mlflow import MlflowClient
from mlflow.entities import Param

source, target = MlflowClient(sys.argv[1]), MlflowClient(sys.argv[2])
experiment = target.create_experiment("sweep")
for run in source.search_runs(["1"], max_results=50_000):
    run_id = target.create_run(experiment, run.info.start_time, run.data.tags).info.run_id
    metrics = [point for key in run.data.metrics for point in source.get_metric_history(run.info.run_id, key)]
    target.log_batch(run_id, metrics, [Param(*pair) for pair in run.data.params.items()])
    target.update_run(run_id, run.info.status)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.1f} s  {self.cpu_seconds:6.1f} s of CPU  {self.megabytes:4.0f} MB at most"


class Instance:
    """A new data folder with one project."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SHORTLIST", "MLFLOW"))}
        self.environment = inherited | {"SHORTLIST_DATA_DIR": str(folder), "MLFLOW_DISABLE_TELEMETRY": "true"}
        self.manage("create_project", "team/benchmark")

    def manage(self, *arguments: str) -> str:
        return subprocess.run(
            [*MANAGE, *arguments], env=self.environment, check=True, capture_output=True
        ).stdout.decode()

    def measure(self, command: list[str], *, points: int, **variables: str) -> Cost:
        """Afterwards the instance must hold that many points."""
        start = time.perf_counter()
        process = subprocess.Popen(command, env=self.environment | variables, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        cost = Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
        with closing(sqlite3.connect(self.folder / "shortlist.sqlite3")) as database:
            [(stored,)] = database.execute("SELECT coalesce(sum(count), 0) FROM tracking_metricseries")
        if status or stored != points:
            sys.exit(f"{command[:3]} ended with status {status} and {stored} points.")
        return cost

    def import_folder(self, mlruns: Path, runs: int) -> Cost:
        return self.measure([*MANAGE, "import_mlflow", str(mlruns), "--project", "1"], points=runs * METRICS * STEPS)

    def copy_through_client(self, mlruns: Path, runs: int) -> Cost:
        token = self.manage("create_token", "--project", "1").strip()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        url = f"http://127.0.0.1:{port}"
        serve = [*MANAGE, "serve", "--port", str(port)]
        with subprocess.Popen(
            serve, env=self.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as server:
            try:
                while server.poll() is None:
                    with suppress(requests.ConnectionError):
                        requests.get(f"{url}/health", timeout=60)
                        break
                    time.sleep(0.2)
                command = [sys.executable, "-c", COPY, mlruns.as_uri(), f"{url}/api/v4/projects/1/ml/mlflow"]
                variables = {"MLFLOW_TRACKING_TOKEN": token, "MLFLOW_ALLOW_FILE_STORE": "true"}
                return self.measure(command, points=runs * METRICS * STEPS, **variables)
            finally:
                server.terminate()


def write_mlruns(folder: Path, runs: int) -> Path:
    numbers, now = random.Random(0), 1_750_000_000_000
    experiment = folder / "1"
    shared: dict[str, object] = {"experiment_id": "1", "lifecycle_stage": "active"}
    about: dict[str, object] = {"name": "sweep", "artifact_location": experiment.as_uri(), "creation_time": now}
    _write(experiment, {"meta.yaml": yaml.safe_dump(shared | about)})
    for number in range(runs):
        run_id, start = f"{numbers.getrandbits(128):032x}", now + number * 1000
        about = {"run_id": run_id, "run_uuid": run_id, "run_name": f"run {number}", "user_id": "trainer", "status": 3}
        about |= {
            "start_time": start,
            "end_time": start + 900,
            "artifact_uri": f"{experiment.as_uri()}/{run_id}/artifacts",
        }
        contents = {"meta.yaml": yaml.safe_dump(shared | about)}
        contents |= {f"params/param{key}": str(numbers.random()) for key in range(20)}
        contents |= {f"tags/tag{key}": f"value {number}" for key in range(5)}
        for key in range(METRICS):
            lines = (f"{start + step} {numbers.random()} {step}\n" for step in range(STEPS))
            contents[f"metrics/metric{key}"] = "".join(lines)
        _write(experiment / run_id, contents)
        (experiment / run_id / "artifacts").mkdir()
    return folder


def _write(folder: Path, contents: dict[str, str]) -> None:
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    costs = {}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for count in (0, runs // 10, runs):
            mlruns, instance = write_mlruns(scratch / f"mlruns{count}", count), Instance(scratch / f"data{count}")
            costs[count] = instance.import_folder(mlruns, count)
            print(f"{f'import_mlflow, {count} runs':32}{costs[count]}", flush=True)
        print(f"{'the same again':32}{instance.import_folder(mlruns, runs)}", flush=True)
        client = Instance(scratch / "client").copy_through_client(mlruns, runs)
        print(f"{f'MLflow client, {runs} runs':32}{client}")
    start_up, small, large = costs.values()
    speed_up, growth = client.seconds / large.seconds, large.seconds / small.seconds
    print(f"{speed_up:.1f} times as fast as the client (target: 5)")
    print(f"Ten times the data takes {growth:.1f} times as long (target: 12)")
    small_run, large_run = ((costs[n].cpu_seconds - start_up.cpu_seconds) * 1000 / n for n in (runs // 10, runs))
    print(f"Without the start-up, a run costs {small_run:.1f} ms of CPU among few, and {large_run:.1f} ms among many")
    sys.exit(speed_up < 5 or growth > 12)


if __name__ == "__main__":
    main()
