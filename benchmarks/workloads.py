"""The work that every server gets. Each workload gives its figure, and fails if the server's answers are wrong."""

import hashlib
import math
import random
import statistics
import tempfile
import threading
import time
from array import array
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from benchmarks.servers import Client, Server

SECONDS = 1
ROUNDS = 7
RUNS = 3000
HISTORY = 100_000
WIDE_KEYS, WIDE_STEPS = 1000, 300
FILE_MEGABYTES = 1000

Steps = Iterator[tuple[str, float] | None]
"""A figure, or None after work that is not timed. Between two steps, the other servers take theirs."""


def measure_all(server: Server, *, files: bool) -> Steps:
    yield "ready", server.ready_seconds
    if server.restart_seconds:
        yield "restart", server.restart_seconds
    else:
        yield None
    time.sleep(3)  # Until each job has run.
    yield "idle", server.memory_mb()
    log_metric(server, 8, seconds=1)  # Warms up every worker.
    for _ in range(ROUNDS):
        yield "metric_1", log_metric(server, 1)
        yield "metric_8", log_metric(server, 8)
    yield from batches_and_history(server)
    yield from wide_batches(server)
    yield from runs_and_searches(server)
    if files:
        yield from large_file(server)


def log_metric(server: Server, clients: int, seconds: float = SECONDS) -> float:
    """Return the calls a second, with each client logging to a run of its own."""
    runs = [new_run(Client(server)) for _ in range(clients)]
    started = time.perf_counter()

    def log(run_id: str) -> int:
        client, step = Client(server), 0
        while time.perf_counter() - started < seconds:
            client.post("runs/log-metric", run_id=run_id, key="loss", value=step / 7, timestamp=step + 1, step=step)
            step += 1
        return step

    with ThreadPoolExecutor(clients) as pool:
        sent = list(pool.map(log, runs))
    finish(server, *runs)
    rate = sum(sent) / (time.perf_counter() - started)
    for run_id, steps in zip(runs, sent, strict=True):
        check_history(history(Client(server), run_id), steps)
    return rate


def batches_and_history(server: Server) -> Steps:
    points = [{"key": "loss", "value": step / 7, "timestamp": step + 1, "step": step} for step in range(HISTORY)]
    for _ in range(3):
        run_id = new_run(Client(server))
        yield from log_batches(server, "batch", run_id, [points[n : n + 1000] for n in range(0, HISTORY, 1000)])
    for _ in range(3):
        milliseconds, answer = median_time(partial(history, Client(server), run_id))
        check_history(answer, HISTORY)
        yield "history", milliseconds


def wide_batches(server: Server) -> Steps:
    run_id, calls = new_run(Client(server)), list(map(wide_call, range(WIDE_STEPS)))
    yield from log_batches(server, "wide", run_id, calls)
    for at in (0, WIDE_KEYS - 1):
        answer = Client(server).get("metrics/get-history", run_id=run_id, metric_key=calls[0][at]["key"])
        found = sorted((point.get("step", 0), point["value"]) for point in answer["metrics"])
        expect(found == [(step, call[at]["value"]) for step, call in enumerate(calls)], "a wide run's history")


def wide_call(step: int, keys: int = WIDE_KEYS) -> list[dict[str, Any]]:
    """Return one step of a training run: float32 values that drift with noise, about four times a second."""
    chance = random.Random(step)
    timestamp = 1_800_000_000_000 + 250 * step + chance.randrange(40)
    values = array("f", [(1 + key % 7) / (1 + step / 100) + chance.gauss(0, 0.1) for key in range(keys)])
    return [
        {"key": f"gradients/layer{key}.weight", "value": value, "timestamp": timestamp, "step": step}
        for key, value in enumerate(values)
    ]


def log_batches(server: Server, name: str, run_id: str, calls: list[list[dict[str, Any]]]) -> Steps:
    """Send the calls in five turns, and finish the run. The figure is the points a second, folding included."""
    bodies = [msgspec.json.encode({"run_id": run_id, "metrics": metrics}) for metrics in calls]
    size, seconds, frames = len(bodies) // 5, 0.0, server.frames()
    for start in range(0, len(bodies), size):
        yield None
        expect(server.frames() == frames, "the clock, by folding in another server's turn,")
        client, started = Client(server), time.perf_counter()
        for body in bodies[start : start + size]:
            client.send("runs/log-batch", body)
        if start + size >= len(bodies):
            finish(server, run_id)
        seconds += time.perf_counter() - started
        frames = server.frames()
    yield name, sum(map(len, calls)) / seconds


def finish(server: Server, *run_ids: str) -> None:
    client = Client(server)
    for run_id in run_ids:
        client.post("runs/update", run_id=run_id, status="FINISHED", end_time=2)
    server.wait_until_folded()


