"""What every MLflow client must manage: log, search, register and load. It runs on MLflow 1, 2 and 3."""

import math
import tempfile
from pathlib import Path

import mlflow
import mlflow.pyfunc
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.tracking import MlflowClient

MAJOR = int(mlflow.__version__.split(".")[0])
client = MlflowClient()


class Scale(mlflow.pyfunc.PythonModel):
    def __init__(self, factor):
        self.factor = factor

    def predict(self, context, model_input):
        return model_input * self.factor


def factor_of(uri):
    return mlflow.pyfunc.load_model(uri).predict(pd.DataFrame({"x": [1]})).iloc[0, 0]


def refusal(call, *arguments):
    try:
        call(*arguments)
    except (MlflowException, OSError) as error:
        return error
    raise AssertionError(f"{call} was not refused")


with mlflow.start_run() as unset:
    assert unset.info.experiment_id == "0"
if MAJOR == 3:
    assert list(Path(client.download_artifacts(unset.info.run_id, "", tempfile.mkdtemp())).iterdir()) == []
else:
    # These take an empty listing for a file, and ask for it.
    assert "404" in str(refusal(client.download_artifacts, unset.info.run_id, "", tempfile.mkdtemp()))

mlflow.set_experiment("everyday")
runs = []
for factor in (2, 3):
    with mlflow.start_run() as run:
        mlflow.log_params({"factor": factor, "empty": ""})
        for step, value in enumerate([math.inf, math.nan, 1 / factor]):
            mlflow.log_metric("loss", value, step=step)
        mlflow.set_tag("gitlab.CI_JOB_ID", "7")
        for name, text in [("d/e/a b.txt", "spaces"), ("Křivka.html", "<p>"), ("empty.txt", "")]:
            mlflow.log_text(text, name)
        mlflow.pyfunc.log_model("model", python_model=Scale(factor), pip_requirements=["pandas"])
    runs.append(run.info.run_id)

history = sorted(client.get_metric_history(runs[0], "loss"), key=lambda point: point.step)
assert [str(point.value) for point in history] == ["inf", "nan", "0.5"]
best = mlflow.search_runs(filter_string="metrics.loss < 1 and params.factor != '1'", order_by=["metrics.loss"])
assert list(best.run_id) == runs[::-1]
assert len(mlflow.search_runs(search_all_experiments=True)) == 3

folder = Path(client.download_artifacts(runs[0], "", tempfile.mkdtemp()))
assert [(folder / name).read_text() for name in ("d/e/a b.txt", "Křivka.html", "empty.txt")] == ["spaces", "<p>", ""]
assert [entry.path for entry in client.list_artifacts(runs[0], "d/e")] == ["d/e/a b.txt"]
assert client.list_artifacts(runs[0], "empty.txt") == []
refusal(client.download_artifacts, runs[0], "missing.txt", tempfile.mkdtemp())

assert [mlflow.register_model(f"runs:/{run_id}/model", "scale").version for run_id in runs] == ["1", "2"]
client.transition_model_version_stage("scale", "1", "Production")
client.set_model_version_tag("scale", "2", "gitlab.version", "14.0.0")
assert [model.name for model in client.search_registered_models("name LIKE 'sc%'")] == ["scale"]
assert [version.version for version in client.search_model_versions(f"run_id = '{runs[0]}'")] == ["1"]
assert factor_of(f"runs:/{runs[0]}/model") == factor_of("models:/scale/1") == factor_of("models:/scale/Production") == 2
assert factor_of("models:/scale/latest") == factor_of("models:/scale/14.0.0") == 3

if MAJOR == 1:
    assert {experiment.name for experiment in client.list_experiments()} == {"Default", "everyday"}
    assert [model.name for model in client.list_registered_models()] == ["scale"]
else:
    client.set_registered_model_alias("scale", "champion", "1")
    client.copy_model_version("models:/scale@champion", "copy")
    assert factor_of("models:/scale@champion") == factor_of("models:/copy/1") == 2
    assert factor_of("models:/scale@14.0.0") == 3

assert refusal(client.log_param, runs[0], "factor", 9).error_code == "INVALID_PARAMETER_VALUE"
client.delete_experiment(run.info.experiment_id)
assert mlflow.set_experiment("everyday").experiment_id != run.info.experiment_id
assert "'active' state" in str(refusal(client.create_run, run.info.experiment_id))
print(mlflow.__version__)
