"""What is overfull: very many keys, a long table, a huge log, and many open pages. It needs Chromium."""

import argparse
import gzip
import random
import statistics
import sys
import time
from collections.abc import Iterator
from functools import partial

import msgspec

from benchmarks.compare import shown
from benchmarks.pages import panel
from benchmarks.servers import DATABASES, Client, Server, running
from benchmarks.workloads import expect, median_time
from tests.support.browser import open_browser

ML = "/default/-/ml"
TABLE_ROWS, LOG_MEGABYTES = 100_000, 1000
# Each is a name, an address, what its answer must hold, and the most milliseconds that it may take.
READS = [
    ("A candidate with 5,000 keys", "candidates/1", b"val/loss", 1000),
    ("A candidate with 50,000 keys", "candidates/2", b"val/loss", None),
    ("A search among those", "candidates/2?find=layer49%5Cd%5Cd/p9$", b"layer4999/p9", None),
    (
        "A table of 100,000 rows, sorted",
        panel("table", "c=3", key="t.json", sort="-score", page="2000"),
        b"50,000",
        1000,
    ),
    ("The same, filtered", panel("table", "c=3", key="t.json", where="label != predicted"), b"that match", 1000),
    (
        "Two of them, joined and sorted",
        panel("table", "c=3&c=4", key="t.json", beside="4", sort="+score #4"),
        b"#4",
        None,
    ),
    ("The end of a log of 1 GB", "candidates/3/logs", b"the last line", 200),
    ("The pulse that an open page asks for", "pulse?experiment=0", b'"', None),
]
FRAME_TIMES = """async () => {
  const times = [];
  for (let frame = 0; frame < 120; frame++) {
    scrollBy(0, 30);
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, at) => time - times[at]);
}"""


def fill() -> None:
    """Log four candidates. It runs in the instance's shell."""
    from artifacts import files
    from artifacts.owners import owner_of
    from database.transactions import write_transaction
    from projects.actors import Actor
    from projects.models import Project
    from tracking.selectors import get_experiment
    from tracking.series.store import store_points
    from tracking.services.candidates import create_candidate

    Project.objects.update(visibility="public")
    actor, chance = Actor.operator(Project.objects.get()), random.Random(0)
    made = [create_candidate(actor, get_experiment(actor.project, 0)) for _ in range(4)]
    for candidate, count, steps in (made[0], 5000, 200), (made[1], 50_000, 3):
        keys = ["val/loss", "train/loss", *(f"grad/layer{n // 10}/p{n % 10}" for n in range(count))]
        with write_transaction():
            store_points(candidate.pk, {key: [(n, n, chance.random(), False) for n in range(steps)] for key in keys})
    for candidate in made[2:]:
        rows = [
            [n, f"the text of example {n}", n % 10, chance.randrange(10), chance.random()] for n in range(TABLE_ROWS)
        ]
        table = msgspec.json.encode({"columns": ["id", "text", "label", "predicted", "score"], "data": rows})
        files.upload(actor, owner_of(candidate), "t.json", [table])
    megabyte = b"\x1b[32mINFO\x1b[0m one more step of training is done.\n" * 21_000
    files.upload(actor, owner_of(made[2]), "train.log", [*[megabyte] * LOG_MEGABYTES, b"the last line\n"])


def figures(server: Server) -> Iterator[tuple[str, float, float | None]]:
    client = Client(Server(server.port, server.pid))

    def load(path: str) -> bytes:
        return client.open("GET", f"{ML}/{path}").read()

    for name, path, words, ceiling in READS:
        milliseconds, answer = median_time(partial(load, path))
        expect(words in answer, name)
        yield f"{name}, ms", milliseconds, ceiling
    yield "The page of 50,000 keys, compressed, KB", len(gzip.compress(load("candidates/2"))) / 1000, 200
    with open_browser() as browser:
        page = browser.page
        page.goto(f"{server.instance.url}/health")
        started = time.perf_counter()
        page.goto(f"{server.instance.url}{ML}/candidates/1?open=grad/", wait_until="commit")
        page.wait_for_function("() => document.querySelectorAll('canvas').length >= 3")
        yield "5,000 keys in a new Chromium: the first three charts, ms", 1000 * (time.perf_counter() - started), 1000
        frames = page.evaluate(FRAME_TIMES)
        yield "A frame while it scrolls through charts that load: the median, ms", statistics.median(frames), None
        yield "The 95th percentile, ms", statistics.quantiles(frames, n=20)[-1], None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    missed = []
    for database in parser.parse_args().databases:
        with running("shortlist", database) as server:
            server.instance.shell("from benchmarks.workspace import fill; fill()")
            if server.instance.environment["SHORTLIST_DATABASE_URL"]:
                server.database.execute("VACUUM ANALYZE")
            print(f"\n| {database} | |\n|---|--:|")
            for name, figure, ceiling in figures(server):
                print(f"| {name} | {shown(figure)} |", flush=True)
                missed += [f"{database}: {name}"] if ceiling and figure >= ceiling else []
    sys.exit("\n".join(["", "Missed:", *missed]) if missed else 0)


if __name__ == "__main__":
    main()
