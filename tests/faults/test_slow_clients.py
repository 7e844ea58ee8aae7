"""Slow, silent and stalled clients take nothing from the others."""

import time
from collections import Counter
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest
import requests

from packages_app.api.transfers import TRANSFERS_PER_WORKER
from tests.support.commands import assert_verify_passes
from tests.support.pages import PASSWORD
from tests.support.processes import wait_until
from tests.support.sockets import begin_download, begin_upload, connect, head, is_refused, is_waiting, status

LARGE = bytes(16 * 1024**2)


def one_worker(make_instance, **environment):
    """The worst case: all clients meet in one process."""
    project = make_instance(**environment).start("--workers=1").new_project()
    api = project.api()
    run = api.new_run()
    api.upload("candidate:1/large", LARGE)
    return project.instance, project, run


def test_logging_and_pages_answer_beside_slow_transfers_idle_connections_and_half_sent_headers(make_instance):
    instance, project, run = one_worker(make_instance)
    assert requests.get(f"{instance.url}/users/sign_in").ok

    with ExitStack() as clients:
        keep = clients.enter_context
        uploads = [keep(begin_upload(project, f"slow{n}", 4)) for n in range(12)]
        for upload in uploads:
            upload.sendall(b"sl")
        wait_until(lambda: len(list(instance.data_dir.glob("files/*/*"))) == 13, "the uploads to begin")
        downloads = Counter(status(keep(begin_download(project, "large"))) for _ in range(38))
        assert downloads == {200: TRANSFERS_PER_WORKER - 12, 429: 50 - TRANSFERS_PER_WORKER}
        silent = [keep(connect(instance)) for _ in range(200)]
        assert {status(keep(connect(instance, head("GET", "/health")))) for _ in range(200)} == {200}
        half_sent = [keep(connect(instance, head("GET", "/health")[:-3])) for _ in range(100)]
        # These ask the server to close, and never close themselves.
        for _ in range(100):
            keep(connect(instance, head("GET", "/health", "Connection: close")))

        for step in range(5):
            project.api().post("runs/log-metric", run_id=run, key="loss", value=1, timestamp=1, step=step)
        assert requests.get(f"{instance.url}/users/sign_in", timeout=60).ok

        # Nobody had to be dropped for that, and each can still finish.
        assert all(map(is_waiting, [*uploads, *silent, *half_sent]))
        half_sent[0].sendall(b"\n\r\n")
        assert status(half_sent[0]) == 200
        half_sent[0].sendall(head("GET", "/health"))
        assert b"HTTP/1.1 200" in b"".join(iter(lambda: half_sent[0].recv(1), b"}")) + half_sent[0].recv(12)
        for upload in uploads:
            upload.sendall(b"ow")
            assert status(upload) == 200
        assert_verify_passes(instance)
        wait_until(lambda: not any(map(is_waiting, half_sent[1:])), "the half-sent headers to be dropped", seconds=30)

    api = project.api()
    assert {api.download(f"candidate:1/slow{n}") for n in range(12)} == {b"slow"}
    assert len(api.get("metrics/get-history", run_id=run, metric_key="loss")["metrics"]) == 5
    assert "Traceback" not in instance.log


@pytest.mark.once
def test_stalled_transfers_give_their_threads_back(make_instance):
    instance, project, _ = one_worker(make_instance, SHORTLIST_IDLE_TIMEOUT=3)
    half = TRANSFERS_PER_WORKER // 2

    with ExitStack() as clients:
        keep = clients.enter_context
        uploads = [keep(begin_upload(project, "stalled", 1000)) for _ in range(half)]
        assert {status(keep(begin_download(project, "large"))) for _ in range(half)} == {200}
        assert {status(upload) for upload in uploads} == {400}

        def every_slot_is_free():
            with ExitStack() as more:
                transfers = (more.enter_context(begin_download(project, "large")) for _ in range(TRANSFERS_PER_WORKER))
                return all(status(transfer) == 200 for transfer in transfers)

        wait_until(every_slot_is_free, "the stalled downloads to be dropped", seconds=30)

    assert project.api().names("candidate:1") == ["large"]
    assert len(list(instance.data_dir.glob("files/*/*"))) == 1
    assert_verify_passes(instance)


@pytest.mark.once
def test_a_cut_upload_stores_nothing_and_a_refused_one_gets_its_answer(live):
    api = live.api()
    api.new_run()
    url, token = f"{api.artifacts}/candidate:1/cut", f"PRIVATE-TOKEN: {live.token}"
    for framing, body in (("Content-Length: 10", b"half"), ("Transfer-Encoding: chunked", b"4\r\nhalf\r\n9\r\nha")):
        with connect(live.instance, head("PUT", url, token, framing) + body) as client:
            client.shutdown(1)
            assert status(client) == 400

    for size in range(100_000, 1_000_001, 30_000):
        assert api.send("PUT", f"{api.artifacts}/candidate:99/refused", bytes(size)).status_code == 404
        assert api.names("candidate:1") == []


