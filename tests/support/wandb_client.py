"""The real wandb client, run as a process."""

import subprocess

from tests.support.processes import ROOT, clean_environment, client_program

SCRIPTS = ROOT / "tests/clients/scripts/wandb_client"


def client_environment(live, home, **more):
    """The client reaches only this project, reports to no one, and keeps its settings and caches in `home`."""
    return clean_environment(
        **{**live.environment, **more}, HOME=home, WANDB_ERROR_REPORTING="false", WANDB_DISABLE_GIT="true"
    )


def start_client(live, client, folder, *arguments, program="python", **environment):
    return subprocess.Popen(
        [client_program(client, program), *map(str, arguments)],
        env=client_environment(live, folder, **environment),
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def run_client(live, client, folder, *arguments, expected=0, **options):
    """Return all that it printed. It must end by itself: a client that keeps trying is a failure."""
    process = start_client(live, client, folder, *arguments, **options)
    printed = process.communicate(timeout=240)[0]
    assert process.returncode == expected, printed[-8000:]
    return printed
