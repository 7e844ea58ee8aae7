"""A version holds what its source loads, or is refused."""

import pytest

from registry import selectors
from registry.models import Version
from registry.services import promotions
from tests.support.api import assert_invalid, ok
from tests.support.database import nothing_stored
from tests.support.pages import submit
from tests.support.registry import fetch, files_of, log_model, register
from tracking.models import Candidate


def try_to_register(api, source):
    return api.call("POST", "model-versions/create", name="m", source=source)


@pytest.mark.parametrize(("status", "words"), [("UPLOAD_FAILED", "is FAILED"), ("PENDING", "finalize_logged_model")])
def test_an_unfinished_logged_model_is_refused_by_any_of_its_names(api, run_id, status, words):
    info = log_model(api, run_id, "net", b"no weights", status)

    with nothing_stored():
        for source in (f"models:/{info['model_id']}", info["artifact_uri"], f"runs:/{run_id}/net"):
            assert_invalid(try_to_register(api, source), words)


def test_a_logged_model_that_failed_before_its_first_file_is_refused_beside_a_folder_too(api, run_id):
    log_model(api, run_id, "model", None, "UPLOAD_FAILED")

    assert_invalid(try_to_register(api, f"runs:/{run_id}/model"), "is FAILED")


def test_an_open_version_is_not_locked_on_half_a_logged_model_but_can_be_archived(api, run_id):
    info = log_model(api, run_id, "net", None, "PENDING")
    version = register(api, source=f"models:/{info['model_id']}")
    api.upload(f"1/models/{info['model_id']}/artifacts/MLmodel", b"half")

    assert_invalid(api.call("POST", "registered-models/alias", name="m", version="1", alias="champion"), "PENDING")
    assert_invalid(try_to_register(api, "models:/m/1"), "PENDING")
    api.post("model-versions/transition-stage", name="m", version="1", stage="Archived")
    assert not fetch(api, version)["locked"]


def test_a_runs_uri_holds_the_logged_model_over_the_runs_folder_of_that_name(api, actor, run_id):
    api.upload("candidate:1/model/MLmodel", b"the folder's")
    info = log_model(api, run_id, "model", b"the logged model's")
    both = {"MLmodel": b"the logged model's", "w.txt": b"first"}

    version, copy = register(api, source=f"runs:/{run_id}/model"), register(api, source="models:/m/1")
    assert (files_of(api, version), files_of(api, copy), version["model_id"]) == (both, both, info["model_id"])
    assert not any(map(selectors.source_has_changed, Version.objects.all()))

    api.upload("candidate:1/model/card.md", b"card")
    log_model(api, run_id, "model", b"a later one")
    promotions.register_again(actor, Version.objects.get(number=1))
    assert files_of(api, {"name": "m", "version": "3"}) == both | {"card.md": b"card"}


def test_an_open_version_shows_both_and_the_logged_model_wins_where_they_clash(api, run_id):
    version = register(api, source=f"runs:/{run_id}/net")
    for path in ("MLmodel/in-the-way", "data", "docs/card.md"):
        api.upload(f"candidate:1/net/{path}", b"run")
    info = log_model(api, run_id, "net", b"model")
    api.upload(f"1/models/{info['model_id']}/artifacts/data/w", b"model")

    assert files_of(api, version) == {"MLmodel": b"model", "data/w": b"model", "docs/card.md": b"run"}


def test_promoting_a_folder_takes_no_logged_model_of_its_name(api, actor, run_id):
    log_model(api, run_id, "model", b"another")
    promotions.promote(actor, Candidate.objects.get(), "model", "folder")

    assert files_of(api, {"name": "folder", "version": "1"}) == {"w.txt": b"first"}


@pytest.mark.parametrize("name", ["notes #1.txt", "why?.txt", "a%20b", "d/ a", "Epoch:1", "d;/a"])
def test_a_name_that_the_client_cannot_fetch_is_refused_wherever_a_version_gets_files(api, run_id, name):
    register(api, source=f"runs:/{run_id}")
    api.upload(f"candidate:1/model/{name}", b"x")

    with nothing_stored():
        assert_invalid(try_to_register(api, f"runs:/{run_id}/model"), f"the file '{name}'")
        assert_invalid(try_to_register(api, f"runs:/{run_id}"), name)
        assert_invalid(api.call("POST", "model-versions/lock", name="m", version="1"), name)
        assert_invalid(api.call("POST", "registered-models/alias", name="m", version="1", alias="champion"), name)


def test_only_the_names_below_the_source_count(api, run_id):
    api.upload("candidate:1/try #2/top 5% at 10:30.txt", b"x")

    assert ok(try_to_register(api, f"runs:/{run_id}/try #2"))["model_version"]["locked"]


def test_setting_a_versions_own_semver_as_an_alias_changes_nothing(api, run_id):
    version = register(api, source=f"runs:/{run_id}", semver="1.2.0")

    with nothing_stored():
        api.post("registered-models/alias", name="m", version="1", alias=version["aliases"][0])
    assert_invalid(api.call("POST", "registered-models/alias", name="m", version="1", alias="1.3.0"), "Invalid alias")


def test_the_promote_form_prefers_a_finished_model_and_says_why_it_refuses_another(api, run_id, developer):
    ready, cut = log_model(api, run_id, "net", b"whole"), log_model(api, run_id, "net", b"half", "UPLOAD_FAILED")
    url = "/team/vision/-/ml/candidates/1/promote"

    assert developer.get(url).context["form"].initial["source"] == f"{ready['model_id']}:"
    assert "is FAILED" in submit(developer, url, source=f"{cut['model_id']}:", name="new")