@pytest.mark.once
def test_a_connection_that_was_promised_keep_alive_gets_one_more_answer_during_a_stop(make_instance):
    instance, project, _ = one_worker(make_instance)
    with begin_download(project, "large") as client:
        download = HTTPResponse(client)
        download.begin()
        instance.process.terminate()
        wait_until(lambda: is_refused(instance), "the port to close")
        client.sendall(head("GET", "/health"))
        assert (download.will_close, download.fp.read(len(LARGE))) == (False, LARGE)
        assert download.fp.readline() == b"HTTP/1.1 200 OK\r\n"
    assert instance.process.wait(15) == 0


FORM = ("Content-Type: application/x-www-form-urlencoded", f"Cookie: shortlist_csrf={'a' * 32}")


@pytest.mark.once
def test_others_are_served_beside_bodies_that_trickle_in_without_a_valid_token(make_instance):
    instance, project, run = one_worker(make_instance)
    api = project.api()
    log, length, chunked = f"{api.mlflow}/runs/log-metric", "Content-Length: 1000", "Transfer-Encoding: chunked"
    upload = ("Content-Type: multipart/form-data; boundary=b", FORM[1], "Content-Length: 9000000")
    beginnings = [
        (head("POST", log, length), 401),
        (head("POST", log, "PRIVATE-TOKEN: wrong", chunked) + b"fff\r\n", 401),
        (head("PUT", f"{api.artifacts}/candidate:1/a", "Content-Length: 9000000"), 401),
        (head("POST", "/api/nothing", length), 404),
        (head("GET", "/health", chunked) + b"fff\r\n", 200),
        (head("POST", "/users/sign_in", *FORM, chunked) + b"fff\r\n", 403),
        (head("POST", "/users/sign_in", *upload), 302),
        (head("POST", "/users/sign_in", *FORM, length), None),
        (head("GET", "/health", length), None),
        (head("GET", "/health") + head("POST", "/admin/login/", *FORM, length), 200),
        (head("GET", "/health") + head("GET", "/health")[:-2] + b"X: ", 200),
    ]

    for beginning, expected in beginnings:
        with ExitStack() as clients:
            trickling = [clients.enter_context(connect(instance, beginning)) for _ in range(40)]
            for _ in range(2):
                for client in trickling:
                    client.sendall(b"a")
                assert requests.get(f"{instance.url}/health", timeout=4).ok
            api.post("runs/log-metric", run_id=run, key="loss", value=1, timestamp=1)
            assert {status(client) if expected else is_waiting(client) for client in trickling} == {expected or True}
    assert "Traceback" not in instance.log


@pytest.mark.once
def test_a_slow_form_and_a_large_one_arrive_whole(make_instance):
    instance = make_instance(SHORTLIST_ADMIN_PASSWORD=PASSWORD).start("--workers=1")
    signing_in = f"csrfmiddlewaretoken={'a' * 32}&username=admin&password={PASSWORD}".encode()

    def post_slowly(path, form, *headers):
        with connect(instance, head("POST", path, FORM[0], *headers, f"Content-Length: {len(form)}")) as client:
            for part in (form[:-5], form[-5:]):
                time.sleep(0.4)
                client.sendall(part)
            response = HTTPResponse(client)
            response.begin()
            return response

    cookies = post_slowly("/users/sign_in", signing_in, FORM[1]).headers.get_all("Set-Cookie")
    [session] = [cookie.partition(";")[0] for cookie in cookies if cookie.startswith("shortlist_session")]
    large = f"padding={'a' * 200_000}&csrfmiddlewaretoken={'a' * 32}".encode()

    signed_out = post_slowly("/users/sign_out", large, f"{FORM[1]}; {session}")
    assert (signed_out.status, signed_out.headers["Location"]) == (302, "/users/sign_in")


def test_stalled_json_with_a_valid_token_holds_no_database_connection_and_not_every_thread(make_instance):
    instance, project, run = one_worker(make_instance)
    api = project.api()
    body = f'{{"run_id": "{run}", "key": "a", "value": "b"}}'.encode()
    headers = (f"PRIVATE-TOKEN: {project.token}", "Content-Type: application/json", f"Content-Length: {len(body)}")

    with ExitStack() as clients:
        beginning = head("POST", f"{api.mlflow}/runs/set-tag", *headers) + body[:5]
        stalled = [clients.enter_context(connect(instance, beginning)) for _ in range(40)]
        wait_until(lambda: sum(map(is_waiting, stalled)) == TRANSFERS_PER_WORKER, "the others to be refused")
        api.post("runs/log-metric", run_id=run, key="loss", value=1, timestamp=1)
        for client in stalled:
            client.sendall(body[5:])
        assert Counter(map(status, stalled)) == {200: TRANSFERS_PER_WORKER, 429: 40 - TRANSFERS_PER_WORKER}


@pytest.mark.once
def test_others_are_served_beside_clients_that_never_read_their_replies(make_instance):
    instance = make_instance().start("--workers=1")
    scripts = instance.data_dir.glob("shortlist-static/**/*.js")
    largest = max(scripts, key=lambda path: path.stat().st_size)
    request = head("GET", f"/static/{largest.relative_to(instance.data_dir / 'shortlist-static')}")

    with ExitStack() as clients:
        unread = [clients.enter_context(connect(instance, request * 100)) for _ in range(40)]
        assert status(unread[0]) == 200
        for _ in range(4):
            time.sleep(1)
            assert requests.get(f"{instance.url}/health", timeout=20).ok
    assert "Traceback" not in instance.log
