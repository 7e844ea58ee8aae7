"""What the files of a project, an experiment and a candidate take."""

import pytest

from artifacts import files
from artifacts.owners import generic_owner, owner_of
from operations.purge import empty_trash
from projects.models import Role
from registry.services import models, versions
from tests.support.factories import add_candidate, make_artifact, make_frozen_report, make_trace, upload_files
from tests.support.pages import cells_of, signed_in
from tracking.services import candidates, experiments, logged_models

FIGURES = ("file_count", "logical_bytes", "stored_bytes", "trash_bytes")


def figures(row):
    return tuple(row[name] for name in FIGURES)


@pytest.fixture
def filled(actor, other_api):
    other_api.upload(f"candidate:{other_api.new_run()}/a", b"w" * 1000)
    sweep = experiments.create_experiment(actor, "sweep")
    best, dropped = (add_candidate(actor, name, number=sweep.number) for name in ("best", "dropped"))
    upload_files(actor, best, {"model/weights": b"w" * 1000, "copy": b"w" * 1000})
    upload_files(actor, logged_models.create_logged_model(actor, sweep, source_run_id=best.eid), {"m": b"m" * 100})
    make_artifact(actor, best, "data")
    upload_files(actor, make_trace(actor, best), {"attachments/a": b"t" * 20})
    upload_files(actor, dropped, {"weights": b"w" * 1000, "own": b"o" * 300})
    make_frozen_report(actor, sweep, files.upload(actor, owner_of(dropped), "frozen", [b"f" * 50]).blob)
    candidates.delete_candidate(actor, dropped.eid)
    versions.create_version(actor, models.create_model(actor, "m"), source=f"runs:/{best.eid}/model")
    for content in (b"old", b"newer"):
        files.upload(actor, generic_owner(actor, "tool", "1"), "a", [content])


def test_the_api_tells_stored_from_logical_size_and_what_the_trash_holds(api, actor, filled):
    totals = api.get("storage/usage")
    assert (figures(totals), totals["unused_bytes"], totals["quota_bytes"]) == ((10, 4479, 1479, 300), 3, None)
    listed = api.get("storage/experiments")["experiments"]
    assert {row["name"]: figures(row) for row in listed if row["file_count"]} == {"sweep": (8, 3474, 1474, 350)}
    first = api.get("storage/runs", experiment_id="1", max_results=1)
    second = api.get("storage/runs", experiment_id="1", page_token=first["next_page_token"])
    assert [figures(row) for row in first["runs"] + second["runs"]] == [(4, 2104, 1104, 0), (3, 1350, 1350, 1350)]
    assert api.get("storage/runs", experiment_id="0") == {}

    empty_trash(actor)
    assert api.get("storage/usage")["stored_bytes"] == 1479 - 300


def test_the_pages_list_the_largest_first(project, filled):
    client, url = signed_in(project, Role.DEVELOPER), "/team/vision/-/settings/storage"

    assert cells_of(client.get(url))[1:] == [
        ["sweep", "1.4 KB", "3.4 KB", "350 bytes", "8"],
        ["Generic packages", "5 bytes", "5 bytes", "\N{EN DASH}", "1"],
        ["Locked versions", "1000 bytes", "1000 bytes", "\N{EN DASH}", "1"],
    ]
    assert [row[:2] for row in cells_of(client.get(f"{url}/experiments/1"))[1:]] == [
        ["dropped", "1.3 KB"],
        ["best", "1.1 KB"],
    ]
