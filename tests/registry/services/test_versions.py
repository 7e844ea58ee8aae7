import pytest

from packages_app.models import Blob
from protocol.errors import InvalidParameter
from registry.models import Model, Version
from registry.services import promotions
from tests.support.api import assert_invalid, assert_missing, assert_refused, ok
from tests.support.database import nothing_stored
from tests.support.factories import make_trained_candidate
from tests.support.registry import download_uri, fetch, files_of, log_model, register
from tracking.services import logged_models


def package_url(api, version, path):
    return f"{api.root}/packages/ml_models/{version['id']}/files/{path}"


@pytest.mark.parametrize(
    "source",
    [
        "runs:/{}/model",
        "runs:/{}/model/",
        "mlflow-artifacts:/1/{}/artifacts/model",
        "mlflow-artifacts:/candidate:1/model",
        "runs:/{}/model/w.txt",
    ],
)
def test_a_locked_version_is_untouched_by_what_happens_to_its_source(api, run_id, source):
    version = register(api, source=source.format(run_id))
    assert Blob.objects.count() == 2

    api.upload("candidate:1/model/w.txt", b"second")
    api.upload("candidate:1/model/more.txt", b"more")
    assert files_of(api, version) == {"w.txt": b"first"}
    ok(api.send("DELETE", f"{api.artifacts}/candidate:1"))
    api.post("runs/delete", run_id=run_id)
    assert files_of(api, version) == {"w.txt": b"first"}
    assert (version["locked"], version["run_id"], version["source"]) == (True, run_id, source.format(run_id))


def test_a_locked_version_refuses_writes_on_every_route(api, run_id):
    version = register(api, source=f"runs:/{run_id}/model")
    package = Version.objects.get().package
    urls = [package_url(api, version, "w.txt"), f"{api.artifacts}/versions/{version['id']}/artifacts/w.txt"]
    by_id = [
        f"{api.root}/packages/{package.pk}",
        f"{api.root}/packages/{package.pk}/package_files/{package.files.get().pk}",
    ]

    with nothing_stored():
        for method, url in [*(("PUT", url) for url in urls), *(("DELETE", url) for url in urls + by_id)]:
            assert_refused(api.send(method, url, b"x"), 409, "RESOURCE_CONFLICT", "register a new version")


@pytest.mark.parametrize(
    ("route", "arguments"),
    [
        ("registered-models/alias", {"alias": "champion"}),
        ("model-versions/transition-stage", {"stage": "staging"}),
        ("model-versions/lock", {}),
    ],
)
def test_an_open_version_follows_its_source_until_it_is_locked(api, run_id, route, arguments):
    version = register(api, source=f"runs:/{run_id}")
    api.upload("candidate:1/model/w.txt", b"second")
    ok(api.send("PUT", package_url(api, version, "card.md"), b"card"), 201)
    assert not version["locked"]
    assert api.download("candidate:1/card.md") == b"card"

    api.post(route, name="m", version="1", **arguments)
    api.upload("candidate:1/model/w.txt", b"third")

    assert fetch(api, version)["locked"]
    assert files_of(api, version) == {"card.md": b"card", "model/w.txt": b"second", "notes.txt": b"notes"}


def test_a_version_with_no_files_stays_open(api, run_id):
    version = register(api, source=f"runs:/{run_id}/later")
    api.post("registered-models/alias", name="m", version="1", alias="champion")
    assert_invalid(api.call("POST", "model-versions/lock", name="m", version="1"), "no files yet")

    ok(api.send("PUT", package_url(api, version, "w.txt"), b"late"), 201)
    assert api.download("candidate:1/later/w.txt") == b"late"
    assert files_of(api, version) == {"w.txt": b"late"}


def test_a_name_that_is_no_folder_means_the_runs_newest_logged_model(api, run_id):
    log_model(api, run_id, "net", b"old")
    newest = log_model(api, run_id, "net", b"new")

    version = register(api, source=f"runs:/{run_id}/net")
    assert (files_of(api, version), version["model_id"]) == ({"MLmodel": b"new"}, newest["model_id"])


