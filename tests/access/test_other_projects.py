"""What belongs to another project is treated exactly like what does not exist."""

import json
import re

from tests.access import dataset_routes, trace_routes, world
from tests.access.api_routes import ROUTES
from tests.access.test_every_route import fill_in
from tests.support.api import content_of
from tests.support.registry import download_uri, register
from tracking.models import Candidate, LoggedModel

UNKNOWN = {"run": "0" * 32, "trashed_run": "0" * 32, "logged_model": "m-" + "0" * 32, "package": 987654, "file": 987654}
UNKNOWN |= {"trace": "tr-" + "0" * 32, "dataset": "d-" + "0" * 32, "label_schema": "ls-" + "0" * 32}


def test_no_route_tells_another_projects_ids_from_unknown_ones(actor, other_api):
    names = world.fill(actor) | {"id": other_api.root.rpartition("/")[2]}

    def answer(route, names):
        arguments = route.arguments
        if isinstance(arguments, dict):
            arguments = json.dumps({name: fill_in(value, names) for name, value in arguments.items()}).encode()
        response = other_api.send(route.method, route.url.format(**names), arguments)
        return response.status_code, re.sub(rb"[0-9a-f]{32}", b"ID", content_of(response))

    naming = [
        r
        for r in ROUTES + trace_routes.ROUTES + dataset_routes.API
        if any(f"{{{name}}}" in f"{r.url} {r.arguments}" for name in UNKNOWN)
    ]
    assert len(naming) > 25
    for route in naming:
        assert answer(route, names) == answer(route, names | UNKNOWN), route


def test_searches_and_lists_show_nothing_of_another_project(actor, other_api):
    world.fill(actor)

    assert other_api.post("runs/search", experiment_ids=["0", "1"], filter="metrics.loss > 0") == {}
    assert other_api.post("logged-models/search", experiment_ids=["0", "1"]) == {}
    assert other_api.post("experiments/search", filter="tags.k = 'v'", view_type="ALL") == {}
    assert other_api.get("registered-models/search") == other_api.get("model-versions/search") == {}
    assert other_api.send("GET", f"{other_api.root}/packages")["X-Total"] == "0"


def test_another_projects_run_or_model_is_never_linked(actor, other_api):
    names = world.fill(actor)
    other_api.post("registered-models/create", name="m")
    other_api.post("logged-models", experiment_id="0", source_run_id=names["run"])

    for source in (f"runs:/{names['run']}/model", f"mlflow-artifacts:/1/{names['run']}/artifacts/model"):
        version = register(other_api, source=source, run_id=names["run"], model_id=names["logged_model"])
        assert (download_uri(other_api, version), other_api.names(str(version["id"]))) == (source, [])

    assert not Candidate.objects.filter(versions__model__name="m").exists()
    assert not LoggedModel.objects.filter(versions__model__name="m").exists()
    assert Candidate.objects.get(eid=names["run"]).logged_models.count() == 1
