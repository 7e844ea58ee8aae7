"""A stock `mlflow server`, to compare with and to import from."""

import subprocess

import requests

from tests.support.api import Api
from tests.support.processes import clean_environment, client_program, free_port, kill_group, wait_until


class StockServer:
    """Runs inside a `with`. Unless told otherwise, it keeps its database and its files in `folder`."""

    def __init__(self, folder, *, client="mlflow3", store=None, workers=1, arguments=()):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [
            *(client_program(client, "mlflow"), "server", "--host", "127.0.0.1"),
            *("--port", str(self.port), "--workers", str(workers)),
            *("--backend-store-uri", store or f"sqlite:///{folder / 'mlflow.db'}"),
            *("--artifacts-destination", str(folder / "mlartifacts")),
            *arguments,
        ]

    def __enter__(self):
        # Otherwise it fetches models' prices from the internet.
        environment = clean_environment(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false", MLFLOW_MODEL_CATALOG_URI="")
        environment["PATH"] = f"{self._command[0].parent}:{environment['PATH']}"
        log = self.folder / "stock.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                self._command, env=environment, cwd=self.folder, stdout=output, stderr=output, start_new_session=True
            )

        def answers():
            assert self.process.poll() is None, log.read_text()
            return requests.get(f"{self.url}/api/2.0/mlflow/experiments/get?experiment_id=0", timeout=60).ok

        try:
            wait_until(answers, "mlflow server", seconds=240)
        except BaseException:
            kill_group(self.process)
            raise
        return self

    def __exit__(self, *error):
        kill_group(self.process)

    def api(self):
        session = requests.Session()

        def send(method, url, body, headers):
            return session.request(method, self.url + url, data=body, headers=headers, timeout=120)

        api = Api(send, None, None)
        api.mlflow, api.artifacts = "/api/2.0/mlflow", "/api/2.0/mlflow-artifacts/artifacts"
        return api
