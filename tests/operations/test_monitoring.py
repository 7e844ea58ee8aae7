"""Metrics for Prometheus, on real servers with several workers."""

import os
import re
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import yaml

from config.routes import readable_route
from database.fields import now_ms
from notifications.models import Delivery, Webhook
from notifications.selectors import count_pending_deliveries, earliest_due_ms
from operations.monitoring import probes, totals
from operations.monitoring.folder import make_folder
from tests.access.test_every_route import patterns
from tests.support.docs import examples, text
from tests.support.monitoring import HEADERS, ON, TOKEN, Scrape, folder_of
from tests.support.postgresql import PostgreSQL
from tests.support.processes import wait_until, workers
from tests.support.sockets import connect, head, status

REQUESTS, DURATIONS = "shortlist_http_requests_total", "shortlist_http_request_duration_seconds"
MLFLOW = "/api/v4/projects/<project>/ml/mlflow/api/2.0/mlflow"


@pytest.fixture(scope="module")
def monitored(make_module_instance):
    instance = make_module_instance(**ON).start("--workers", "3")
    wait_until(lambda: Scrape(instance)("shortlist_workers") == 3, "all workers")
    return instance


def get_many(instance, path, count):
    """Each request has a connection of its own, so they spread over the workers."""
    with ThreadPoolExecutor(12) as threads:
        return set(threads.map(lambda _: requests.get(instance.url + path, timeout=60).status_code, range(count)))


def test_without_the_setting_there_are_no_metrics(client):
    for headers in ({}, {"Authorization": "Bearer "}, HEADERS):
        response = client.get("/-/metrics", headers=headers)
        assert (response.status_code, "SHORTLIST_METRICS_TOKEN" in response.json()["message"]) == (404, True)


@pytest.mark.once
def test_a_server_loads_neither_library_unless_asked(make_instance):
    log = make_instance(PYTHONPROFILEIMPORTTIME=1).start().log

    assert "config.serving.worker" in log
    assert re.findall(r"prometheus_client|pythonjsonlogger|operations\.monitoring", log) == []


def test_only_its_own_token_opens_the_metrics(monitored):
    url, project = f"{monitored.url}/-/metrics", monitored.new_project()
    wrong = ["", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN, "Bearer é", f"Bearer {project.token}"]

    refusals = [requests.get(f"{url}?token={TOKEN}", headers={"Authorization": each}) for each in wrong]
    answer = requests.get(url, headers={"Authorization": f"bearer {TOKEN}", "Host": "10.0.0.11:8000"})

    assert {(each.status_code, "shortlist_" in each.text) for each in refusals} == {(401, False)}
    assert (answer.status_code, answer.headers["Content-Type"]) == (200, "text/plain; version=0.0.4; charset=utf-8")
    assert requests.post(url, headers=HEADERS).status_code == 405
    assert requests.get(project.url, headers=HEADERS).status_code == 401
    assert TOKEN not in monitored.log


def test_counts_are_exact_across_workers_and_their_deaths(monitored):
    def counted():
        scrape = Scrape(monitored)
        return scrape(REQUESTS, route="/health/ready"), scrape(f"{DURATIONS}_count", route="/health/ready")

    assert get_many(monitored, "/health/ready", 300) == {200}
    assert {counted() for _ in range(6)} == {(300, 300)}

    for pid in workers(monitored):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: Scrape(monitored)("shortlist_worker_exits_total") == 3, "the exits")
    wait_until(lambda: Scrape(monitored)("shortlist_workers") == 3, "new workers")
    assert counted() == (300, 300)
    assert get_many(monitored, "/health/ready", 200) == {200}

    assert counted() == (500, 500)
    assert Scrape(monitored)("shortlist_http_threads") == 96
    files = {path.stem for path in folder_of(monitored).glob("counter_*")}
    assert files == {"counter_0", "counter_1", "counter_2", "counter_arbiter"}


