"""Sweeps a small network over three seeds, and registers the winner. `shortlist demo` runs this plain MLflow script.

Set MLFLOW_TRACKING_URI and MLFLOW_TRACKING_TOKEN, then: python examples/sweep.py
"""

import time
from dataclasses import dataclass
from itertools import product
from statistics import mean
from typing import Any

import mlflow
import numpy as np
import sklearn
from mlflow.data.numpy_dataset import from_numpy
from mlflow.entities import Metric
from sklearn.datasets import load_digits
from sklearn.metrics import classification_report, log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

LEARNING_RATES = (0.001, 0.005, 0.05)
WIDTHS = (16, 64)
SEEDS = (0, 1, 2)
EPOCHS = 20
PICTURED_EPOCHS = (0, 2, 5, 10, 19)
MODEL = "digit-classifier"

FEATURES, LABELS = load_digits(return_X_y=True)
TRAIN_X, VAL_X, TRAIN_Y, VAL_Y = train_test_split(FEATURES / 16, LABELS, random_state=0)
DATASET = from_numpy(TRAIN_X, targets=TRAIN_Y, name="digits")


@dataclass
class Trial:
    run_id: str
    model: Any
    loss: float


def train(lr: float, width: int, seed: int) -> Trial:
    model = MLPClassifier((width,), learning_rate_init=lr, batch_size=64, random_state=seed)
    with mlflow.start_run(run_name=f"lr{lr}-w{width}-s{seed}", nested=True) as run:
        mlflow.log_params({"lr": lr, "width": width, "seed": seed, "epochs": EPOCHS, "batch_size": 64})
        mlflow.log_input(DATASET, context="training")
        points, log = [], [f"Training on {len(TRAIN_X)} digits with lr={lr}, width={width} and seed={seed}"]
        for epoch in range(EPOCHS):
            model.partial_fit(TRAIN_X, TRAIN_Y, classes=range(10))
            scores = {
                "train/loss": model.loss_,
                "val/loss": log_loss(VAL_Y, model.predict_proba(VAL_X)),
                "train/accuracy": model.score(TRAIN_X, TRAIN_Y),
                "val/accuracy": model.score(VAL_X, VAL_Y),
                "samples_seen": (epoch + 1) * len(TRAIN_X),
                **{f"weight_norm/layer{at}": float(np.linalg.norm(each)) for at, each in enumerate(model.coefs_)},
            }
            points += [Metric(key, value, int(time.time() * 1000), epoch) for key, value in scores.items()]
            log.append(f"epoch {epoch:2}  loss {model.loss_:.4f}  \x1b[32mvalidation {scores['val/loss']:.4f}\x1b[0m")
            if seed == SEEDS[0] and epoch in PICTURED_EPOCHS:
                log_weights(model, epoch)
        mlflow.MlflowClient().log_batch(run.info.run_id, metrics=points)
        mlflow.log_text("\n".join(log), "train.log")
        mlflow.log_dict(classification_report(VAL_Y, model.predict(VAL_X), output_dict=True), "report.json")
    return Trial(run.info.run_id, model, scores["val/loss"])


def log_weights(model: Any, epoch: int) -> None:
    """Log what the first 16 hidden units look for, as 4 x 4 tiles, and a histogram of all their weights."""
    weights = model.coefs_[0]
    tiles = np.pad(weights.T[:16].reshape(4, 4, 8, 8), [(0, 0), (0, 0), (1, 0), (1, 0)])
    picture = 0.5 + tiles.transpose(0, 2, 1, 3).reshape(36, 36) / np.abs(tiles).max() / 2
    mlflow.log_image(picture, key="hidden units", step=epoch)
    counts, edges = np.histogram(weights, bins=40)
    mlflow.log_dict({"counts": counts.tolist(), "edges": edges.tolist()}, f"weights/epoch_{epoch}.histogram.json")


def log_mistakes(trial: Trial) -> None:
    chances = trial.model.predict_proba(VAL_X)
    [wrong] = np.nonzero(chances.argmax(axis=1) != VAL_Y)
    table = {
        "example": wrong,
        "image": [mlflow.Image(1 - VAL_X[at].reshape(8, 8)) for at in wrong],
        "label": VAL_Y[wrong],
        "predicted": chances[wrong].argmax(axis=1),
        "confidence": chances[wrong].max(axis=1),
    }
    mlflow.log_table(table, "mistakes.json")


def register(winner: Trial) -> None:
    with mlflow.start_run(winner.run_id):
        mlflow.set_tag("mlflow.note.content", "The best seed of the configuration with the lowest **mean** loss.")
        logged = mlflow.sklearn.log_model(
            winner.model,
            name="model",
            step=EPOCHS - 1,
            signature=mlflow.models.infer_signature(VAL_X, VAL_Y),
            pip_requirements=[f"scikit-learn=={sklearn.__version__}", "skops"],
            skops_trusted_types=["sklearn.neural_network._stochastic_optimizers.AdamOptimizer"],
        )
    version = mlflow.register_model(logged.model_uri, MODEL).version
    client = mlflow.MlflowClient()
    client.update_registered_model(MODEL, "Reads a handwritten digit from 8 x 8 pixels, each scaled to 0..1.")
    client.set_registered_model_alias(MODEL, "champion", version)
    print(f"Registered {MODEL} version {version} as @champion, with a validation loss of {winner.loss:.4f}")


def main() -> None:
    mlflow.set_experiment("digits")
    mlflow.set_experiment_tag("shortlist.objective.metric", "val/loss")
    configurations = []
    with mlflow.start_run(run_name="sweep"):
        for lr, width in product(LEARNING_RATES, WIDTHS):
            configurations.append([train(lr, width, seed) for seed in SEEDS])
            print(f"lr={lr} width={width}: mean validation loss {mean(t.loss for t in configurations[-1]):.4f}")
    best = min(configurations, key=lambda trials: mean(trial.loss for trial in trials))
    winner, runner_up, *_ = sorted(best, key=lambda trial: trial.loss)
    for trial in winner, runner_up:
        with mlflow.start_run(trial.run_id):
            log_mistakes(trial)
    register(winner)


if __name__ == "__main__":
    main()
