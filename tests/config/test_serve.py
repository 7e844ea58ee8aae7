import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.support.commands import assert_fails, assert_verify_passes
from tests.support.instance import LiveProject
from tests.support.processes import IN_A_TERMINAL, wait_until
from tests.support.sockets import begin_upload, connect, head, is_refused, status

# Well under the 30 s after which gunicorn kills its workers, and the 75 s of a kept-alive connection.
QUICK = 15


def first_project(instance):
    token = re.search(r"MLFLOW_TRACKING_TOKEN=(\S+)", instance.credentials)[1]
    return LiveProject(instance, 1, "default", token)


def upload_under_way(project, path):
    before = len(list(project.instance.data_dir.glob("files/*/*")))
    upload = begin_upload(project, path, 4)
    upload.sendall(b"ha")
    wait_until(lambda: len(list(project.instance.data_dir.glob("files/*/*"))) > before, "the upload to begin")
    return upload


def test_the_first_start_keeps_its_secrets_out_of_the_log_and_a_stop_waits_only_for_real_work(make_instance):
    instance = make_instance(empty=True, SHORTLIST_ADMIN_PASSWORD="").start()
    project = first_project(instance)
    password = re.search(r"with the password (\S+)", instance.credentials)[1]
    assert f"export MLFLOW_TRACKING_URI={project.url}/ml/mlflow\n" in instance.credentials
    assert f"cat {instance.data_dir}/initial_credentials\n" in instance.log
    assert not re.search(f"{re.escape(password)}|glpat-", instance.log)
    assert (instance.data_dir / "initial_credentials").stat().st_mode & 0o777 == 0o600
    assert re.search(f"/ with (its data|the PostgreSQL database db_.*files) in {instance.data_dir}", instance.log)
    assert instance.data_dir.stat().st_mode & 0o077 == 0
    api = project.api()
    api.new_run()

    with connect(instance, head("GET", "/health")) as idle, upload_under_way(project, "finished") as upload:
        assert status(idle) == 200
        instance.process.terminate()
        wait_until(lambda: is_refused(instance), "the port to close", seconds=QUICK)
        upload.sendall(b"lf")
        assert status(upload) == 200
        assert instance.process.wait(QUICK) == 0

    instance.start()
    assert api.download("candidate:1/finished") == b"half"
    assert not re.search(f"{re.escape(password)}|glpat-|Warning|initial_credentials", instance.log)
    with upload_under_way(project, "cut"):
        os.killpg(instance.process.pid, signal.SIGINT)
        assert instance.process.wait(QUICK) == 0

    assert "Traceback" not in instance.log
    stored = f"""
from packages_app.models import PackageFile; from projects.models import Project, User
print(User.objects.get().check_password({password!r}), Project.objects.get(), PackageFile.objects.get())"""
    assert instance.shell(stored) == "True default finished"
    assert_verify_passes(instance)


@pytest.mark.once
def test_a_terminal_shows_the_first_secrets_and_no_file_keeps_them(make_instance):
    instance = make_instance(SHORTLIST_ADMIN_PASSWORD="").start(wrapper=IN_A_TERMINAL)

    token = wait_until(lambda: re.search(r"export MLFLOW_TRACKING_TOKEN=(\S+)", instance.log), "the token")[1]

    assert LiveProject(instance, 1, "default", token).api().new_run()
    assert re.search(r"Sign in as admin with the password \S{20}", instance.log)
    assert not (instance.data_dir / "initial_credentials").exists()


@pytest.mark.once
def test_a_start_that_fails_names_the_cause_and_uses_up_no_secret(make_instance, server):
    instance = make_instance(empty=True)
    assert_fails(instance.run("serve", "--port", server.port, check=False), f"port {server.port}: ")
    (instance.folder / "file").touch()
    sound = instance.environment
    for name, value, words in (
        ("STORAGE_URL", f"{instance.folder}/file/below", "The file storage (SHORTLIST_STORAGE_URL) cannot be used"),
        ("DATA_DIR", f"{instance.folder}/file", "SHORTLIST_DATA_DIR"),
        ("DATABASE_URL", f"sqlite:///{instance.folder}/nowhere/db", "the database's folder cannot be used"),
        ("TRUSTED_PROXIES", "nginx", "SHORTLIST_TRUSTED_PROXIES takes addresses"),
    ):
        instance.environment = {**sound, f"SHORTLIST_{name}": value}
        assert_fails(instance.run("serve", "--port=0", check=False), words)

    instance.environment = sound
    assert first_project(instance.start()).api().new_run()


