"""Transfers through the real server, on a folder and on S3."""

import hashlib
import http.client
import socket

import pytest
import requests

from tests.support.api import assert_invalid, ok
from tests.support.memory import MEGABYTE, WorkerMemory


@pytest.fixture(scope="module", params=["folder", pytest.param("s3", marks=pytest.mark.once)])
def instance(request, make_module_instance):
    storage = request.getfixturevalue("s3").new_storage_url() if request.param == "s3" else ""
    return make_module_instance(SHORTLIST_STORAGE_URL=storage).start("--workers", "1")


@pytest.fixture
def live(instance):
    live = instance.new_project()
    live.api().new_run()
    return live


def put_raw(live, framing, body):
    """Sends this much of an upload, and hangs up. Gives the status."""
    with socket.create_connection(("127.0.0.1", live.instance.port)) as connection:
        head = (
            f"PUT {live.api().artifacts}/candidate:1/w HTTP/1.1\r\nHost: localhost\r\nPRIVATE-TOKEN: {live.token}\r\n"
        )
        connection.sendall(f"{head}{framing}\r\n\r\n".encode() + body)
        connection.shutdown(socket.SHUT_WR)
        response = http.client.HTTPResponse(connection)
        response.begin()
        return response.status


@pytest.mark.once
def test_a_gigabyte_goes_up_and_down_in_flat_memory(live):
    api = live.api()
    api.upload("candidate:1/warm-up", b"x")
    memory, sent, received = WorkerMemory(live.instance), hashlib.sha256(), hashlib.sha256()

    def chunks():
        for n in range(1024):
            chunk = n.to_bytes(4) * (MEGABYTE // 4)
            sent.update(chunk)
            yield chunk

    ok(api.send("PUT", f"{api.artifacts}/candidate:1/big", chunks()))
    url = f"{live.instance.url}{api.artifacts}/candidate:1/big"
    with requests.get(url, headers={"PRIVATE-TOKEN": live.token}, stream=True, timeout=120) as response:
        for chunk in response.iter_content(MEGABYTE):
            received.update(chunk)

    assert received.hexdigest() == sent.hexdigest() == response.headers["X-Checksum-SHA256"]
    assert memory.peak < 50 * MEGABYTE
    tail = api.send("GET", f"{api.artifacts}/candidate:1/big", headers={"Range": "bytes=-8"})
    assert tail.content == (1023).to_bytes(4) * 2


@pytest.mark.parametrize(
    ("framing", "body"),
    [
        ("Content-Length: 20000000", b"x" * 10_000_000),
        ("Transfer-Encoding: chunked", b"5\r\nhello\r\n"),
        ("Transfer-Encoding: chunked", b"5\r\nhel"),
        ("Transfer-Encoding: chunked", b"5\r\nhello\r\nnonsense\r\n"),
    ],
    ids=["short", "no last chunk", "half a chunk", "broken chunk"],
)
def test_a_cut_upload_changes_nothing(live, framing, body):
    live.api().upload("candidate:1/w", b"old")

    assert put_raw(live, framing, body) == 400
    assert live.api().download("candidate:1/w") == b"old"


def test_a_chunked_body_is_read_whole_even_if_it_is_empty_or_json(live):
    api = live.api()

    assert put_raw(live, "Transfer-Encoding: chunked", b"0\r\n\r\n") == 200
    assert api.download("candidate:1/w") == b""
    assert ok(api.send("POST", f"{api.mlflow}/experiments/create", iter([b'{"name":', b' "x"}']))) == {
        "experiment_id": "1"
    }


def test_a_file_declared_too_large_is_refused_unread(live):
    assert put_raw(live, f"Content-Length: {2**40}", b"") == 400


def test_a_refused_upload_gets_its_answer_and_does_not_spoil_the_next_request(live):
    api = live.api()
    for size in [100_000, 500_000, MEGABYTE] * 10 + [40 * MEGABYTE]:
        assert_invalid(api.send("PUT", f"{api.artifacts}/candidate:1/a%5Cb", b"x" * size), "backslash")
        api.new_run()
