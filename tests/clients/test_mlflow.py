"""The real clients against a real server. The scripts hold most of the assertions."""

import json
import subprocess

import pytest

from tests.support.api import as_dict
from tests.support.processes import ROOT, clean_environment, client_program

SCRIPTS = ROOT / "tests/clients/scripts"


@pytest.mark.parametrize(
    ("client", "version"),
    [
        pytest.param("mlflow1", "1.29", marks=pytest.mark.once),
        pytest.param("mlflow2", "2.22", marks=pytest.mark.once),
        ("mlflow3", "3."),
    ],
)
def test_each_client_logs_searches_registers_and_loads(live, tmp_path, client, version):
    printed = live.run_python(SCRIPTS / "everyday.py", client=client, cwd=tmp_path)

    assert printed.splitlines()[-1].startswith(version)
    [run] = live.api().post("runs/search", experiment_ids=["1"], run_view_type="ALL", filter="params.factor = 2")[
        "runs"
    ]
    assert as_dict(run["data"]["tags"])["mlflow.source.name"].endswith("everyday.py")


@pytest.mark.parametrize("client", [pytest.param("mlflow2", marks=pytest.mark.once), "mlflow3"])
def test_autolog_evaluate_nested_runs_async_logging_tables_and_images_work(live, tmp_path, client):
    assert live.run_python(SCRIPTS / "integrations.py", client=client, cwd=tmp_path, MPLBACKEND="agg").endswith(
        "done\n"
    )


@pytest.mark.once
def test_the_mlflow_command_line_works(live, tmp_path):
    def mlflow(*arguments):
        command = [client_program("mlflow3", "mlflow"), *arguments]
        result = subprocess.run(
            command, env=clean_environment(**live.environment), cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    (tmp_path / "notes.txt").write_text("notes")
    mlflow("experiments", "create", "--experiment-name", "cli")
    run_id = live.api().new_run("1", metrics={"loss": 0.5})
    mlflow("artifacts", "log-artifact", "--run-id", run_id, "--local-file", "notes.txt", "--artifact-path", "docs")
    mlflow("artifacts", "download", "--run-id", run_id, "--dst-path", "out")

    assert (tmp_path / "out/docs/notes.txt").read_text() == "notes"
    assert json.loads(mlflow("runs", "describe", "--run-id", run_id))["data"]["metrics"] == {"loss": 0.5}


@pytest.mark.once
def test_each_version_has_the_scores_of_its_own_model(live, tmp_path):
    live.run_python(SCRIPTS / "several_models.py", cwd=tmp_path)
    api = live.api()
    api.post("registered-models/protections", name="m", alias="champion")

    def scores(version):
        asked = api.post("release-requests/create", name="m", alias="champion", version=version)["release_request"]
        return sorted(figure["value"] for figure in asked["evidence"]["after"]["figures"]["metrics"])

    assert [scores(version) for version in range(1, 7)] == [[0.8], [0.4], [0.97], [], [], [0.25, 0.75]]
