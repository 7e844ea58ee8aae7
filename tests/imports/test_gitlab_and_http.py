"""GitLab's ways, against a stand-in; and what any server source gets of credentials, TLS and redirects."""

import base64
import copy
import ssl
import subprocess

import pytest

from registry.models import Version
from tests.support.gitlab import PROJECT, RUN, TOKEN, GitLab, Loopback
from tests.support.importing import files, history, run_import, version_files
from tests.support.processes import program
from tracking.models import Candidate

pytestmark = pytest.mark.once

LOSS = [[0, 10, "0.5"], [1, 11, "nan"], [2, 12, "0.25"]]
TRACKING = f"{PROJECT}/ml/mlflow"


@pytest.fixture
def gitlab(project, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", TOKEN)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    monkeypatch.setenv("HOME", str(tmp_path))
    gitlab = GitLab()
    with Loopback(gitlab) as server:
        gitlab.server, gitlab.run_import = server, lambda: run_import(project, f"{server.url}{TRACKING}/")
        yield gitlab


@pytest.mark.parametrize("release", [(17, 2), (17, 6), (17, 8), (18, 0), (19, 0)], ids=str)
def test_a_project_comes_whole_and_gets_no_new_package(api, gitlab, release):
    gitlab.release = release
    before = copy.deepcopy(gitlab.packages)

    gitlab.run_import().assert_problems()

    assert gitlab.packages == before
    assert history(api, RUN(1), "loss") == LOSS
    found = [files(api, f"candidate:{RUN(iid)}") for iid in (1, 2, 3)]
    assert found == [{"plots/a b.txt": b"plot"}, {"old/log.txt": b"log"}, {}]
    assert version_files(api, "net", "1.0.0") == version_files(api, "net", 4101) == {"MLmodel": b"one", "data/w": b"1"}
    version = api.get("model-versions/get", name="net", version="1.0.0")["model_version"]
    about = [version.get(name) for name in ("creation_timestamp", "current_stage", "source", "locked", "tags")]
    assert about == [1_700_000_000_000, "None", f"runs:/{RUN(4)}", True, None]
    assert Candidate.objects.get(eid=RUN(4)).experiment == Version.objects.get(number=4101).model.default_experiment
    assert gitlab.run_import().assert_problems().changes == 0


def test_a_version_without_files_is_locked_once_it_has_some(api, gitlab):
    gitlab.run_import().assert_problems()
    assert not Version.objects.get(semver="1.1.0").is_locked
    gitlab.packages["ml_models/4177/files"]["MLmodel"] = b"two"
    gitlab.packages["ml_models/candidate:1/files"]["plots/a b.txt"] = b"PLOT"

    gitlab.run_import().assert_problems()

    assert Version.objects.get(semver="1.1.0").is_locked
    assert api.download(f"candidate:{RUN(1)}/plots/a b.txt") == b"PLOT"


def test_a_metric_with_one_point_is_no_problem_on_an_old_release(api, gitlab):
    gitlab.release, gitlab.points = (17, 8), gitlab.POINTS[-1:]
    gitlab.run_import().assert_problems()
    assert history(api, RUN(1), "loss") == LOSS[-1:]


def test_the_first_registry_has_versions_whose_files_go_by_name(api, gitlab):
    gitlab.release = 16, 7
    gitlab.packages["ml_models/net/1.0.0"] = gitlab.packages["ml_models/4101/files"] = {"MLmodel": b"one"}

    gitlab.run_import().assert_problems()

    assert list(Version.objects.order_by("number").values_list("number", "semver")) == [(1, "1.0.0"), (2, "1.1.0")]
    assert version_files(api, "net", "1.0.0") == {"MLmodel": b"one"}
    assert gitlab.run_import().assert_problems().changes == 0


def test_all_versions_come_though_only_the_latest_is_listed(api, gitlab):
    gitlab.lists_every_version = False
    gitlab.run_import().assert_problems()
    assert version_files(api, "net", 4101) == {"MLmodel": b"one", "data/w": b"1"}


def test_what_is_left_behind_is_named(gitlab):
    gitlab.lists_every_version = False
    del gitlab.names["ml_models/4101/files"]
    for name, version in (("net", "0.9.0"), ("net", "candidate_8"), ("net", "candidate_9")):
        gitlab.names[f"ml_models/{version}"] = name, version
        gitlab.packages[f"ml_models/{version}"] = {} if version == "candidate_9" else {"w": b"1"}

    result = gitlab.run_import().assert_problems("version 4101 of 'net'", "the package net 0.9.0")

    assert "Left in GitLab: the package net candidate_8" in result.said
    assert "candidate_9" not in result.said


@pytest.mark.parametrize("route", ["/packages", "model-versions/get", "registered-models/get"])
def test_versions_that_cannot_be_listed_are_not_taken_for_deleted(gitlab, route):
    gitlab.release = 17, 6
    gitlab.run_import().assert_problems()
    gitlab.overrides[route] = 403, {"message": "403 Forbidden"}

    assert "403 Forbidden" in gitlab.run_import().problems[0]

    assert Version.objects.filter(deleted_at=None).count() == 2


def test_a_semver_that_is_taken_here_is_listed(api, gitlab):
    gitlab.VERSIONS = GitLab.VERSIONS[1:]
    gitlab.run_import()
    api.post("model-versions/create", name="net", tags=[{"key": "gitlab.version", "value": "1.1.0"}])
    gitlab.VERSIONS = GitLab.VERSIONS

    gitlab.run_import().assert_problems("the semver 1.1.0 of version 4177")


def test_a_model_with_a_slash_in_its_name_is_renamed(api, gitlab):
    gitlab.model = "team/net"
    assert "is 'team-net' here" in gitlab.run_import().assert_problems().said
    assert version_files(api, "team-net", "1.0.0")


@pytest.mark.parametrize(
    ("answer", "words"),
    [((500, b"oops"), "answers 500"), ((200, b"pl", {"Content-Length": 4}), "broke off"), ((200, b"pl"), "and sent 2")],
)
def test_a_download_that_fails_is_listed_and_leaves_no_part_of_the_file(api, gitlab, answer, words):
    gitlab.overrides["a b.txt"] = answer

    gitlab.run_import().assert_problems(words)

    assert files(api, f"candidate:{RUN(1)}") == {}
    gitlab.overrides.clear()
    assert gitlab.run_import().assert_problems().changes == 1


@pytest.mark.parametrize(
    ("text", "attempts"),
    [(b"Endpoint: /a/<path:b> disabled due to the mlflow server running with `--no-serve-artifacts`.", 1), (b"<p>", 2)],
)
def test_a_503_is_tried_again_unless_the_feature_is_switched_off(gitlab, text, attempts):
    gitlab.overrides["a b.txt"] = 503, text, {"Content-Type": "text/html"}

    gitlab.run_import().assert_problems("--no-serve-artifacts" if attempts == 1 else "503")

    assert sum("b.txt" in path for _, path, _, _ in gitlab.server.requests) == attempts


def test_a_download_may_go_on_to_another_host_which_gets_no_credentials(api, gitlab, tmp_path):
    (tmp_path / ".netrc").write_text("default login trainer password hunter2")
    with Loopback(lambda *request: (200, b"plot")) as store:
        gitlab.overrides["a b.txt"] = 302, b"", {"Location": f"{store.url}/object?signature=1"}
        gitlab.run_import().assert_problems()

    [(_, path, arguments, headers)] = store.requests
    assert (path, arguments, headers["Authorization"]) == ("/object", {"signature": "1"}, None)
    assert api.download(f"candidate:{RUN(1)}/plots/a b.txt") == b"plot"


def test_the_api_is_not_followed_to_another_host(gitlab):
    with Loopback(lambda *request: (200, {})) as other:
        gitlab.overrides["experiments/list"] = 307, b"", {"Location": other.url}
        assert f"redirects to {other.url}" in gitlab.run_import().error
    assert other.requests == []


def test_wrong_credentials_name_the_variables(gitlab, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "wrong")
    assert "Set MLFLOW_TRACKING_TOKEN" in gitlab.run_import().error


@pytest.mark.parametrize("place", ["variables", "url", "file"])
def test_a_name_and_a_password_win_over_a_token(project, gitlab, monkeypatch, tmp_path, place):
    url = gitlab.server.url
    if place == "variables":
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "trainer")
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "p%ř")
    elif place == "url":
        url = url.replace("//", "//trainer:p%25%C5%99@")
    else:
        (tmp_path / ".mlflow").mkdir()
        saved = "[mlflow]\nmlflow_tracking_username = trainer\nmlflow_tracking_password = p%ř\n"
        (tmp_path / ".mlflow/credentials").write_text(saved)

    assert "trainer" not in run_import(project, url).error

    assert gitlab.server.requests[0][3]["Authorization"] == f"Basic {base64.b64encode('trainer:p%ř'.encode()).decode()}"


