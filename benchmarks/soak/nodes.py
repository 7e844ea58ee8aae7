"""Kills the nodes' processes in turn, and watches the memory of the one worker that is spared."""

import itertools
import os
import signal
import statistics
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from tests.support.processes import wait_until, workers

WORKERS, SAMPLE_SECONDS = 2, 2


class Kill(NamedTuple):
    started: float
    ended: float
    """When what was killed ran again."""


def start(node: Any) -> None:
    node.start(f"--workers={WORKERS}")
    wait_until(lambda: len(workers(node)) == WORKERS, "the workers")


def kill_in_turn(nodes: list[Any], spared: int, every: float, stop: threading.Event) -> list[Kill]:
    """Kill the second node, a worker of the first, and a worker of the second, in turn, until `stop` is set."""
    kills: list[Kill] = []
    for node, is_whole in itertools.cycle([(nodes[1], True), (nodes[0], False), (nodes[1], False)]):
        if stop.wait(every):
            break
        started = time.time()
        if is_whole:
            node.kill()
            (node.folder / "serve.log").rename(node.folder / f"serve-{len(kills)}.log")
            start(node)
        else:
            _kill_worker(node, min(workers(node) - {spared}))
        kills.append(Kill(started, time.time()))
        # Beside the users, so that a purge meets their writes and reads.
        nodes[0].run("gc", "--older-than=0")
    return kills


def _kill_worker(node: Any, pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: len(workers(node) - {pid}) == WORKERS, "a new worker")


def sample_memory(pid: int, stop: threading.Event) -> dict[str, list[float]]:
    """Return the process's PSS and RSS in MB, at even intervals until `stop` is set."""
    samples: dict[str, list[float]] = {"Pss": [], "Rss": []}
    while not stop.wait(SAMPLE_SECONDS):
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        for name, series in samples.items():
            series.append(int(rollup.partition(f"\n{name}:")[2].split()[0]) * 1024 / 1e6)
    return samples


def medians(samples: list[float], parts: int) -> list[float]:
    """Return the median of each of so many equal parts of the time."""
    bounds = [len(samples) * n // parts for n in range(parts + 1)]
    return [statistics.median(samples[low:high]) for low, high in itertools.pairwise(bounds)]


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
