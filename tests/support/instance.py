"""A real Shortlist: its own data folder, its commands as processes, and `serve` on a free port."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import requests

from tests.support.api import Api
from tests.support.processes import (
    ROOT,
    clean_environment,
    client_program,
    free_port,
    kill_group,
    refuse_in_quick_test,
    wait_until,
)

ADMIN_PASSWORD = "correct horse battery"

_MAKE_PROJECTS = """
import json, uuid
from operations.projects import create_project
from projects.actors import Actor
from projects.models import Role
from projects.services.tokens import create_project_token
projects = [create_project(f"team/p{uuid.uuid4().hex[:8]}") for _ in range(40)]
tokens = [create_project_token(Actor.operator(p), name="test", role=Role.MAINTAINER)[1] for p in projects]
print(json.dumps([(p.pk, p.path, token) for p, token in zip(projects, tokens)]))
"""


class Instance:
    def __init__(self, folder, **environment):
        refuse_in_quick_test("Shortlist as a process")
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.folder / "data"
        self.environment = clean_environment(
            **{"SHORTLIST_DATA_DIR": self.data_dir, "SHORTLIST_ADMIN_PASSWORD": ADMIN_PASSWORD, **environment}
        )
        self.program = [sys.executable, ROOT / "manage.py"]
        self.process = None
        self.port = free_port()
        self._spare_projects = []

    def run(self, *arguments, check=True):
        """Run a management command as a process, and return its CompletedProcess."""
        command = [*self.program, *map(str, arguments)]
        result = subprocess.run(command, env=self.environment, cwd=self.folder, capture_output=True, text=True)
        assert not check or result.returncode == 0, result.stderr
        return result

    def shell(self, code):
        """Run Python code in `shortlist shell`, and return what it printed."""
        return self.run("shell", "--verbosity=0", "-c", code).stdout.strip()

    def start(self, *arguments, wrapper=()):
        """Start `serve`, and wait until it answers. A restart takes the same port."""
        log = self.folder / "serve.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*wrapper, *self.program, "serve", "--port", str(self.port), *arguments],
                env=self.environment,
                cwd=self.folder,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

        def has_started():
            assert self.process.poll() is None, self.log
            return self.url in self.log

        wait_until(lambda: has_started() and requests.get(f"{self.url}/health", timeout=30).ok, "the server")
        return self

    def kill(self):
        if self.process:
            kill_group(self.process)
            self.process = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return (self.folder / "serve.log").read_text()

    @property
    def credentials(self):
        """The first password and `export` lines, which a server without a terminal keeps out of its log."""
        return (self.data_dir / "initial_credentials").read_text()

    def new_project(self):
        """Return an empty project, with a maintainer's token."""
        self._spare_projects = self._spare_projects or json.loads(self.shell(_MAKE_PROJECTS))
        return LiveProject(self, *self._spare_projects.pop(0))


@dataclass
class LiveProject:
    instance: Instance
    id: int
    path: str
    token: str

    @property
    def url(self):
        return f"{self.instance.url}/api/v4/projects/{self.id}"

    @property
    def environment(self):
        return {
            "MLFLOW_TRACKING_URI": f"{self.url}/ml/mlflow",
            "MLFLOW_TRACKING_TOKEN": self.token,
            "WANDB_BASE_URL": f"{self.url}/ml/wandb",
            "WANDB_API_KEY": self.token,
        }

    def api(self):
        """Return an Api with a connection of its own: take one for each thread."""
        session = requests.Session()

        def send(method, url, body, headers):
            return session.request(method, self.instance.url + url, data=body, headers=headers, timeout=120)

        return Api(send, self.id, self.token)

    def run_python(self, *arguments, cwd, client="mlflow3", **environment):
        """Runs a client script as a user would, with the project's variables set. Gives what it printed."""
        result = subprocess.run(
            [client_program(client, "python"), *map(str, arguments)],
            env=clean_environment(**self.environment, MLFLOW_HTTP_REQUEST_MAX_RETRIES=0, **environment),
            cwd=cwd,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, f"{result.stdout[-3000:]}\n{result.stderr[-6000:]}"
        return result.stdout
