"""Long filters reach the API, and whatever is refused on the way to it is refused in JSON."""

import json
from http.client import HTTPResponse

import pytest

from tests.support.api import assert_refused
from tests.support.sockets import connect, head


def test_a_get_takes_thousands_of_run_ids(live):
    api = live.api()
    run = api.new_run()
    api.post("registered-models/create", name="m")
    api.post("model-versions/create", name="m", source="s3://bucket/m", run_id=run)
    ids = ", ".join([*(f"'{number:032x}'" for number in range(2700)), f"'{run}'"])

    found = api.get("model-versions/search", filter=f"run_id IN ({ids})")["model_versions"]

    assert [version["run_id"] for version in found] == [run]


@pytest.mark.parametrize(
    ("sent", "status", "words"),
    [
        (head("GET", f"/api/v4/projects/1?{'x' * 140_000}"), 414, "at most 131072 bytes"),
        (head("GET", f"/api/v4/projects/1?{'x' * 900_000}"), 414, "at most 131072 bytes"),
        (head("GET", f"/api/{'x' * 9000}"), 414, "path 8190"),
        (head("GET", "/api/v4/projects/1", f"Authorization: Bearer {'x' * 9000}"), 431, "header"),
        (head("GET", "/api/v4/projects/my project"), 400, "Invalid"),
        (head("POST", "/api/v4/projects/1", "Content-Length: many"), 400, "Content-Length"),
        (head("POST", "/api/v4/projects/1", "Transfer-Encoding: zip"), 501, "transfer coding"),
    ],
    ids=["query", "huge query", "path", "header", "space", "length", "encoding"],
)
def test_what_the_web_server_refuses_is_json(server, sent, status, words):
    with connect(server, sent) as client:
        response = HTTPResponse(client)
        response.begin()
        body = json.load(response)

    assert (response.status, response.getheader("Content-Type")) == (status, "application/json")
    assert body["error_code"] == "BAD_REQUEST"
    assert words in body["message"]


@pytest.mark.parametrize("path", ["/api/", "/api/v4/%0A", "/api/v4/%ff"])
def test_an_odd_address_is_refused_in_json(api, path):
    assert_refused(api.send("GET", path), 404, "ENDPOINT_NOT_FOUND")


def test_an_upload_with_very_many_parameters_is_stored(api):
    query = "&".join(f"a{number}=1" for number in range(5000))
    url = f"{api.root}/packages/generic/data/1/a.txt?select=package_file&{query}"

    assert api.send("PUT", url, b"text").json()["file_name"] == "a.txt"
