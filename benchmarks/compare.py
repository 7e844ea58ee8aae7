"""Shortlist, MLflow and FastTrackML, one after the other, on the same work. It exits non-zero if a target is missed.

The figures are kept in .cache/compare.json, so that `--servers shortlist` compares with the others' last run.
"""

import argparse
import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from benchmarks.servers import DATABASES, SERVERS, running
from benchmarks.workloads import measure_all

RESULTS = Path(__file__).resolve().parents[1] / ".cache/compare.json"
Figures = dict[str, dict[str, float]]


class Row(NamedTuple):
    title: str
    more_is_better: bool = False
    targets: tuple[float | None, ...] = (None,) * 4
    """The least that Shortlist's lead may be: over MLflow and FastTrackML on SQLite, and then on PostgreSQL."""
    ceiling: float | None = None

    def lead(self, ours: float, theirs: float) -> float:
        return ours / theirs if self.more_is_better else theirs / ours


ROWS = {
    "metric_1": Row("`log-metric`, 1 client, calls/s", True, (5, 1.2, 3, 1)),
    "metric_8": Row("`log-metric`, 8 clients, calls/s", True, (4.5, 1.2, 3, 1)),
    "wide": Row("Wide batches, points/s", True, (20, 15, 10, 8)),
    "batch": Row("`log-batch` of one key, points/s", True, (20, 12, 10, 1)),
    "history": Row("History of 100,000 points, ms", False, (20, 15, 10, 1)),
    "runs": Row("Whole runs a second", True, (8, 2.5, 3, 1)),
    "top_10": Row("Top 10 of 3,000 runs, ms", False, (15, 3, 1.5, 1)),
    "top_1000": Row("The same, 1,000 runs returned, ms", False, (40, 5, 10, 1)),
    "upload": Row("1 GB up, s", False, (1, None, None, None)),
    "download": Row("1 GB down, s", False, (1, None, None, None)),
    "transfer_memory": Row("Memory added by that, MB", ceiling=50),
    "idle": Row("Idle memory, MB", ceiling=110),
    "ready": Row("First start until ready, s", ceiling=3),
    "restart": Row("Any later start, s", ceiling=3),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", nargs="*", choices=SERVERS, default=SERVERS)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--baseline", metavar="COMMIT", help="also run the Shortlist of this commit")
    arguments = parser.parse_args()
    baseline = [arguments.baseline] if arguments.baseline else []
    figures: Figures = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for database in arguments.databases:
        figures |= measure([*baseline, *arguments.servers], database)
        RESULTS.write_text(json.dumps(figures, indent=1))
    for database in arguments.databases:
        print_table(figures, database, [*SERVERS[1:], *baseline])
    missed = [miss for database in arguments.databases for miss in missed_targets(figures, database)]
    sys.exit("\n".join(["", "Missed:", *missed]) if missed else 0)


def measure(names: list[str], database: str) -> Figures:
    """Give the servers each step in turn, so that a machine whose speed drifts treats them alike."""
    rounds: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with ExitStack() as stack:
        # FastTrackML takes no files, and the database plays no part in a transfer.
        with_files = set(names) - {"fasttrackml"} if database == "sqlite" else set()
        steps = [measure_all(stack.enter_context(running(name, database)), files=name in with_files) for name in names]
        for results in zip_longest(*steps):
            for name, result in zip(names, results, strict=True):
                if not result:
                    continue
                key, figure = result
                rounds[f"{name} {database}"][key].append(figure)
                print(f"{name} on {database}: {ROWS[key].title}: {shown(figure)}", file=sys.stderr)
    return {run: {key: statistics.median(each) for key, each in own.items()} for run, own in rounds.items()}


def print_table(figures: Figures, database: str, others: list[str]) -> None:
    """Print each server's figures, and how many times better than each other server Shortlist is."""
    ours, *peers = (figures.get(f"{name} {database}", {}) for name in ("shortlist", *others))
    headings = [database, "shortlist", *others, *(f"Lead over {name}" for name in others)]
    print(f"\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for key, row in ROWS.items():
        if key in ours:
            cells = [shown(each[key]) if key in each else "" for each in (ours, *peers)]
            leads = [shown(row.lead(ours[key], peer[key])) if key in peer and not row.ceiling else "" for peer in peers]
            print(f"| {' | '.join([row.title, *cells, *leads])} |")


def missed_targets(figures: Figures, database: str) -> Iterator[str]:
    ours = figures.get(f"shortlist {database}", {})
    for key, figure in ours.items():
        row = ROWS[key]
        targets = row.targets[:2] if database == "sqlite" else row.targets[2:]
        for name, target in zip(SERVERS[1:], targets, strict=True):
            peer = figures.get(f"{name} {database}", {}).get(key)
            if target and peer and (lead := row.lead(figure, peer)) < target:
                yield f"{row.title}, on {database}: {shown(lead)} times {name}, not {target}"
        if row.ceiling and figure >= row.ceiling:
            yield f"{row.title}, on {database}: {shown(figure)}, not under {row.ceiling}"


def report_each_database(figures: Callable[[str], Iterator[tuple[str, float, float | None]]], about: str) -> None:
    """Print figures, each with a name and perhaps a ceiling, and exit non-zero if one is above that."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    missed = []
    for database in parser.parse_args().databases:
        print(f"\n| {database} | |\n|---|--:|")
        for name, figure, ceiling in figures(database):
            print(f"| {name} | {shown(figure)} |", flush=True)
            missed += [f"{database}: {name}"] if ceiling and figure > ceiling else []
    sys.exit("\n".join(["", "Missed:", *missed]) if missed else 0)


def shown(figure: float) -> str:
    return f"{figure:,.{0 if figure >= 20 else 1 if figure >= 2 else 2}f}"


if __name__ == "__main__":
    main()
