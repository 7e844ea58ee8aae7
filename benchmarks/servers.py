"""Starts each server on a new database, and gives a lean client for it. All listen on loopback."""

import compileall
import http.client
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec
import psycopg

from tests.support.instance import Instance
from tests.support.postgresql import PostgreSQL
from tests.support.processes import ROOT, client_program, free_port, kill_group, wait_until
from tests.support.stock import StockServer

SERVERS = ["shortlist", "mlflow", "fasttrackml"]
DATABASES = ["sqlite", "postgresql"]


@dataclass
class Server:
    port: int
    pid: int
    prefix: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    ready_seconds: float = 0
    restart_seconds: float | None = None
    instance: Any = None
    database: Any = None
    """A connection to its database, if it is today's Shortlist."""

    def frames(self) -> int:
        """Return how many calls it has not folded yet."""
        return (
            int(self.database.execute("SELECT count(*) FROM tracking_metricframe").fetchone()[0])
            if self.database
            else 0
        )

    def wait_until_folded(self) -> None:
        while self.frames():
            time.sleep(0.002)

    def memory_mb(self) -> float:
        """Return the memory of all its processes, with shared pages counted once (PSS)."""
        pids, total = [self.pid], 0
        for pid in pids:
            for task in Path(f"/proc/{pid}/task").glob("*/children"):
                pids += map(int, task.read_text().split())
            total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2].split()[0])
        return total * 1024 / 1e6


class Client:
    """One connection, kept alive. It does far less than MLflow's client, so that the server is what is measured."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=600, blocksize=1024**2)

    def open(self, method: str, path: str, body: Any = None, **headers: str) -> http.client.HTTPResponse:
        self.connection.request(method, self.server.prefix + path, body, self.server.headers | headers)
        response = self.connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"{method} {path} gave {response.status}: {response.read()[:500]!r}")
        return response

    def send(self, route: str, body: bytes) -> bytes:
        return self.open("POST", f"/api/2.0/mlflow/{route}", body, **{"Content-Type": "application/json"}).read()

    def fetch(self, route: str, **arguments: Any) -> bytes:
        return self.open("GET", f"/api/2.0/mlflow/{route}?{urlencode(arguments)}").read()

    def post(self, route: str, **arguments: Any) -> Any:
        return msgspec.json.decode(self.send(route, msgspec.json.encode(arguments)))

    def get(self, route: str, **arguments: Any) -> Any:
        return msgspec.json.decode(self.fetch(route, **arguments))


@contextmanager
def running(name: str, database: str) -> Iterator[Server]:
    """Start one of `SERVERS`. Any other name is a commit, whose Shortlist is started."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="shortlist-benchmark-")))
        url = stack.enter_context(PostgreSQL(durable=True)).new_database() if database == "postgresql" else ""
        starters = {"shortlist": _shortlist, "mlflow": _mlflow, "fasttrackml": _fasttrackml}
        yield starters[name](stack, folder, url) if name in starters else _shortlist(stack, folder, url, commit=name)


def _shortlist(stack: ExitStack, folder: Path, url: str, commit: str = "") -> Server:
    instance = Instance(folder, SHORTLIST_DATABASE_URL=url)
    if commit:
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        (folder / "code").mkdir()
        subprocess.run(["tar", "-x"], cwd=folder / "code", input=archive, check=True)
        compileall.compile_dir(folder / "code", quiet=1)
        instance.program = [sys.executable, folder / "code/manage.py"]
    stack.callback(instance.kill)

    def start() -> float:
        instance.kill()
        started = time.perf_counter()
        instance.start("--workers", "2")
        return time.perf_counter() - started

    first = start()
    headers = {
        "Authorization": "Bearer " + instance.run("create_token", "--project=1", "--role=maintainer").stdout.strip()
    }
    again = start()
    server = Server(
        instance.port, instance.process.pid, "/api/v4/projects/1/ml/mlflow", headers, first, again, instance
    )
    if not commit:
        file = instance.data_dir / "shortlist.sqlite3"
        server.database = psycopg.connect(url, autocommit=True) if url else sqlite3.connect(file, isolation_level=None)
        stack.callback(server.database.close)
    return server


def _mlflow(stack: ExitStack, folder: Path, url: str) -> Server:
    started = time.perf_counter()
    stock = stack.enter_context(StockServer(folder, store=url.replace("://", "+psycopg2://"), workers=2))
    return Server(stock.port, stock.process.pid, ready_seconds=time.perf_counter() - started)


def _fasttrackml(stack: ExitStack, folder: Path, url: str) -> Server:
    port, started = free_port(), time.perf_counter()
    database = url.replace("postgresql:", "postgres:") or f"sqlite://{folder}/fasttrackml.db"
    command = [client_program("fasttrackml", "fml"), "server", "-a", f"127.0.0.1:{port}", "-d", database]
    log = stack.enter_context((folder / "log").open("w"))
    process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True)
    stack.callback(kill_group, process)
    server = Server(port, process.pid)
    wait_until(lambda: Client(server).open("GET", "/health"), "FastTrackML")
    server.ready_seconds = time.perf_counter() - started
    return server