def test_no_label_holds_what_a_client_sent(monitored):
    api = monitored.new_project().api()
    api.new_experiment("swordfish")
    for path in ("/swordfish", "/-/swordfish", "/static/swordfish", "/admin/swordfish", f"{api.root}/swordfish"):
        requests.get(f"{monitored.url}{path}?swordfish", allow_redirects=False)
    requests.request("SWORDFISH", f"{monitored.url}/health")
    with connect(monitored, head("GET", "/ swordfish")) as malformed:
        assert status(malformed) == 400

    scrape = Scrape(monitored)

    assert "swordfish" not in scrape.text.lower()
    assert scrape(REQUESTS, method="POST", route=f"{MLFLOW}/experiments/create", status="200") == 1
    assert scrape(f"{DURATIONS}_sum", route=f"{MLFLOW}/experiments/create") > 0
    assert [scrape(REQUESTS, route=route) for route in ("/<project>", "/static/", "/admin/")] == [1, 1, 1]
    assert scrape(REQUESTS, method="GET", route="none", status="404") == 1
    assert scrape(REQUESTS, method="other", route="none", status="400") == 1


def test_every_route_has_a_name_without_the_syntax_of_patterns():
    names = {readable_route(route) for route, _ in patterns()}

    assert [name for name in names if not re.fullmatch(r"(/([\w.-]|<\w+>|:)+)*/?", name)] == []
    assert {f"{MLFLOW}/runs/log-batch", "/<project>/-/ml/candidates/<iid>"} < names


def test_a_request_is_in_progress_until_it_ends(monitored):
    project = monitored.new_project()
    url = f"{project.api().root}/packages/generic/a/1/b"
    with connect(monitored, head("PUT", url, f"PRIVATE-TOKEN: {project.token}", "Content-Length: 9000000")):
        wait_until(lambda: Scrape(monitored)("shortlist_http_requests_in_progress") >= 1, "the upload")

    def has_ended():
        return Scrape(monitored)(REQUESTS, method="PUT") == 1

    wait_until(has_ended, "its end")


@pytest.mark.once
def test_the_docs_have_each_metric_and_the_alerts_use_only_those(monitored):
    wait_until(lambda: Scrape(monitored)("shortlist_storage_bytes") is not None, "the totals")
    served = set(re.findall(r"^# TYPE (\w+)", Scrape(monitored).text, re.MULTILINE))
    tables = "".join(re.findall(r"^\|.*", text("monitoring.md"), re.MULTILINE))
    [group] = yaml.safe_load(examples("yaml", "monitoring.md")[1])["groups"]
    used = {
        name.removesuffix("_bucket") for rule in group["rules"] for name in re.findall(r"shortlist_\w+", rule["expr"])
    }

    assert set(re.findall(r"shortlist_\w+", tables)) | used == served | {"shortlist_database_free_bytes"}


def test_a_restart_counts_from_zero_and_leaves_no_folder(make_instance):
    instance = make_instance(**ON).start()
    project = instance.new_project()
    requests.put(f"{project.url}/packages/generic/a/1/b", b"12345", headers={"PRIVATE-TOKEN": project.token})
    assert Scrape(instance)(REQUESTS, method="PUT") == 1
    first = folder_of(instance)

    instance.kill()
    second = folder_of(instance.start())
    wait_until(lambda: Scrape(instance)("shortlist_storage_blobs") is not None, "the totals")

    scrape = Scrape(instance)
    assert scrape(REQUESTS, method="PUT") is None
    assert (scrape("shortlist_storage_bytes"), scrape("shortlist_storage_blobs")) == (5, 1)
    assert scrape("shortlist_database_bytes") > 100_000
    instance.process.terminate()
    assert instance.process.wait(60) == 0
    assert (first.exists(), second.exists()) == (False, False)


def test_a_start_leaves_the_folder_of_a_living_node_alone(tmp_path):
    living, other = make_folder(tmp_path), tmp_path / "other"
    for folder in (tmp_path / "shortlist-metrics-abandoned", other):
        folder.mkdir()
    (link := tmp_path / "shortlist-metrics-link").symlink_to(other)

    new = make_folder(tmp_path)

    assert set(tmp_path.iterdir()) == {living, new, other, link}
    assert new.stat().st_mode & 0o777 == 0o700


