"""Both file APIs, on a folder and on a real S3 server."""

import hashlib
import random
from urllib.parse import quote

import pytest
from django.core.files.storage import storages

from config import environment
from packages_app.models import Blob, Package, PackageFile
from packages_app.storage import blob_storage
from tests.support.api import assert_invalid, assert_missing, assert_refused, content_of, ok
from tests.support.database import nothing_stored
from tracking.models import Candidate


@pytest.fixture(autouse=True, params=["folder", pytest.param("s3", marks=pytest.mark.once)])
def storage(request, project, settings):
    if request.param == "s3":
        url = request.getfixturevalue("s3").new_storage_url()
        settings.STORAGES = {**settings.STORAGES, "default": environment.storage(url, None)}
    blob_storage().check()


@pytest.fixture
def run_id(api):
    return api.new_run()


@pytest.fixture
def files(api, run_id):
    return f"{api.root}/packages/ml_models/candidate:1/files"


def stored_objects():
    storage = storages["default"]
    return [name for folder in storage.listdir("")[0] for name in storage.listdir(folder)[1]]


def test_the_first_upload_makes_the_package_and_every_address_reaches_it(api):
    api.post("registered-models/create", name="model_1")
    run_id = api.new_run("1")
    url = f"{api.root}/packages/ml_models/candidate:1/files/path/to/file.md"
    assert_missing(api.send("GET", url))
    assert not Package.objects.exists()

    assert ok(api.send("PUT", url, b"# Hello"), 201) == {"message": "201 Created"}

    package = Candidate.objects.get().package
    assert (package.type, package.name, package.version) == ("ml_model", "model_1", "candidate_1")
    assert (
        content_of(api.send("GET", url)) == content_of(api.send("GET", url.replace(":1/", f":{run_id}/"))) == b"# Hello"
    )
    for root in ("candidate:1", f"candidate:{run_id}", f"1/{run_id}/artifacts", f"9/{run_id}/artifacts"):
        assert api.download(f"{root}/path/to/file.md") == b"# Hello"
    assert api.get("artifacts/list", run_id=run_id, path="path/to") == {
        "root_uri": f"mlflow-artifacts:/1/{run_id}/artifacts",
        "files": [{"path": "path/to/file.md", "is_dir": False, "file_size": 7}],
    }


@pytest.mark.parametrize("name", ["a b.txt", "Křivka.html", "x+1~%41.png", 'q?#;"=.svg', "%2e%2e", "data:,x"])
def test_a_name_and_its_bytes_survive(api, run_id, name):
    api.upload(f"candidate:1/d/e/{name}", name.encode())

    assert api.names("candidate:1/d/e") == [name]
    assert api.download(f"candidate:1/d/e/{name}") == name.encode()
    assert name not in stored_objects()


def test_a_file_goes_out_as_an_inert_attachment_with_its_checksum(api, files):
    url = f"{files}/{quote('Křivka.html')}"
    sha256 = hashlib.sha256(b"<b>").hexdigest()
    assert api.send("PUT", url, b"<b>")["X-Checksum-SHA256"] == sha256

    for method, content in (("GET", b"<b>"), ("HEAD", b"")):
        response = api.send(method, url)
        assert content_of(response) == content
        assert response["Content-Disposition"] == "attachment; filename*=utf-8''K%C5%99ivka.html"
        assert (response["X-Content-Type-Options"], response["Content-Length"]) == ("nosniff", "3")
        assert (response["X-Checksum-SHA256"], response["ETag"]) == (sha256, f'"{sha256}"')
    assert api.send("GET", url, headers={"If-None-Match": f'"{sha256}"'}).status_code == 304


@pytest.mark.parametrize("size", [0, 1, 1024**2, 9 * 1024**2 + 1])
def test_a_file_of_any_size_comes_back_whole(api, run_id, size):
    content = random.Random(size).randbytes(size)
    api.upload("candidate:1/w", content)

    assert api.download("candidate:1/w") == content


@pytest.mark.parametrize(
    ("headers", "status", "content", "content_range"),
    [
        ({"Range": "bytes=2-4"}, 206, b"234", "bytes 2-4/10"),
        ({"Range": "bytes=0-0"}, 206, b"0", "bytes 0-0/10"),
        ({"Range": "bytes=7-"}, 206, b"789", "bytes 7-9/10"),
        ({"Range": "bytes=-2"}, 206, b"89", "bytes 8-9/10"),
        ({"Range": "bytes=8-99"}, 206, b"89", "bytes 8-9/10"),
        ({"Range": "bytes=4-2"}, 200, b"0123456789", None),
        ({"Range": "bytes=0-1,4-5"}, 200, b"0123456789", None),
        ({"Range": "bytes=2-4", "If-Range": '"other"'}, 200, b"0123456789", None),
        ({"Range": "bytes=10-"}, 416, None, "bytes */10"),
        ({"Range": "bytes=-0"}, 416, None, "bytes */10"),
    ],
)
def test_a_range_gives_its_bytes(api, files, headers, status, content, content_range):
    api.upload("candidate:1/w", b"0123456789")
    response = api.send("GET", f"{files}/w", headers=headers)

    assert (response.status_code, response.get("Content-Range")) == (status, content_range)
    assert content is None or content_of(response) == content


