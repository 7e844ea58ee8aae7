"""Two nodes on PostgreSQL and S3 behind nginx, under steady use and repeated kills. It exits non-zero on a fault.

python -m benchmarks.soak [--minutes 30]
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from benchmarks.soak import nodes, visitor
from benchmarks.soak.receiver import receiving
from benchmarks.soak.users import REPORT_FILE, STOP_FILE, Report
from tests.support.instance import Instance
from tests.support.postgresql import PostgreSQL
from tests.support.processes import ROOT, client_program, kill_group, wait_until, workers
from tests.support.proxy import Site
from tests.support.s3 import S3Server
from tests.support.wandb_client import client_environment

CLIENTS = {"mlflow": "mlflow3", "wandb": "wandb"}
KILL_SECONDS = 150
# Memory is judged by the median of each sixth of the time. The first two warm up.
PARTS, WARM_UP_PARTS, MAX_GROWTH = 6, 2, 1.05


def start_site(stack: ExitStack, folder: Path) -> Any:
    for name in ("s3", "nginx"):
        (folder / name).mkdir()
    database = stack.enter_context(PostgreSQL(durable=True)).new_database()
    site = Site(database, stack.enter_context(S3Server(folder / "s3")).new_storage_url())
    both = [
        Instance(folder / f"node{n}", **site.settings, SHORTLIST_WEBHOOK_ALLOWED_NETWORKS="127.0.0.1") for n in (1, 2)
    ]
    for node in both:
        stack.callback(node.kill)
        nodes.start(node)
    return stack.enter_context(site.before(both, folder / "nginx"))


def start_user(stack: ExitStack, project: Any, name: str, folder: Path) -> subprocess.Popen[bytes]:
    folder.mkdir()
    process = subprocess.Popen(
        [client_program(CLIENTS[name], "python"), "-m", f"benchmarks.soak.{name}_user"],
        # A trace is sent within its own step, so that a lost one can be matched with a kill.
        env=client_environment(project, folder, PYTHONPATH=ROOT, MLFLOW_ENABLE_ASYNC_TRACE_LOGGING="false"),
        cwd=folder,
        stdout=stack.enter_context((folder / "log").open("w")),
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    stack.callback(kill_group, process)
    return process


def final_report(process: subprocess.Popen[bytes], folder: Path) -> Report:
    if process.wait(900):
        return Report(wrong=[f"everything, since the client failed:\n{(folder / 'log').read_text()[-3000:]}"])
    return Report(**json.loads((folder / REPORT_FILE).read_text()))


def judge_user(name: str, report: Report, kills: list[nodes.Kill]) -> Iterator[str]:
    for what, count in report.counts.items():
        print(f"| {name}: {what} | {count:,} |")
    print(f"| {name}: calls that failed | {len(report.failures)} |")
    if not report.counts:
        yield f"{name} did nothing"
    yield from (f"{name} did not get back {each}" for each in report.wrong)
    for started, ended, error in report.failures:
        if not any(started <= kill.ended and kill.started <= ended for kill in kills):
            yield f"{name} failed with no kill to excuse it: {error}"


def judge_deliveries(bodies: list[Any], events: list[tuple[str, str]]) -> Iterator[str]:
    def missing() -> set[tuple[str, ...]]:
        return set(map(tuple, events)) - {
            (body["entity"], body["data"]["version"]) for body in bodies if body["data"]["name"] == "soaked"
        }

    with suppress(TimeoutError):
        wait_until(lambda: not missing(), "the deliveries")
    print(f"| Webhook deliveries | {len(bodies):,} |")
    if missing() or not events:
        yield f"Of {len(events)} events, the webhook never got {sorted(missing())}"


def judge_memory(samples: dict[str, list[float]]) -> Iterator[str]:
    for name, series in samples.items():
        parts = nodes.medians(series, PARTS)
        print(f"| The spared worker's {name.upper()} in each sixth, MB | {', '.join(f'{mb:.1f}' for mb in parts)} |")
        if (growth := max(parts[WARM_UP_PARTS:]) / parts[WARM_UP_PARTS]) > MAX_GROWTH:
            yield f"{name.upper()} grew by {growth - 1:.1%} after warming up"


def judge_nodes(both: list[Any]) -> Iterator[str]:
    """Yield each 5xx that a node itself gave, which a client's retry would hide, and what `verify` finds."""
    lines = [line for node in both for log in node.folder.glob("serve*.log") for line in log.read_text().splitlines()]
    answers = [(found[1], line) for line in lines if (found := re.search(r" [A-Z]+ /\S* (\d{3}) ", line))]
    print(f"| Requests that the nodes answered | {len(answers):,} |")
    if not answers:
        yield "The nodes' logs name no request"
    yield from (f"A node answered: {line}" for status, line in answers if status >= "500")
    if (verified := both[0].run("verify", check=False)).returncode:
        yield f"verify: {verified.stdout}{verified.stderr}"


def soak(stack: ExitStack, folder: Path, seconds: float) -> list[str]:
    """Run the soak, print its figures, and return its faults."""
    deliveries: list[Any] = []
    site, receiver_url = start_site(stack, folder), stack.enter_context(receiving(deliveries))
    project, spared = site.new_project(), min(workers(site.nodes[0]))
    events = [{"entity": entity, "action": "CREATED"} for entity in ("MODEL_VERSION", "MODEL_VERSION_ALIAS")]
    project.api().post("webhooks", name="soak", url=receiver_url, events=events)
    for name in CLIENTS:
        project.api().new_experiment(name)
    users = {name: start_user(stack, project, name, folder / name) for name in CLIENTS}

    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        try:
            visits = pool.submit(visitor.visit, site.signed_in_session(), f"{site.url}/{project.path}", stop)
            kills = pool.submit(nodes.kill_in_turn, site.nodes, spared, min(KILL_SECONDS, seconds / 5), stop)
            memory = pool.submit(nodes.sample_memory, spared, stop)
            time.sleep(seconds)
        finally:
            stop.set()
    for name in users:
        (folder / name / STOP_FILE).touch()

    print(f"| {seconds / 60:g} minutes | |\n|---|--:|\n| Kills | {len(kills.result())} |")
    print(f"| The spared worker's processor time, s | {nodes.cpu_seconds(spared):.0f} |")
    faults = list(judge_memory(memory.result()))
    reports = {name: final_report(process, folder / name) for name, process in users.items()}
    for name, report in (reports | {"browser": visits.result()}).items():
        faults += judge_user(name, report, kills.result())
    return [*faults, *judge_deliveries(deliveries, reports["mlflow"].events), *judge_nodes(site.nodes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30, help="at least 1; default: 30")
    minutes = parser.parse_args().minutes
    if minutes < 1:
        parser.error("--minutes must be at least 1")
    folder = Path(tempfile.mkdtemp(prefix="shortlist-soak-"))
    print(f"The logs are in {folder}, which is kept if anything fails.\n", flush=True)
    with ExitStack() as stack:
        faults = soak(stack, folder, minutes * 60)
    if faults:
        sys.exit("\n".join(["", "Faults:", *faults]))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
