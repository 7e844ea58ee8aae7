"""Each route of a stock `mlflow server` is either served, or refused with the name of its feature."""

import json
import re

import pytest
from django.urls import resolve

from protocol.unserved import FEATURES
from tests.support.processes import ROOT

pytestmark = pytest.mark.once

ASK_MLFLOW = """
import json, os
del os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"]
import mlflow
from mlflow.server import app
from mlflow.server.fastapi_app import app as front
from mlflow.tracking._tracking_service.utils import _get_store

routes = {(method, rule.rule) for rule in app.url_map.iter_rules() for method in rule.methods - {"HEAD", "OPTIONS"}}
routes |= {(method.upper(), path) for path, methods in front.openapi()["paths"].items() for method in methods}
errors = []
for call in (
    lambda: _get_store().upsert_online_scoring_config("0", "polite", 0.5),
    lambda: _get_store().list_gateway_endpoints(),
):
    try:
        call()
    except mlflow.MlflowException as error:
        errors.append(error.message)
print(json.dumps({"routes": sorted(routes), "errors": errors}))
"""


@pytest.fixture(scope="module")
def answers(server, tmp_path_factory):
    live = server.new_project()
    said = json.loads(live.run_python("-c", ASK_MLFLOW, cwd=tmp_path_factory.mktemp("routes")))
    return live, said | {"log": server.log}


def is_served(method, url):
    view = getattr(resolve(url).func, "cls", None)
    return view is None or method in view.roles


def test_every_route_of_stock_is_served_or_refused_by_the_name_of_its_feature(answers):
    live, said = answers
    api, named, wrong = live.api(), set(), []
    for method, route in said["routes"]:
        url = f"{api.root}/ml/mlflow{re.sub('<[^>]+>|{[^}]+}', 'x', route)}"
        if is_served(method, url):
            continue
        response = api.send(method, url, b"{}")
        error = response.json()
        features = {name for name in FEATURES if f"Shortlist does not serve {name} (" in error["message"]}
        named |= features
        if not features or (response.status_code, error["error_code"]) != (404, "ENDPOINT_NOT_FOUND"):
            wrong.append(f"{method} {route}: {error}")

    assert wrong == []
    assert named == set(FEATURES)


def test_the_client_shows_the_reason_and_does_not_try_again(answers):
    live, said = answers
    features = [re.search(r"Shortlist does not serve (.*) \(", error)[1] for error in said["errors"]]

    assert features == ["scorers that run on the server", "the AI gateway"]
    assert said["log"].count(f"/{live.id}/ml/mlflow/api/3.0/mlflow/scorers/online-config 404") == 1


def test_the_docs_list_each_feature():
    rows = re.findall(r"^\| ([^|]+) \|", (ROOT / "docs/compatibility.md").read_text().lower(), re.MULTILINE)
    assert [name for name in FEATURES if name.lower() not in rows] == []