@pytest.mark.once
def test_a_node_whose_folder_is_removed_serves_on_and_says_so(make_instance):
    instance = make_instance(**ON).start()
    shutil.rmtree(folder_of(instance))
    killed = workers(instance)
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: len(workers(instance) - killed) == 2, "new workers")
    replacements = workers(instance) - killed

    assert get_many(instance, "/health/ready", 30) == {200}
    response = requests.get(f"{instance.url}/-/metrics", headers=HEADERS)
    assert (response.status_code, "Restart the node" in response.text) == (503, True)
    assert workers(instance) == replacements


@pytest.mark.once
def test_a_scrape_says_what_is_down_and_which_jobs_are_late(make_instance, tmp_path):
    files = tmp_path / "files"
    with PostgreSQL() as cluster:
        where = {"SHORTLIST_DATABASE_URL": cluster.new_database(), "SHORTLIST_STORAGE_URL": files}
        instance = make_instance(empty=True, **where, **ON).start()

        def up():
            scrape = Scrape(instance)
            return scrape("shortlist_database_up"), scrape("shortlist_storage_up")

        def lag():
            return Scrape(instance)("shortlist_job_lag_seconds", name="send_deliveries")

        wait_until(lambda: up() == (1, 1) and Scrape(instance)("shortlist_database_bytes"), "the totals")
        cluster.stop()
        assert up() == (0, 1)
        scrape = Scrape(instance)
        assert scrape("shortlist_webhook_lag_seconds") is None
        assert scrape("shortlist_database_bytes") > 0
        wait_until(lambda: lag() > 0, "the lag")
        wait_until(lambda: Scrape(instance)("shortlist_job_runs_total", outcome="failure"), "a failed job")

        cluster.start()
        shutil.rmtree(files)
        files.write_text("not a folder")
        wait_until(lambda: up() == (1, 0) and lag() == 0, "the database")
        instance.kill()


def test_a_check_that_hangs_counts_as_down_and_is_not_started_again(monkeypatch):
    release, calls = threading.Event(), []

    def check():
        calls.append(release.wait())
        return []

    monkeypatch.setattr(probes, "TIMEOUT_SECONDS", 0.01)
    monkeypatch.setattr(probes, "PROBES", [probe := probes.Probe("database", check)])

    assert [family.samples[0].value for _ in range(3) for family in probes.collect()] == [0, 0, 0]
    answer = probe.ask()
    release.set()
    assert (answer.result(60), calls) == ([], [True])


def test_totals_are_measured_when_due_and_a_scrape_only_reads_them(
    api, monkeypatch, tmp_path, django_assert_num_queries
):
    monkeypatch.setattr(totals, "node_folder", lambda: tmp_path)
    assert list(totals.collect()) == []
    run = api.new_run(api.new_experiment("e"))
    points = [{"key": "loss", "value": step, "step": step, "timestamp": step} for step in range(7)]
    api.post("runs/log-batch", run_id=run, metrics=points)

    totals.measure_totals()

    with django_assert_num_queries(0):
        assert totals.measure_totals() > 0
        found = {family.name: family.samples[0].value for family in totals.collect()}
    assert (found["shortlist_unfolded_points"], found["shortlist_storage_bytes"]) == (7, 0)


def test_only_webhooks_that_may_send_have_a_lag(project):
    assert earliest_due_ms() is None
    now = now_ms()
    for age, state in [(1, {}), (2, {}), (3, {"is_paused": True}), (4, {"is_active": False})]:
        webhook = Webhook.objects.create(project=project, name="w", url="https://example.test", events=[], **state)
        Delivery.objects.bulk_create(
            [
                Delivery(webhook=webhook, due_ms=now),
                Delivery(webhook=webhook, due_ms=now - age),
                Delivery(webhook=webhook, state="delivered"),
            ]
        )

    assert (earliest_due_ms(), count_pending_deliveries()) == (now - 2, 8)
