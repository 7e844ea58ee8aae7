"""Times `import_tensorboard` from the start of its process to its end, each time into a new instance.

    python -m benchmarks.tensorboard [--scalars 2000000] [--rounds 3]

Each scalar is a record of its own, as the writers make them. It exits non-zero if the target is missed.
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import event_files
from benchmarks.importing import MANAGE, Instance

TARGET = 200_000


class Workload(NamedTuple):
    name: str
    encode: Callable[[str, float], bytes]
    runs: int
    tags: int


WORKLOADS = [
    Workload("PyTorch, 10 runs of 20 tags", event_files.simple_value, 10, 20),
    Workload("TensorFlow 2, 10 runs of 20 tags", event_files.tensor_value, 10, 20),
    Workload("PyTorch, 1 run of 1,000 tags", event_files.simple_value, 1, 1000),
    Workload("PyTorch, 1,000 runs of 10 tags", event_files.simple_value, 1000, 10),
]


def write_logs(folder: Path, workload: Workload, scalars: int) -> int:
    """Write about so many scalars, and return how many exactly."""
    numbers, time = random.Random(0), 1_750_000_000.0
    steps, tags = scalars // workload.runs // workload.tags, [f"train/metric_{at}" for at in range(workload.tags)]
    for run in range(workload.runs):
        (folder / f"run{run}").mkdir(parents=True)
        with (folder / f"run{run}" / f"events.out.tfevents.{int(time)}.host.1.0").open("wb") as file:
            file.write(event_files.first_record(time))
            for step in range(steps):
                time += numbers.uniform(0.05, 0.15)
                for tag in tags:
                    time += 0.0001
                    file.write(event_files.event(time, step, workload.encode(tag, numbers.gauss(1, 0.1))))
    return workload.runs * steps * workload.tags


def measure(workload: Workload, scalars: int, rounds: int) -> float:
    """Print the median import, and return its scalars a second."""
    with tempfile.TemporaryDirectory() as name:
        scratch, costs = Path(name), []
        points = write_logs(scratch / "logs", workload, scalars)
        command = [*MANAGE, "import_tensorboard", str(scratch / "logs"), "--project", "1"]
        for number in range(rounds):
            instance = Instance(scratch / f"data{number}")
            costs.append(instance.measure(command, points=points))
        median, again = sorted(costs)[rounds // 2], instance.measure(command, points=points)
    rate = points / median.seconds
    print(f"{workload.name:34}{rate:9,.0f} scalars/s {median}  again: {again.seconds:.1f} s", flush=True)
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scalars", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rates = [measure(workload, options.scalars, options.rounds) for workload in WORKLOADS]
    print(f"The target for the first is {TARGET:,} scalars a second.")
    sys.exit(rates[0] < TARGET)


if __name__ == "__main__":
    main()
