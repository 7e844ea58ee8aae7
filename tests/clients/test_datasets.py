"""Datasets, scorers and label schemas through the real client: beside a stock server, and imported from it."""

import json
import subprocess

import pytest

from tests.support.importing import run_import
from tests.support.processes import ROOT, clean_environment, client_program
from tests.support.stock import StockServer
from tests.support.traces import version_3
from traces.models import DatasetEvaluation, EvaluationDataset, LabelSchema, ScorerVersion
from traces.services import dataset_records

SCRIPTS = ROOT / "tests/clients/scripts"
# A built-in scorer writes a set as a list.
SAME_ORDER = {"PYTHONHASHSEED": "0"}

# Tests with a database run before all others. Without one, some of these would start the stock server again.
pytestmark = [pytest.mark.slow, pytest.mark.django_db]


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """A stock server on which the script has run, and what the script saw there."""
    with StockServer(tmp_path_factory.mktemp("stock")) as server:
        environment = clean_environment(MLFLOW_TRACKING_URI=server.url, MLFLOW_HTTP_REQUEST_MAX_RETRIES=0, **SAME_ORDER)
        command = [client_program("mlflow3", "python"), SCRIPTS / "evaluation_datasets.py"]
        ran = subprocess.run(command, env=environment, cwd=server.folder, capture_output=True, text=True, check=False)
        assert ran.returncode == 0, ran.stderr[-4000:]
        (server.folder / "mlartifacts").mkdir(exist_ok=True)
        server.seen, server.api3 = json.loads(ran.stdout.splitlines()[-1]), server.api()
        server.api3.mlflow = "/api/3.0/mlflow"
        yield server


@pytest.fixture(autouse=True)
def no_retries(monkeypatch):
    """A stock server without workspaces answers 503 when an import asks for them."""
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")


def records_in(api3, dataset_id, **arguments):
    return json.loads(api3.get(f"datasets/{dataset_id}/records", **arguments)["records"])


def test_the_client_sees_what_it_sees_on_a_stock_server_and_another_shortlist_imports_it(
    stock, live, project, tmp_path, monkeypatch
):
    seen = json.loads(live.run_python(SCRIPTS / "evaluation_datasets.py", cwd=tmp_path, **SAME_ORDER).splitlines()[-1])

    for name, expected in stock.seen.items():
        assert seen[name] == expected, name
    assert seen["evaluated"] == {"has_answer/mean": 0.5}
    assert seen["scorers"][-2:] == ["INVALID_PARAMETER_VALUE"] * 2

    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", live.token)
    source, api3 = live.environment["MLFLOW_TRACKING_URI"], version_3(live.api())
    first = run_import(project, source).assert_problems()
    assert [first.count(kind, "new") for kind in ("datasets", "scorer versions", "label schemas")] == [2, 3, 3]
    for each in EvaluationDataset.objects.all():
        assert each.digest == api3.get(f"datasets/{each.eid}")["dataset"]["digest"]
    assert DatasetEvaluation.objects.get().version.dataset.name == "questions"

    dataset, schema = EvaluationDataset.objects.get(name="questions"), LabelSchema.objects.get(name="rating")
    api3.delete(f"datasets/{dataset.eid}/records", dataset_record_ids=[dataset.records.first().eid])
    api3.delete(f"datasets/{dataset.eid}/tags/a/b")
    api3.patch("label-schemas/update", schema_id=schema.eid, enable_comment=False, input={"numeric": {"max_value": 9}})
    assert run_import(project, source).assert_problems().changes == 2
    dataset.refresh_from_db()
    schema.refresh_from_db()
    assert (dataset.record_count, dataset.tags.filter(key="a/b").count()) == (1, 0)
    assert (schema.enable_comment, schema.input_settings) == (False, {"max_value": 9})


def test_each_evaluation_keeps_the_records_that_it_ran_on(live, tmp_path):
    said = json.loads(live.run_python(SCRIPTS / "dataset_versions.py", cwd=tmp_path).splitlines()[-1])
    api, digests = live.api(), {}
    for run_id, asked in said["ran_on"].items():
        [used] = [each["dataset"] for each in api.run(run_id)["inputs"]["dataset_inputs"]]
        kept = records_in(version_3(api), said["dataset"], version=json.loads(used["profile"])["version"])
        assert [each["inputs"]["question"] for each in kept] == asked
        digests[run_id] = used["digest"]

    assert ["".join(asked) for asked in said["ran_on"].values()] == ["abc", "bc", "bc", "bcde"]
    assert len(set(digests.values())) == 3
    metrics = api.get(f"logged-models/{said['model']}")["model"]["data"]["metrics"]
    assert {(each["run_id"], each["dataset_digest"]) for each in metrics if each.get("dataset_digest")} == {
        *digests.items()
    }


@pytest.mark.parametrize("kind", ["server", "database"])
def test_an_import_brings_them_and_a_second_only_what_changed(stock, api, actor, project, kind):
    source, api3 = stock.url if kind == "server" else stock.folder / "mlflow.db", version_3(api)
    files = ["--artifacts", stock.folder / "mlartifacts"] * (kind == "database")
    first = run_import(project, source, *files).assert_problems()
    dataset = EvaluationDataset.objects.get(name="questions")

    for each in EvaluationDataset.objects.all():
        assert records_in(api3, each.eid) == records_in(stock.api3, each.eid)
    assert sorted(dataset.experiment_links.values_list("experiment__name", flat=True)) == ["bot", "other"]
    assert json.loads(api3.get(f"datasets/{dataset.eid}")["dataset"]["tags"]) == stock.seen["changed"]["tags"]
    assert DatasetEvaluation.objects.get().candidate.name == "evaluation"
    assert sorted(ScorerVersion.objects.values_list("scorer__name", "number")) == [
        ("fair", 1),
        ("polite", 1),
        ("polite", 2),
    ]
    questions = sorted(LabelSchema.objects.values_list("name", flat=True))
    assert questions == ([] if kind == "server" else ["correct", "rating", "tone"])
    assert ("Label schemas were not asked for" in first.said) == (kind == "server")
    assert run_import(project, source, *files).assert_problems().changes == 0

    own = EvaluationDataset.objects.get(name="from traces").eid
    before = records_in(api3, own)
    dataset_records.merge_records(actor, own, [{"inputs": before[0]["inputs"], "outputs": "ours"}])
    changed = [{"inputs": each["inputs"], "outputs": f"changed for the {kind}"} for each in before]
    stock.api3.post(f"datasets/{own}/records", records=json.dumps(changed))
    run_import(project, source, *files).assert_problems("it was changed here too")

    assert [each["outputs"] for each in records_in(api3, own)] == ["ours", f"changed for the {kind}"]
    assert records_in(api3, own, version=1) == before