def runs_and_searches(server: Server) -> Steps:
    experiment = Client(server).post("experiments/create", name="sweep")["experiment_id"]
    numbers = iter(range(RUNS))

    def log_runs(most: int, seconds: float) -> int:
        client, started, logged = Client(server), time.perf_counter(), 0
        for n in islice(numbers, most):
            whole_run(client, experiment, n)
            logged += 1
            if time.perf_counter() - started > seconds:
                break
        return logged

    for _ in range(ROUNDS):
        started, logged = time.perf_counter(), log_runs(RUNS // ROUNDS, SECONDS)
        server.wait_until_folded()
        yield "runs", logged / (time.perf_counter() - started)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: log_runs(RUNS, math.inf), range(4)))
    yield None

    matching = [n for n in range(RUNS) if n % 2 == 0 and run_metrics(n)["m1"] > 0.2]
    best = [f"run-{n}" for n in sorted(matching, key=lambda n: -run_metrics(n)["m0"])]
    for name, size in [("top_10", 10), ("top_1000", 1000)] * 3:
        search = {"experiment_ids": [experiment], "max_results": size, "order_by": ["metrics.m0 DESC"]}
        body = msgspec.json.encode(search | {"filter": "metrics.m1 > 0.2 AND params.p0 = 'v0'"})
        milliseconds, answer = median_time(partial(Client(server).send, "runs/search", body))
        runs = msgspec.json.decode(answer)["runs"]
        expect([run["info"]["run_name"] for run in runs] == best[:size], "the runs or their order")
        expect(all(len(r["data"]["params"]) == 50 and len(r["data"]["metrics"]) == 20 for r in runs), "a run's data")
        yield name, milliseconds


def large_file(server: Server) -> Steps:
    client = Client(server)
    path = f"/api/2.0/mlflow-artifacts/artifacts/0/{new_run(client)}/artifacts/weights.bin"
    before, peak, done = server.memory_mb(), [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            peak.append(server.memory_mb())

    with tempfile.TemporaryFile() as file:
        block = random.Random(0).randbytes(10**6)
        file.writelines(n.to_bytes(4) + block[4:] for n in range(FILE_MEGABYTES))
        file.seek(0)
        checksum = hashlib.file_digest(file, "sha256").digest()
        file.seek(0)
        threading.Thread(target=watch, daemon=True).start()
        client, started = Client(server), time.perf_counter()
        client.open("PUT", path, file, **{"Content-Length": str(FILE_MEGABYTES * 10**6)}).read()
        upload = time.perf_counter() - started
    started, buffer, response = time.perf_counter(), bytearray(1024**2), client.open("GET", path)
    while response.readinto(buffer):
        pass
    download = time.perf_counter() - started
    done.set()
    expect(hashlib.file_digest(client.open("GET", path), "sha256").digest() == checksum, "the file")
    yield from {"upload": upload, "download": download, "transfer_memory": max(0, max(peak) - before)}.items()


def new_run(client: Client, experiment: str = "0", name: str = "run", start_time: int = 1) -> str:
    run = client.post("runs/create", experiment_id=experiment, run_name=name, start_time=start_time)["run"]
    return str(run["info"]["run_id"])


def whole_run(client: Client, experiment: str, n: int) -> None:
    run_id = new_run(client, experiment, f"run-{n}", n + 1)
    client.post(
        "runs/log-batch",
        run_id=run_id,
        params=[{"key": f"p{k}", "value": f"v{n % (k + 2)}"} for k in range(50)],
        metrics=[{"key": key, "value": value, "timestamp": 1, "step": 0} for key, value in run_metrics(n).items()],
        tags=[{"key": f"t{k}", "value": f"tag {n % 7}"} for k in range(10)],
    )
    client.post("runs/update", run_id=run_id, status="FINISHED", end_time=n + 2)


def run_metrics(n: int) -> dict[str, float]:
    chance = random.Random(n)
    return {f"m{k}": chance.random() for k in range(20)}


def history(client: Client, run_id: str) -> bytes:
    return client.fetch("metrics/get-history", run_id=run_id, metric_key="loss")


def check_history(answer: bytes, steps: int) -> None:
    points = sorted((point.get("step", 0), point["value"]) for point in msgspec.json.decode(answer)["metrics"])
    expect(points == [(step, step / 7) for step in range(steps)], "a history")


def median_time(call: Callable[[], Any]) -> tuple[float, Any]:
    """Return the median milliseconds of as many calls as fit in two seconds (1 to 51), and the last answer."""
    times: list[float] = []
    while sum(times) < 2 and len(times) < 51:
        started = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000, answer


def expect(is_right: bool, what: str) -> None:
    if not is_right:
        raise RuntimeError(f"The server got {what} wrong.")