def test_an_upload_replaces_the_file_only_if_its_checksum_is_right(api, files):
    api.upload("candidate:1/w", b"old")
    checksum = {"X-Checksum-SHA256": hashlib.sha256(b"new").hexdigest().upper()}

    with nothing_stored():
        assert_invalid(api.send("PUT", f"{files}/w", b"damaged", checksum), "SHA-256")
    assert len(stored_objects()) == 1
    ok(api.send("PUT", f"{files}/w", b"new", checksum), 201)
    assert (api.download("candidate:1/w"), PackageFile.objects.count()) == (b"new", 1)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("../x", "'..'"),
        ("a/%2e%2e/x", "'..'"),
        ("/etc/x", "relative"),
        ("C:/x", "relative"),
        ("a%5Cb", "backslash"),
        ("a%00", "control characters"),
        ("a%0Ab", "control characters"),
        ("x" * 256, "255 bytes"),
        ("abc/" * 257, "1024 bytes"),
    ],
)
def test_one_path_rule_holds_for_reads_and_writes_on_every_route(api, run_id, files, path, words):
    with nothing_stored():
        for folder in (files, f"{api.artifacts}/0/{run_id}/artifacts", f"{api.root}/packages/generic/tool/1"):
            for method in ("PUT", "GET", "DELETE"):
                assert_invalid(api.send(method, f"{folder}/{path}", b"x"), words)
        assert_invalid(api.send("GET", f"{api.mlflow}/artifacts/list?run_id={run_id}&path={path}"), "")
    assert stored_objects() == []


def test_a_path_is_a_file_or_a_folder_never_both(api, files):
    api.upload("candidate:1/a/b", b"x")

    with nothing_stored():
        assert_invalid(api.send("PUT", f"{files}/a", b"x"), "it is a folder")
        assert_invalid(api.send("PUT", f"{files}/a/b/c/d", b"x"), "'a/b' is a file")
        assert_invalid(api.send("PUT", f"{files}/", b"x"), "Missing value for required parameter 'path'")
    assert_invalid(api.send("GET", f"{files}/a"), "directory")


def test_a_listing_is_one_level_and_empty_for_a_file_or_a_missing_path(api, run_id):
    assert api.names("candidate:1") == []
    for path in ("a/x", "a/y/z", "a.txt", "a0", "A/x"):
        api.upload(f"candidate:1/{path}", b"")

    assert api.names("candidate:1") == ["A", "a", "a.txt", "a0"]
    assert api.names("candidate:1/a/") == ["x", "y"]
    assert api.names("candidate:1/a.txt") == api.names("candidate:1/nope") == api.names(f"0/{'0' * 32}/artifacts") == []
    assert_missing(api.send("GET", f"{api.artifacts}?path=candidate:2"), "iid 2")


def test_one_delete_reaches_one_folder_of_one_package(api, run_id):
    api.new_run()
    for address in ("candidate:1/a/x", "candidate:1/a/y/z", "candidate:1/a.txt", "candidate:2/a/x"):
        api.upload(address, b"")

    for _ in range(2):
        ok(api.send("DELETE", f"{api.artifacts}/candidate:1/a"))
    for too_wide in ("", "0", f"0/{run_id}"):
        assert api.send("DELETE", f"{api.artifacts}/{too_wide}").status_code in (400, 404)

    assert sorted(PackageFile.objects.values_list("path", flat=True)) == ["a.txt", "a/x"]


def test_a_deleted_candidates_files_can_be_read_but_not_changed(api, run_id, files):
    api.upload("candidate:1/a", b"a")
    api.post("runs/delete", run_id=run_id)

    assert api.download("candidate:1/a") == b"a"
    for method in ("PUT", "DELETE"):
        assert_invalid(api.send(method, f"{files}/a", b"b"), "'active' state")


def test_a_file_over_the_limit_is_refused(api, files, settings):
    settings.MAX_FILE_BYTES = 3

    with nothing_stored():
        assert_invalid(api.send("PUT", f"{files}/a", b"1234"), "limit of 3 bytes")
    ok(api.send("PUT", f"{files}/a", b"123"), 201)


def test_gitlabs_form_upload_stores_the_file_not_the_form(api, files):
    form = b'--B\r\nContent-Disposition: form-data; name="%s"; filename="w"\r\n\r\nweights\r\n--B--\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=B"}

    ok(api.send("PUT", f"{files}/w", form % b"file", headers), 201)
    assert api.download("candidate:1/w") == b"weights"
    with nothing_stored():
        assert_invalid(api.send("PUT", f"{files}/w", form % b"other", headers), "field 'file'")
        assert_invalid(api.send("PUT", f"{files}/w", (form % b"file")[:-12], headers), "field 'file'")


def test_lost_bytes_are_an_error_not_an_empty_file(api, files):
    api.upload("candidate:1/a", b"a")
    blob_storage().remove(Blob.objects.get().key)

    assert_refused(api.send("GET", f"{files}/a"), 500, "INTERNAL_ERROR", "missing from the storage")


def test_a_name_that_the_client_cuts_at_a_question_mark_replaces_no_other_file(api):
    api.new_run()
    api.upload("candidate:1/why", b"first")

    assert_invalid(api.send("PUT", f"{api.artifacts}/candidate:1/why?.txt", b"second"), "'why?.txt' cannot be stored")
    assert api.download("candidate:1/why") == b"first"
