"""Registers versions of `m` from runs that log and score their models in the ways that people do."""

import mlflow
import pandas as pd
from sklearn.dummy import DummyClassifier


def log_model(name):
    model = DummyClassifier().fit(pd.DataFrame({"x": [0, 1, 2]}), [0, 0, 1])
    return mlflow.sklearn.log_model(model, name=name, pip_requirements=[], serialization_format="cloudpickle")


def register(*logged):
    for each in logged:
        mlflow.register_model(each.model_uri, "m")


with mlflow.start_run(run_name="one model, scored first"):
    mlflow.log_metric("accuracy", 0.8)
    register(log_model("model"))

with mlflow.start_run(run_name="two models, by id"):
    for name, score in (("a", 0.4), ("b", 0.97)):
        logged = log_model(name)
        mlflow.log_metric("accuracy", score, model_id=logged.model_id)
        register(logged)

with mlflow.start_run(run_name="two models, with no id"):
    for name, score in (("a", 0.4), ("b", 0.97)):
        mlflow.log_metric("accuracy", score)
        register(log_model(name))

with mlflow.start_run(run_name="two frames"):
    logged = log_model("model")
    for labels in ([0, 0, 0, 1], [0, 1, 1, 1]):
        frame = mlflow.data.from_pandas(pd.DataFrame({"x": range(4), "y": labels}), targets="y")
        mlflow.log_metric("accuracy", labels.count(0) / 4, model_id=logged.model_id, dataset=frame)
    register(logged)