@pytest.mark.once
def test_the_log_has_a_line_with_an_id_for_each_request_and_no_secret(live):
    api = live.api()
    given = api.send("GET", f"{api.root}?private_token={live.token}", headers={"X-Request-ID": "from-the-proxy"})
    made = api.send("GET", f"{api.root}/a%0Ab", headers={"X-Request-ID": "not an id", "X-Forwarded-For": "192.0.2.7"})

    assert given.headers["X-Request-ID"] == "from-the-proxy"
    assert re.fullmatch("[0-9a-f]{16}", made.headers["X-Request-ID"])
    assert f"from-the-proxy 127.0.0.1 GET {api.root} 200 " in live.instance.log
    assert f"{made.headers['X-Request-ID']} 127.0.0.1 GET {api.root}/a%0Ab 404 " in live.instance.log
    assert live.token not in live.instance.log


@pytest.mark.once
def test_a_foreign_host_is_refused_with_the_setting_to_change_but_not_by_the_probes(live):
    def get(path):
        return requests.get(live.instance.url + path, headers={"Host": "ml.example.test"})

    for path in ("/users/sign_in", live.api().root):
        assert (get(path).status_code, "SHORTLIST_PUBLIC_URL" in get(path).text) == (400, True)
    assert get("/health").json() == get("/health/ready").json() == {"status": "ok"}


@pytest.mark.once
def test_forwarded_headers_count_only_from_a_trusted_proxy(make_instance, live):
    behind_a_proxy = first_project(
        make_instance(SHORTLIST_TRUSTED_PROXIES="127.0.0.1, 10.0.0.0/8").start("--workers=1")
    )
    forwarded = {"X-Forwarded-For": "198.51.100.1, 192.0.2.7, 10.1.2.3", "X-Forwarded-Proto": "https"}

    for project, scheme, client in ((behind_a_proxy, "https", "192.0.2.7"), (live, "http", "127.0.0.1")):
        api = project.api()
        response = api.send("GET", f"{api.root}/packages", headers=forwarded)
        assert response.links["first"]["url"].startswith(f"{scheme}://127.0.0.1:")
        assert f"{response.headers['X-Request-ID']} {client} GET" in project.instance.log


@pytest.mark.once
def test_nodes_that_start_together_make_one_instance(make_instance, postgresql, tmp_path):
    shared = {
        "SHORTLIST_DATABASE_URL": postgresql.new_database(),
        "SHORTLIST_STORAGE_URL": tmp_path / "files",
        "SHORTLIST_SECRET_KEY": "one key",
    }
    nodes = [make_instance(empty=True, **shared) for _ in range(2)]

    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda node: node.start("--workers=1"), nodes))

    assert [requests.get(f"{node.url}/health/ready").status_code for node in nodes] == [200, 200]
    logs = nodes[0].log + nodes[1].log
    assert logs.count("initial_credentials") == 1
    assert "Warning" not in logs


def test_a_node_with_another_key_starts_only_once_all_others_have_stopped(make_instance):
    first = make_instance(SHORTLIST_SECRET_KEY="one key").start("--workers=1")
    same = {name: value for name, value in first.environment.items() if name.startswith("SHORTLIST_")}
    second = make_instance(**same | {"SHORTLIST_SECRET_KEY": "another key"})

    assert_fails(second.run("serve", "--port=0", check=False), "Give all nodes one SHORTLIST_SECRET_KEY")

    first.kill()
    assert "Warning" not in second.start("--workers=1").log
    assert_fails(first.run("serve", "--port=0", check=False), "Another node is serving")


@pytest.mark.once
def test_the_workers_do_not_inherit_one_connection_to_s3(make_instance, s3):
    count = """
import os
from django.core.management import call_command
from config.serving.server import Server
def count_sockets(server):
    server.load()
    print(sum(os.readlink(each).startswith("socket") for each in os.scandir("/proc/self/fd")))
Server.run = count_sockets
call_command("serve", port=0)
"""
    assert make_instance(SHORTLIST_STORAGE_URL=s3.new_storage_url()).shell(count) == "1", "the listener alone"


STOPPED_WHILE_BOOTING = """
import os, signal, time
from django.core.management import call_command
from config.serving.worker import Worker
boot = Worker.init_process
def boot_slowly(worker):
    os.kill(os.getppid(), signal.SIGTERM)
    time.sleep(1)
    boot(worker)
    print("The worker left by itself.", flush=True)
Worker.init_process = boot_slowly
call_command("serve", port=0, workers=1)
"""


@pytest.mark.once
def test_a_worker_that_is_still_booting_hears_of_a_stop(make_instance):
    assert make_instance().shell(STOPPED_WHILE_BOOTING).endswith("The worker left by itself.")
