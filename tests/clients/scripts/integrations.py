"""MLflow's higher-level features. It runs on MLflow 2 and 3."""

import os
import tempfile
from pathlib import Path

import mlflow
import numpy as np
from PIL import Image
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

client = mlflow.MlflowClient()
mlflow.set_experiment("integrations")
features, target = load_iris(return_X_y=True, as_frame=True)

mlflow.sklearn.autolog(log_models=False)
with mlflow.start_run() as search:
    grid = GridSearchCV(LogisticRegression(max_iter=500), {"C": [0.1, 1, 10]}, cv=2).fit(features, target)
mlflow.sklearn.autolog(disable=True)
children = mlflow.search_runs(filter_string=f"tags.mlflow.parentRunId = '{search.info.run_id}'")
assert sorted(children["params.C"].astype(float)) == [0.1, 1, 10]
logged = client.get_run(search.info.run_id)
assert logged.data.metrics["best_cv_score"] == grid.best_score_
assert logged.inputs.dataset_inputs[0].dataset.name == "dataset"
assert "cv_results.csv" in [entry.path for entry in client.list_artifacts(search.info.run_id)]

with mlflow.start_run() as evaluation:
    model = mlflow.sklearn.log_model(grid.best_estimator_, "model", pip_requirements=["scikit-learn"])
    result = mlflow.models.evaluate(
        model.model_uri,
        features.assign(label=target),
        targets="label",
        model_type="classifier",
        evaluator_config={"log_model_explainability": False},
    )
accuracy = client.get_run(evaluation.info.run_id).data.metrics["accuracy_score"]
assert accuracy == result.metrics["accuracy_score"] == grid.score(features, target)
if mlflow.__version__.startswith("3"):
    [found] = mlflow.search_logged_models(filter_string="metrics.accuracy_score > 0.5", output_format="list")
    assert found.model_id == model.model_id
    mlflow.sklearn.load_model(f"models:/{model.model_id}")
    mlflow.genai.register_prompt("greeting", "Hello {{name}}")
    assert mlflow.genai.load_prompt("prompts:/greeting/1").format(name="you") == "Hello you"

with mlflow.start_run() as outer:
    with mlflow.start_run(nested=True) as inner:
        for step in range(200):
            mlflow.log_metric("async", step, step=step, synchronous=False)
    mlflow.flush_async_logging()
    for row in range(2):
        mlflow.log_table({"row": [row]}, "table.json")
    image = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
    mlflow.log_image(image, "plain.png")
    mlflow.log_image(image, key="keyed", step=1, synchronous=True)
    mlflow.log_dict({"a": 1}, "config.yaml")

    os.environ["MLFLOW_ENABLE_PROXY_MULTIPART_UPLOAD"] = "true"
    os.environ["MLFLOW_MULTIPART_UPLOAD_MINIMUM_FILE_SIZE"] = "1"
    mlflow.log_text("in one piece", "multipart.txt")

root = f"runs:/{outer.info.run_id}"
assert mlflow.get_parent_run(inner.info.run_id).info.run_id == outer.info.run_id
assert sorted(point.value for point in client.get_metric_history(inner.info.run_id, "async")) == list(range(200))
assert list(mlflow.load_table("table.json")["row"]) == [0, 1]
assert (np.asarray(mlflow.artifacts.load_image(f"{root}/plain.png")) == image).all()
assert mlflow.artifacts.load_text(f"{root}/multipart.txt") == "in one piece"
images = Path(mlflow.artifacts.download_artifacts(f"{root}/images", dst_path=tempfile.mkdtemp()))
[keyed] = images.rglob("*.png")
assert (np.asarray(Image.open(keyed)) == image).all()
print("done")
