"""Reads what training.py has logged, with the MLflow client."""

import math
from pathlib import Path

import mlflow

client = mlflow.MlflowClient()
experiment = client.get_experiment_by_name("tuning")
[run] = client.search_runs([experiment.experiment_id], "tags.`wandb.run_id` = 'first'")
run_id, data = run.info.run_id, run.data

assert (run.info.run_name, run.info.status) == ("Křivka <b>", "FINISHED")
assert 0 <= run.info.end_time - run.info.start_time < 200_000
params = {"lr": "0.02", "layers": "[64, 32]", "net.act": "relu", "net.drop.p": "0.5", "note": "1", "amp": "true"}
assert data.params == params, data.params
tags = {"wandb.group": "baseline", "wandb.job_type": "train", "wandb.tag.b c": "true", "mlflow.note.content": "Notes"}
assert tags.items() <= data.tags.items(), data.tags
assert data.tags["mlflow.source.name"].endswith("training.py")

assert {key: value for key, value in data.metrics.items() if not key.startswith("system/")} == {
    "loss": 0.01,
    "nested.a": 29,
    "nested.b.c": -29,
    "dotted.key": 29,
    "dotted.key.summary": 7,
    "ok": 1,
    "epoch": 2,
    "val/fit": 0.3,
    "val/fit.max": 0.4,
    "test/score": 0.9,
    "high": math.inf,
    "tiny": 5e-324,
}, data.metrics
assert any(key.startswith("system/") for key in data.metrics)
loss = client.get_metric_history(run_id, "loss")
assert [point.step for point in loss] == [*range(30), 40, 50]
assert [point.value for point in loss[:30]] == [1 / (step + 1) for step in range(30)]
assert math.isnan(loss[30].value)
assert len(client.get_metric_history(run_id, "test/score")) == 1
assert Path(client.download_artifacts(run_id, "saved/a b.txt", ".")).read_text() == "saved"
print("done")