def test_what_is_no_tracking_server_is_refused(project, gitlab):
    with Loopback(lambda *request: (200, b"<html>")) as website:
        assert "does not answer as a tracking server" in run_import(project, website.url).error
    assert "cannot be reached" in run_import(project, website.url).error


@pytest.mark.slow
def test_https_takes_the_certificates_from_mlflows_variables(project, gitlab, monkeypatch, tmp_path):
    pem = tmp_path / "both.pem"
    command = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    made = subprocess.run([program("openssl"), *command.split(), "-keyout", "-"], capture_output=True, check=True)
    pem.write_bytes(made.stdout)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=pem)
    tls.load_cert_chain(pem)
    tls.verify_mode = ssl.CERT_REQUIRED
    with Loopback(gitlab, tls) as server:
        assert "MLFLOW_TRACKING_SERVER_CERT_PATH" in run_import(project, server.url + TRACKING).error
        monkeypatch.setenv("MLFLOW_TRACKING_INSECURE_TLS", "true")
        assert "cannot be reached" in run_import(project, server.url + TRACKING).error
        monkeypatch.setenv("MLFLOW_TRACKING_CLIENT_CERT_PATH", str(pem))
        run_import(project, server.url + TRACKING).assert_problems()
        monkeypatch.delenv("MLFLOW_TRACKING_INSECURE_TLS")
        monkeypatch.setenv("MLFLOW_TRACKING_SERVER_CERT_PATH", str(pem))
        assert run_import(project, server.url + TRACKING).assert_problems().count("runs", "unchanged") == 5
