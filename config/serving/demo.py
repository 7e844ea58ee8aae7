"""Runs the example sweep against this instance, as a user's script would: in another process, over HTTP."""

import logging
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from importlib.util import find_spec
from urllib.parse import urlencode

from django.conf import settings
from django.utils import timezone

from config.serving import server
from projects.actors import Actor
from projects.services import tokens
from tracking import selectors
from tracking.services import reports

SCRIPT = settings.BASE_DIR / "examples" / "sweep.py"
REPORT_TITLE = "What matters for reading digits"
REPORT = [
    ("We tried three learning rates and two widths, each with three seeds.", "group=seeds&", '{"kind":"leaderboard"}'),
    ("## What mattered", "", '{"kind":"importance"}'),
    ("## How they learned", "group=seeds&log=1&", '{"kind":"lines","metrics":["val/loss"]}'),
    ("Move the slider to see the hidden units form.", "lines=20&", '{"kind":"media","key":"hidden units"}'),
    ("## Where the winner is wrong", "", '{"kind":"table","key":"mistakes.json","sort":"-confidence"}'),
]


def missing_modules() -> list[str]:
    """Return the modules that the sweep needs and that are not installed."""
    return [name for name in ("mlflow", "pandas", "PIL", "sklearn", "skops") if find_spec(name) is None]


def run_sweep(actor: Actor) -> bool:
    """Run the sweep in the actor's project, and return whether it succeeded. Its output goes to standard error."""
    token, secret = tokens.create_project_token(actor, name="demo", expires_at=timezone.now() + timedelta(hours=1))
    try:
        with _temporary_server() as origin, tempfile.TemporaryDirectory() as folder:
            # The user's own MLflow settings would send part of the demo to their server.
            environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")} | {
                "MLFLOW_TRACKING_URI": f"{origin}/api/v4/projects/{actor.project.pk}/ml/mlflow",
                "MLFLOW_TRACKING_TOKEN": secret,
                "MLFLOW_DISABLE_TELEMETRY": "true",
                "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
                "MLFLOW_LOGGING_LEVEL": "ERROR",
                "no_proxy": "127.0.0.1",
                # The network is so small that more threads only slow it down.
                "OMP_NUM_THREADS": "1",
            }
            command = [sys.executable, "-u", "-W", "ignore", str(SCRIPT)]
            return subprocess.run(command, env=environment, cwd=folder, stdout=sys.stderr).returncode == 0
    finally:
        tokens.revoke_project_token(actor, token)


def write_report(actor: Actor) -> None:
    """Write a report on the sweep, which the MLflow client has no call for."""
    experiment = selectors.get_experiment_by_name(actor.project, "digits")
    if selectors.reports(actor.project).filter(title=REPORT_TITLE).exists():
        return
    report = reports.create_report(actor, REPORT_TITLE)
    for words, view, panel in REPORT:
        reports.add_panel(actor, report, f"experiment={experiment.number}&{view}{urlencode({'show': panel})}", words)


@contextmanager
def _temporary_server() -> Iterator[str]:
    """Serve on a free port and yield the origin, so that it does not matter whether, or where, `serve` runs."""
    server.close_connections()
    with server.listen("127.0.0.1", 0) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        process = multiprocessing.get_context("fork").Process(target=_serve, args=[listener])
        process.start()
    try:
        yield origin
    finally:
        process.terminate()
        process.join()


def _serve(listener: socket.socket) -> None:
    logging.disable(logging.INFO)
    settings.STATIC_ROOT.mkdir(exist_ok=True)
    server.Server(listener, 1, on_ready=lambda: None).run()
