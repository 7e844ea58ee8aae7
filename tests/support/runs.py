"""A run that logs models and scores as MLflow 3's client does."""

import itertools

from tests.support.api import pairs

CLOCK = itertools.count(1)


class Run:
    """Sends what MLflow 3's client sends, with the links that it makes by itself."""

    def __init__(self, api):
        self.api, self.id, self.points, self.outputs = api, api.new_run(), [], []

    def log_model(self, step=0):
        made = self.api.post("logged-models", experiment_id="0", name="model", source_run_id=self.id)["model"]["info"]
        model_id = made["model_id"]
        self.api.post("runs/outputs", run_id=self.id, models=[{"model_id": model_id, "step": step}])
        copies = [point | {"model_id": model_id} for point in self.points if point["step"] == step]
        self.api.post("runs/log-batch", run_id=self.id, metrics=copies)
        self.api.upload(f"{made['artifact_uri'].removeprefix('mlflow-artifacts:/')}/w.txt", model_id.encode())
        self.api.patch(f"logged-models/{model_id}", status="LOGGED_MODEL_READY")
        self.outputs.append((model_id, step))
        return model_id

    def log(self, value, model_id=None, *, key="accuracy", step=0, on=None, name="dataset", to_all=False):
        """Do as `log_metric` does, or with `to_all` as `log_metrics`."""
        point = {"key": key, "value": value, "step": step, "timestamp": next(CLOCK)}
        self.points.append(point)
        guessed = [each for each, at in self.outputs if at == step][: None if to_all else 1]
        data = {"dataset_name": name, "dataset_digest": on} if on else {}
        named = [model_id] if model_id else guessed or [None]
        self.api.post("runs/log-batch", run_id=self.id, metrics=[point | data | {"model_id": each} for each in named])

    def use(self, digest, context):
        fields = {"name": "dataset", "digest": digest, "source_type": "code", "source": "{}"}
        used = {"dataset": fields, "tags": pairs({"mlflow.data.context": context})}
        self.api.post("runs/log-inputs", run_id=self.id, datasets=[used])

    def end(self, status="FINISHED"):
        self.api.post("runs/update", run_id=self.id, status=status)
