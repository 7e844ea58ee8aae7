"""Trains an ElasticNet, logs it, and loads it back. It is a plain MLflow script: nothing in it names Shortlist.

Set MLFLOW_TRACKING_URI and MLFLOW_TRACKING_TOKEN, then: python examples/train.py [alpha] [l1_ratio]
"""

import argparse

import mlflow
from sklearn.datasets import load_diabetes
from sklearn.linear_model import ElasticNet
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from sklearn.model_selection import train_test_split


def main(alpha: float, l1_ratio: float) -> None:
    features, target = load_diabetes(return_X_y=True, as_frame=True)
    train_x, test_x, train_y, test_y = train_test_split(features, target, random_state=0)

    mlflow.set_experiment("diabetes")
    with mlflow.start_run():
        model = ElasticNet(alpha=alpha, l1_ratio=l1_ratio, random_state=0).fit(train_x, train_y)
        predicted = model.predict(test_x)
        mlflow.log_params({"alpha": alpha, "l1_ratio": l1_ratio})
        mlflow.log_metric("rmse", root_mean_squared_error(test_y, predicted))
        mlflow.log_metric("mae", mean_absolute_error(test_y, predicted))
        mlflow.log_metric("r2", r2_score(test_y, predicted))
        logged = mlflow.sklearn.log_model(model, name="model", input_example=train_x[:2])

    loaded = mlflow.sklearn.load_model(logged.model_uri)
    print(f"Loaded {logged.model_uri}; its R2 is {r2_score(test_y, loaded.predict(test_x)):.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("alpha", type=float, nargs="?", default=0.01)
    parser.add_argument("l1_ratio", type=float, nargs="?", default=0.9)
    main(**vars(parser.parse_args()))
