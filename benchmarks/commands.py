"""How the maintenance commands grow with the data: ten times as much may take twelve times as long.

    python -m benchmarks.commands [--runs N] [--postgresql]

Each command runs as a process. An empty instance shows the cost of starting one, so that it cannot hide the growth.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from tests.support.postgresql import PostgreSQL

MANAGE = Path(__file__).resolve().parents[1] / "manage.py"
POINTS_PER_RUN = 1000
FILES_PER_RUN = 2
FILE_BYTES = 100_000
LIMIT = 12


def fill(runs: int) -> None:
    """Log the runs, and delete their experiment. It runs in the instance's shell."""
    from artifacts import files
    from artifacts.owners import owner_of
    from database.transactions import write_transaction
    from operations.projects import create_project
    from packages_app.models import PackageType
    from projects.actors import Actor
    from tracking.records import Metric
    from tracking.services import candidates, experiments, logging

    actor, chance = Actor.operator(create_project("benchmark")), random.Random(0)
    experiment = experiments.create_experiment(actor, "deleted")
    points = [Metric(key=f"m{n % 10}", value=chance.random(), timestamp=n, step=n) for n in range(POINTS_PER_RUN)]
    for _ in range(runs):
        with write_transaction():
            run = candidates.create_candidate(actor, experiment)
            logging.log_batch(actor, run.eid, metrics=points, params={f"p{n}": str(n) for n in range(20)})
            for n in range(FILES_PER_RUN):
                files.upload(
                    actor, owner_of(run), f"file{n}", [chance.randbytes(FILE_BYTES)], package_type=PackageType.GENERIC
                )
    experiments.delete_experiment(actor, experiment)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(environment: dict[str, str], *arguments: str, expect: tuple[str, int] | None = None) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, MANAGE, *arguments], env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        printed = output.read()
    if process.returncode or (expect and not re.search(rf"^{expect[0]}: {expect[1]}$", printed, re.MULTILINE)):
        sys.exit(f"{arguments[0]} went wrong:\n{printed}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(runs: int, new_database: Callable[[], str]) -> dict[str, Cost]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("SHORTLIST_")}
    with tempfile.TemporaryDirectory() as folder:
        source, copy = (
            {**inherited, "SHORTLIST_DATA_DIR": f"{folder}/{name}", "SHORTLIST_DATABASE_URL": new_database()}
            for name in ("source", "copy")
        )
        run(source, "migrate")
        run(source, "shell", "-c", f"from benchmarks.commands import fill; fill({runs})")
        run(copy, "migrate")
        backup, files = f"{folder}/backup", runs * FILES_PER_RUN
        return {
            "backup": run(source, "backup", backup, expect=("files", files)),
            "restore": run(copy, "restore", backup, expect=("files", files)),
            "verify": run(copy, "verify", expect=("metric series", runs * 10)),
            "migrate_packages": run(copy, "migrate_packages", expect=("packages", runs)),
            "gc": run(copy, "gc", "--older-than=0", expect=("files removed", files)),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100, help="of the smaller instance; default: 100")
    parser.add_argument("--postgresql", action="store_true", help="on a private cluster, in place of SQLite")
    options = parser.parse_args()
    with ExitStack() as stack:
        new_database: Callable[[], str] = str
        if options.postgresql:
            new_database = stack.enter_context(PostgreSQL()).new_database
        empty, small, large = (measure(runs, new_database) for runs in (0, options.runs, options.runs * 10))

    print(
        f"0, {options.runs} and {options.runs * 10} runs, each with {POINTS_PER_RUN} points and {FILES_PER_RUN} files"
    )
    print(
        "| Command | Seconds | Growth | CPU seconds | CPU growth, less the start | Peak MB |\n|---|---|---|---|---|---|"
    )
    for name in large:
        seconds, cpu, megabytes = zip(empty[name], small[name], large[name], strict=True)
        work = cpu[1] - cpu[0]
        net = f"{(cpu[2] - cpu[0]) / work:.1f}" if work > 0.3 else "too quick to tell"
        times = [" / ".join(f"{each:.1f}" for each in figures) for figures in (seconds, cpu)]
        memory = " / ".join(f"{each:.0f}" for each in megabytes)
        print(f"| {name} | {times[0]} | {seconds[2] / seconds[1]:.1f} | {times[1]} | {net} | {memory} |")
    if slow := [name for name in large if large[name].seconds > LIMIT * small[name].seconds]:
        sys.exit(f"More than {LIMIT} times as long: {', '.join(slow)}")


if __name__ == "__main__":
    main()
