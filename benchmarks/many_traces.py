"""How long the pages of an experiment with a million traces take: lists, filters, the overview and comparisons.

A first load is the first page that a newly started server renders.
"""

import argparse
import gzip
import statistics
import sys
import time
from urllib.parse import urlencode

from benchmarks.pages import get, timed
from benchmarks.servers import DATABASES, Client, Server, running

TRACES = "/bench/-/ml/experiments/1/traces"
CANDIDATES = "/bench/-/ml/candidates"
TARGET_MS, COMPARISON_TARGET_MS = 500, 1000
MONTH = f"{TRACES}/overview?last=month"
# Each with a text that shows that it found its traces.
PAGES = {
    "The list": (TRACES, "Question "),
    "  by a rare score": (f"{TRACES}?" + urlencode({"q": "feedback.safe = 'false'"}), "Question "),
    "  by a common score": (f"{TRACES}?" + urlencode({"q": "feedback.correct = 'true'"}), "Question "),
    "  by one in twenty": (f"{TRACES}?" + urlencode({"q": "feedback.polite = 'false'"}), "Question "),
    "A month's overview": (MONTH, ">{count:,}</a>"),
    "  by model": (f"{MONTH}&by=model", ">{count:,}</a>"),
    "A week's overview": (f"{TRACES}/overview?last=week", "model-3"),
    "An evaluation's list": (f"{CANDIDATES}/2/traces", "of 10,000 pass"),
    "Two evaluations": (f"{CANDIDATES}/2/traces/compare?with=1", "Mean of 10,000 examples"),
    "  with other prompts": (f"{CANDIDATES}/3/traces/compare?with=1", "Mean of 10,000 examples"),
}
# As at its worst in a live experiment, the traces of a full hour have just changed and are in no rollup.
MARK_AN_HOUR = (
    "INSERT INTO traces_stalehour (experiment_id, start_ms, marked_ms) "
    "SELECT experiment_id, (start_ms / 3600000 - 1) * 3600000, {now} "
    "FROM tracking_trace ORDER BY id DESC LIMIT 1"
)


def seed(server: Server, count: int) -> None:
    server.instance.kill()
    for name, call in (("Seeding", f"fill({count})"), ("Making all rollups", "roll_up()")):
        started = time.perf_counter()
        server.instance.shell(f"from benchmarks import trace_seeding; trace_seeding.{call}")
        print(f"{name}: {time.perf_counter() - started:.0f} s", flush=True)


def measure(server: Server, count: int) -> list[str]:
    """Print a row for each page, and return those that missed the target."""
    missed = []
    for name, (url, expected) in PAGES.items():
        server.instance.kill()
        server.instance.start("--workers", "1")
        server.database.execute(MARK_AN_HOUR.format(now=time.time_ns() // 10**6))
        client = Client(Server(server.port, server.instance.process.pid))
        first, *later = (timed(client, url) for _ in range(6))
        if expected.format(count=count) not in gzip.decompress(get(client, url)).decode():
            raise RuntimeError(f"{url} lacks {expected.format(count=count)}")
        print(f"{name:24}{first:9.0f}{statistics.median(later):10.0f}", flush=True)
        if max(first, statistics.median(later)) > (COMPARISON_TARGET_MS if "compare" in url else TARGET_MS):
            missed.append(name.strip())
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--traces", type=int, default=1_000_000)
    options = parser.parse_args()
    missed = []
    for database in options.databases:
        with running("shortlist", database) as server:
            seed(server, options.traces)
            print(f"{database:24}{'first ms':>9}{'later ms':>10}")
            missed += [f"{database}: {name}" for name in measure(server, options.traces)]
    sys.exit("\n".join(["", "Over the target:", *missed]) if missed else 0)


if __name__ == "__main__":
    main()