@pytest.mark.parametrize("source", ["models:/{model_id}", "{artifact_uri}"])
def test_a_logged_model_gives_its_files_and_its_run(api, run_id, source):
    info = log_model(api, run_id, "net", b"net")
    version = register(api, source=source.format(**info))
    api.delete(f"logged-models/{info['model_id']}")

    assert (files_of(api, version), version["run_id"]) == ({"MLmodel": b"net"}, run_id)


@pytest.mark.parametrize(
    "source",
    [
        "models:/m/1",
        "models:/m/latest",
        "models:/m/Staging",
        "models:/m@champion",
        "models:/m@1.2.0",
        "models:/m/1.2.0",
        "mlflow-artifacts:/versions/100001/artifacts",
    ],
)
def test_a_copy_has_the_originals_files_and_outlives_it(api, run_id, source):
    register(api, source=f"runs:/{run_id}/model", semver="1.2.0")
    api.post("registered-models/alias", name="m", version="1", alias="champion")
    api.post("model-versions/transition-stage", name="m", version="1", stage="Staging")
    api.upload("candidate:1/model/w.txt", b"second")
    api.post("registered-models/create", name="copy")

    copy = register(api, "copy", source=source)
    api.delete("registered-models/delete", name="m")

    assert (files_of(api, copy), copy["run_id"], copy["aliases"]) == ({"w.txt": b"first"}, run_id, ["1.2.0"])


@pytest.mark.parametrize("source", ["s3://bucket/m", "dummy-source", "/etc", "file:///etc", "runs:/" + "0" * 32 + "/m"])
def test_an_outside_source_is_echoed_for_a_version_and_its_copy(api, run_id, source):
    version = register(api, source=source, run_id="unknown")
    copy = register(api, source="models:/m/1")

    assert [download_uri(api, each) for each in (version, copy)] == [source, source]
    assert version["run_id"] == "unknown"
    assert api.names(f"versions/{version['id']}/artifacts") == []
    assert_refused(api.send("PUT", package_url(api, version, "a"), b"a"), 409, "RESOURCE_CONFLICT", "outside")


def test_a_logged_model_in_an_outside_location_is_downloaded_from_there(api, run_id):
    number = api.new_experiment("x", artifact_location="s3://bucket/x")
    info = api.post("logged-models", experiment_id=number)["model"]["info"]

    assert download_uri(api, register(api, source=f"models:/{info['model_id']}")) == info["artifact_uri"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("https://files.invalid/m", "token"),
        ("mlflow-artifacts://files.invalid/1", "token"),
        ("models://files.invalid/m/1", "token"),
        ("runs:/abc/../x", "'..'"),
        ("models:/m/7", "copy a model from another project"),
        ("models:/m@nope", "alias nope not found"),
        ("models:/m-" + "0" * 32, "copy a model from another project"),
    ],
)
def test_a_source_that_is_unsafe_or_unresolvable_is_refused(api, run_id, source, words):
    with nothing_stored():
        assert_invalid(api.call("POST", "model-versions/create", name="m", source=source), words)


def test_a_version_number_in_place_of_its_id_says_so(api, run_id):
    register(api, source=f"runs:/{run_id}/model")

    assert_missing(api.send("GET", f"{api.root}/packages/ml_models/1/files/w.txt"), "not the version's number")
    assert api.download("100001/w.txt") == b"first"


def test_a_copy_keeps_its_originals_lineage_whatever_the_run_has_logged_since(api, run_id):
    register(api, source=f"runs:/{run_id}/model")
    ok(api.send("DELETE", f"{api.artifacts}/candidate:1/model"))
    log_model(api, run_id, "model", b"another")

    copy = register(api, source="models:/m/1")
    assert (files_of(api, copy), copy.get("model_id")) == ({"w.txt": b"first"}, None)


def test_a_logged_model_in_the_trash_is_not_promoted(actor):
    _, logged = make_trained_candidate(actor)
    logged_models.delete_logged_model(actor, logged.eid)
    logged.refresh_from_db()

    with pytest.raises(InvalidParameter, match="is in the trash"):
        promotions.promote(actor, logged, "MLmodel", "wine")

    assert not Model.objects.exists()
