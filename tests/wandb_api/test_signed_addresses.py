import time

import pytest

from projects.models import Feature, Token
from projects.services.features import set_project_feature
from tests.support.api import content_of, ok
from tests.support.commands import command
from tests.support.database import nothing_stored
from tests.support.wandb import Wandb, b64_md5, refusal


def download_url(wandb, path="a.txt"):
    return wandb.run(f'files(names: ["{path}"]) {{ edges {{ node {{ url }} }} }}')["files"]["edges"][0]["node"]["url"]


def test_an_address_is_under_packages_with_its_signature_in_the_query(wandb, api, candidate):
    url = wandb.upload_url("a b/ü#?%41.txt")

    assert url.startswith(f"http://testserver{api.root}/packages/wandb/runs/1/a%20b/%C3%BC%23%3F%2541.txt?signature=")
    ok(wandb.without_key("PUT", url, b"bytes"))
    assert api.download("candidate:1/a b/ü#?%41.txt") == b"bytes"
    assert wandb.run("files { edges { node { md5 } } }")["files"]["edges"] == [{"node": {"md5": b64_md5(b"bytes")}}]


def test_an_address_expires(wandb, candidate, monkeypatch):
    wandb.save("a.txt", b"a")
    upload, download, now = wandb.upload_url("a.txt"), download_url(wandb), time.time()
    monkeypatch.setattr(time, "time", lambda: now + 23 * 3600)
    assert content_of(wandb.without_key("GET", download)) == b"a"

    monkeypatch.setattr(time, "time", lambda: now + 25 * 3600)

    with nothing_stored():
        assert "expired" in refusal(wandb.without_key("PUT", upload, b"b"), 403)
        assert "expired" in refusal(wandb.without_key("GET", download), 403)


def test_an_address_changes_nothing_once_its_file_is_committed(wandb, api, candidate):
    older, url, newer = (wandb.upload_url("a.txt") for _ in range(3))
    ok(wandb.without_key("PUT", url, b"first"))

    with nothing_stored():
        ok(wandb.without_key("PUT", url, b"again"))
        ok(wandb.without_key("PUT", older, b"stale"))
    assert api.download("candidate:1/a.txt") == b"first"

    ok(wandb.without_key("PUT", newer, b"second"))
    assert api.download("candidate:1/a.txt") == b"second"
    ok(api.send("DELETE", f"{api.artifacts}/candidate:1/a.txt"))
    ok(wandb.without_key("PUT", newer, b"back"))
    assert api.names("candidate:1") == []


def test_a_retry_works_until_then(wandb, api, candidate, settings):
    url = wandb.upload_url("a.txt")
    settings.MAX_FILE_BYTES = 3
    assert "larger than" in refusal(wandb.without_key("PUT", url, b"too long"))

    ok(wandb.without_key("PUT", url, b"ok"))

    assert api.download("candidate:1/a.txt") == b"ok"


def test_an_address_is_good_for_one_method_path_run_and_project(wandb, api, other_api, candidate):
    wandb.init("r2")
    Wandb(other_api).init()
    wandb.save("a.txt", b"a")
    url = wandb.upload_url("a.txt")

    with nothing_stored():
        for method, changed in (
            ("PUT", url.replace("a.txt", "b.txt")),
            ("PUT", url.replace("/runs/1/", "/runs/2/")),
            ("PUT", url.replace(api.root, other_api.root)),
            ("PUT", url.replace("/runs/1/", "/artifacts/1/files/")),
            ("PUT", url[:-2]),
            ("PUT", download_url(wandb)),
            ("GET", url),
        ):
            assert "not that of this address" in refusal(wandb.without_key(method, changed, b"x"), 403), changed
        assert "signature" in refusal(api.send("PUT", url.partition("?")[0], b"x"), 401)


@pytest.mark.parametrize(
    ("change", "status"), [({"revoked_at": "2020-01-01T00:00Z"}, 401), ({"role": 20}, 403), (None, 404)]
)
def test_an_address_has_only_the_rights_that_its_token_has_now(wandb, actor, candidate, change, status):
    url = wandb.upload_url("a.txt")

    if change:
        Token.objects.update(**change)
    else:
        set_project_feature(actor, Feature.TRACKING, enabled=False)

    with nothing_stored():
        assert refusal(wandb.without_key("PUT", url, b"a"), status)


def test_a_name_that_cannot_be_stored_is_reported_and_spoils_no_other(wandb, candidate):
    given = {"entityName": "a", "projectName": "tuning", "runName": "r1", "files": ["../out", "fine"]}
    bad, fine = wandb.mutate("createRunFiles", "files { uploadUrl }", **given)["files"]

    assert "Invalid path" in refusal(wandb.without_key("PUT", bad["uploadUrl"], b"a"))
    ok(wandb.without_key("PUT", fine["uploadUrl"], b"a"))
    assert candidate.skipped_values.get().name == "../out"


def test_an_artifacts_address_takes_only_the_announced_bytes_and_only_for_a_draft(wandb, candidate):
    draft = wandb.draft("net", {"a": b"right"})["id"]
    url = wandb.file_urls(draft, {"a": b"right"})["a"]
    assert "has changed since" in refusal(wandb.without_key("PUT", url, b"wrong"))
    ok(wandb.without_key("PUT", url, b"right"))
    ok(wandb.send_manifest(draft, {"a": b"right"}))
    late = wandb.file_urls(draft, {"b": b"late"})["b"]
    wandb.mutate("commitArtifact", artifactID=draft)

    with nothing_stored():
        ok(wandb.without_key("PUT", url, b"right"))
        ok(wandb.without_key("PUT", late, b"late"))
        ok(wandb.send_manifest(draft, {"b": b"late"}))
    assert command("verify")["problems"] == 0
