"""Two nodes on one PostgreSQL and one bucket, behind nginx with the configuration in docs/deployment.md."""

import random
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import requests

from tests.support.api import assert_refused, ok
from tests.support.commands import assert_verify_passes
from tests.support.instance import ADMIN_PASSWORD
from tests.support.migrated import migrated_database
from tests.support.processes import clean_environment, free_port, wait_until
from tests.support.proxy import nginx

CLIENT = """
import filecmp, itertools, pathlib, mlflow
with mlflow.start_run() as run:
    mlflow.log_artifact("weights a.bin", "before")
    for step in itertools.count():
        mlflow.log_metric("loss", step, step=step)
        if pathlib.Path("enough").exists():
            break
    mlflow.log_artifact("weights a.bin", "after")
for folder in ("before", "after"):
    copy = mlflow.artifacts.download_artifacts(f"runs:/{run.info.run_id}/{folder}/weights a.bin", dst_path=folder)
    assert filecmp.cmp(copy, "weights a.bin", shallow=False)
pathlib.Path("result").write_text(f"{run.info.run_id} {step}")
"""


@pytest.mark.once
def test_a_client_and_a_session_carry_on_when_one_of_two_nodes_stops(make_instance, postgresql, s3, tmp_path):
    port = free_port()
    site = f"https://127.0.0.1:{port}/tools/ml"
    shared = {
        "SHORTLIST_DATABASE_URL": migrated_database(postgresql),
        "SHORTLIST_STORAGE_URL": s3.new_storage_url(),
        "SHORTLIST_PUBLIC_URL": site,
        "SHORTLIST_SECRET_KEY": "one key for both nodes, and for this test alone",
        "SHORTLIST_TRUSTED_PROXIES": "127.0.0.1",
    }
    first, second = nodes = [make_instance(**shared) for _ in range(2)]
    for node in nodes:
        node.start("--workers=1")
    exports = dict(re.findall(r"export (\w+)=(\S+)", first.credentials))
    assert exports["MLFLOW_TRACKING_URI"] == f"{site}/api/v4/projects/1/ml/mlflow"
    assert "Warning" not in second.log
    (tmp_path / "weights a.bin").write_bytes(random.Random(1).randbytes(40 * 1024**2))

    def points_through(node):
        return node.log.count("/runs/log-metric 200")

    with nginx(tmp_path, port, nodes) as certificate, requests.Session() as browser:
        browser.trust_env, browser.verify = False, certificate
        wait_until(lambda: browser.get(f"{site}/health/ready").ok, "nginx")
        assert browser.get(site).url == f"{site}/"
        form = browser.get(f"{site}/admin/")
        assert form.url.startswith(f"{site}/users/sign_in")
        stylesheet = re.search(r'href="/tools/ml(/static/[^"]+\.css)"', form.text)[1]
        assert browser.get(site + stylesheet).headers["Content-Type"].startswith("text/css")
        fields = {
            "username": "admin",
            "password": ADMIN_PASSWORD,
            "csrfmiddlewaretoken": browser.cookies["shortlist_csrf"],
        }
        assert browser.post(form.url, fields, headers={"Origin": f"https://127.0.0.1:{port}"}).url == f"{site}/admin/"
        assert {(cookie.secure, cookie.path) for cookie in browser.cookies} == {(True, "/tools/ml/")}

        # Without retries, one failed call fails the client.
        environment = {**exports, "MLFLOW_TRACKING_SERVER_CERT_PATH": certificate, "MLFLOW_HTTP_REQUEST_MAX_RETRIES": 0}
        with subprocess.Popen(
            [sys.executable, "-c", CLIENT], env=clean_environment(**environment), cwd=tmp_path
        ) as client:
            try:
                wait_until(lambda: client.poll() or min(map(points_through, nodes)) >= 10, "points on both nodes")
                first.process.terminate()
                assert first.process.wait(15) == 0
                goal = points_through(second) + 20
                wait_until(lambda: client.poll() or points_through(second) >= goal, "points on the other node")
            finally:
                (tmp_path / "enough").touch()
        assert client.returncode == 0

        run, last_step = (tmp_path / "result").read_text().split()
        history = browser.get(
            f"{exports['MLFLOW_TRACKING_URI']}/api/2.0/mlflow/metrics/get-history?run_id={run}&metric_key=loss",
            headers={"PRIVATE-TOKEN": exports["MLFLOW_TRACKING_TOKEN"]},
        )
        assert [point["step"] for point in history.json()["metrics"]] == list(range(int(last_step) + 1))
        assert browser.get(f"{site}/admin/", allow_redirects=False).status_code == 200

        api = f"{exports['MLFLOW_TRACKING_URI']}/api/2.0/mlflow"
        browser.headers["PRIVATE-TOKEN"] = exports["MLFLOW_TRACKING_TOKEN"]
        ids = ", ".join([repr(run)] * 2500)
        assert ok(browser.get(f"{api}/model-versions/search", params={"filter": f"run_id IN ({ids})"})) == {}
        assert_refused(browser.get(f"{api}/runs/get?{'x' * 200_000}"), 414, "BAD_REQUEST")
        assert_refused(browser.get(f"{api}/runs/get?{'x' * 300_000}"), 414, "BAD_REQUEST")
        assert_refused(browser.post(f"{api}/runs/create", bytes(33 * 1024**2)), 413, "BAD_REQUEST")
        second.process.terminate()
        assert second.process.wait(15) == 0
        for _ in range(2):
            assert_refused(browser.post(f"{api}/runs/create", json={}), 429, "TEMPORARILY_UNAVAILABLE")
    assert_verify_passes(second)
    assert not any((node.data_dir / name).exists() for node in nodes for name in ("files", "secret_key"))


@pytest.mark.once
@pytest.mark.slow
def test_a_create_that_a_node_dropped_is_neither_repeated_nor_called_undone(tmp_path):
    port = free_port()
    with socket.create_server(("127.0.0.1", 0)) as node, requests.Session() as client, ThreadPoolExecutor() as pool:
        node.settimeout(30)
        with nginx(tmp_path, port, [SimpleNamespace(port=node.getsockname()[1])] * 2) as certificate:
            client.trust_env, client.verify = False, certificate
            wait_until(lambda: client.get(f"https://127.0.0.1:{port}/tools/ml", allow_redirects=False).ok, "nginx")
            url = f"https://127.0.0.1:{port}/tools/ml/api/v4/projects/1/ml/mlflow/api/2.0/mlflow/runs/create"
            reply = pool.submit(client.post, url, json={}, timeout=30)
            with node.accept()[0] as connection:
                assert connection.recv(65536).startswith(b"POST")
            assert_refused(reply.result(), 502, "TEMPORARILY_UNAVAILABLE", "perhaps done")
