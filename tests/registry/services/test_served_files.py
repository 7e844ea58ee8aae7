"""A version that got an alias or a stage before its files takes new files, but none that it serves changes."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from packages_app.models import PackageFile
from registry.models import Model, Version
from tests.support.api import assert_invalid, assert_refused, ok
from tests.support.pages import html_of, submit, text_of
from tests.support.registry import files_of, log_model, register

CANDIDATE = "/team/vision/-/ml/candidates"


@pytest.fixture
def champion(api, run_id):
    version = register(api, source=f"runs:/{run_id}/late")
    api.post("registered-models/alias", name="m", version="1", alias="champion")
    return version


def assert_served(response, label="@champion"):
    assert_refused(response, 409, "RESOURCE_CONFLICT", f"{label} serves")


def test_no_route_or_page_replaces_or_deletes_a_served_file(api, champion, developer):
    api.upload("candidate:1/late/w", b"first")
    file = PackageFile.objects.get(path="late/w")
    urls = [
        f"{api.artifacts}/candidate:1/late/w",
        f"{api.artifacts}/versions/{champion['id']}/artifacts/w",
        f"{api.root}/packages/ml_models/candidate:1/files/late/w",
        f"{api.root}/packages/ml_models/{champion['id']}/files/w",
        f"{api.root}/packages/generic/ml_experiment_1/1/late/w",
    ]
    package = f"{api.root}/packages/{file.package_id}"

    for url in urls:
        assert_served(api.send("PUT", url, b"second"))
    for url in [*urls, f"{api.artifacts}/candidate:1", package, f"{package}/package_files/{file.pk}"]:
        assert_served(api.send("DELETE", url))
    upload = {"uploads": SimpleUploadedFile("w", b"second"), "folder": "late", "replace": "on"}
    assert "@champion serves" in developer.post(f"{CANDIDATE}/1/upload", upload).text
    assert "@champion serves" in developer.post(f"{CANDIDATE}/1/delete_files?path=late").text

    assert files_of(api, champion) == {"w": b"first"}


def test_it_takes_new_files_and_repeated_uploads_and_its_run_is_free_once_it_is_locked(api, champion):
    for path in ("late/w", "late/w", "late/more", "notes.txt"):
        api.upload(f"candidate:1/{path}", b"first")
    assert_invalid(api.send("PUT", f"{api.artifacts}/candidate:1/late/a%23b", b""), "could not load")

    api.post("model-versions/lock", name="m", version="1")
    api.upload("candidate:1/late/w", b"second")

    assert files_of(api, champion) == {"w": b"first", "more": b"first"}


def test_a_stage_guards_the_first_files_of_a_run_until_it_is_taken_away(api, run_id):
    register(api)
    api.post("model-versions/transition-stage", name="m", version="1", stage="Production")
    api.upload("candidate:2/w", b"first")

    assert_served(api.send("PUT", f"{api.artifacts}/candidate:2/w", b"second"), "The stage Production")
    api.post("model-versions/transition-stage", name="m", version="1", stage="None")
    api.upload("candidate:2/w", b"second")


def test_it_stays_with_the_first_logged_model_that_it_served(api, run_id, champion):
    first = log_model(api, run_id, "late", b"first")
    log_model(api, run_id, "late", b"second")
    assert_served(api.send("PUT", f"{api.artifacts}/1/models/{first['model_id']}/artifacts/MLmodel", b"third"))
    api.delete(f"logged-models/{first['model_id']}")

    assert files_of(api, champion) == {"MLmodel": b"first"}


def test_a_logged_model_cannot_hide_a_served_file_of_the_run(api, run_id, champion):
    api.upload("candidate:1/late/MLmodel", b"first")
    info = log_model(api, run_id, "late", None, "PENDING")

    assert_served(api.send("PUT", f"{api.artifacts}/1/models/{info['model_id']}/artifacts/MLmodel", b"second"))


def test_the_pages_release_no_version_without_files(api, run_id, developer):
    api.new_run()
    model = Model.objects.get()
    assert "would load nothing" in submit(developer, f"{CANDIDATE}/2/promote", source=":", model=model.pk, alias="a")
    assert not Version.objects.exists()

    ok(api.call("POST", "model-versions/create", name="m"))
    url = Version.objects.get().get_absolute_url()
    assert "would load nothing" in submit(developer, f"{url}/aliases/new", alias="champion")
    assert "would load nothing" in submit(developer, f"{url}/stage", stage="Production")
    assert (model.aliases.count(), Version.objects.get().stage) == (0, "None")


def test_an_outside_version_is_marked_as_not_guarded(api, run_id, developer):
    register(api, source="s3://bucket/m")
    version = Version.objects.get()
    submit(developer, f"{version.get_absolute_url()}/aliases/new", alias="champion")
    model = version.model.get_absolute_url()

    for url in (version.get_absolute_url(), model, f"{model}/versions", f"{model}/releases"):
        assert "Not guarded" in text_of(html_of(developer.get(url))), url
