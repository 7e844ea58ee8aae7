"""Starts and stops the programs that tests need. All listen on loopback."""

import os
import re
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from random import SystemRandom

import pytest

ROOT = Path(__file__).resolve().parents[2]
# Runs the command that follows it on a terminal, whose text goes to standard output.
_RELAY = """
import os, subprocess, sys
ours, theirs = os.openpty()
subprocess.Popen(sys.argv[1:], stdout=theirs, stderr=theirs)
while True:
    os.write(1, os.read(ours, 4096))
"""
IN_A_TERMINAL = [sys.executable, "-c", _RELAY]
_PORTS = cycle(SystemRandom().sample(range(10_000, 32_000), 1000))

in_quick_test = False
"""Set by conftest.py while a test runs that is not marked `slow`."""


def refuse_in_quick_test(what):
    """Fail a quick test that needs another program, so that `make test` stays quick and needs nothing installed."""
    if in_quick_test:
        pytest.fail(f"This test starts {what}, so it needs @pytest.mark.slow or one of conftest.py's SLOW_FIXTURES.")


def program(*names, also_in=()):
    """The path of the first of these programs that is installed. Skips the test if none is."""
    refuse_in_quick_test(names[0])
    path = os.pathsep.join([os.environ["PATH"], *map(str, also_in)])
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    pytest.skip(f"{names[0]} is not installed")


def client_program(client, name):
    """A program from the environment that `make clients` builds for a client, such as mlflow3 or wandb."""
    refuse_in_quick_test(client)
    path = ROOT / ".cache/clients" / client / "bin" / name
    if not path.exists():
        pytest.skip(f"the {client} environment is not installed; `make clients` installs it")
    return path


def free_port():
    """Return a free port below those that the kernel hands out, so that no connection takes it before a (re)start."""
    while True:
        port = next(_PORTS)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def wait_until(condition, what, seconds=90):
    """Polls until the condition gives something true, and gives that. A failed connection counts as not yet."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"Gave up waiting for {what}")


def kill_group(process):
    """Ends a process that was started with start_new_session, and its children."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def setting_names():
    """Return the names of the settings that the server reads, without SHORTLIST_."""
    return re.findall(r'environment\.\w+\(\s*"([A-Z_0-9]+)"', (ROOT / "config/settings.py").read_text())


def clean_environment(**extra):
    """The environment for a child process, without this process's own instance or clients' settings."""
    # Without cached bytecode, an MLflow client takes three times as long to start.
    dropped = ("SHORTLIST_", "DJANGO_", "MLFLOW_", "WANDB_", "PYTHONDONTWRITEBYTECODE")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return {**inherited, "MLFLOW_DISABLE_TELEMETRY": "true", **{name: str(value) for name, value in extra.items()}}


def workers(instance):
    """Return the process ids of a running server's workers."""
    pid = instance.process.pid
    return set(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
