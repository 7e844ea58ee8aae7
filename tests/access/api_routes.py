from projects.models import Role
from tests.access.table import ANYONE, REGISTRY, TRACKING, Route

READ, WRITE, MAINTAIN = Role.GUEST, Role.DEVELOPER, Role.MAINTAINER
P = "/api/v4/projects/{id}"
T = f"{P}/ml/mlflow/api/2.0"


def tracking(methods, route, needs, /, **arguments):
    return [Route(method, f"{T}/mlflow/{route}", needs, arguments, (TRACKING,)) for method in methods.split()]


def registry(methods, route, needs, /, **arguments):
    features = (TRACKING, REGISTRY)
    return [Route(m, f"{T}/mlflow/{route}", needs, {"name": "ranker", **arguments}, features) for m in methods.split()]


def file(url, features, created):
    return [
        Route("GET", url, READ, features=features),
        Route("PUT", url, WRITE, b"new", features, status=created),
        Route("DELETE", url, WRITE, features=features),
    ]


RUN, EXPERIMENT, TAG = {"run_id": "{run}"}, {"experiment_id": "{experiment}"}, {"key": "k", "value": "v"}
MODEL_JSON = '{{"run_id": "r", "artifact_path": "m", "flavors": {{}}, "utc_time_created": "now"}}'

ROUTES = [
    Route("GET", "/health", ANYONE),
    Route("GET", "/health/ready", ANYONE),
    Route("GET", "/-/metrics", ANYONE, status=404),
    Route("GET", "/api/2.0/mlflow/experiments/list", ANYONE, status=404),
    Route("GET", P, READ),
    Route("GET", f"{T}/mlflow/no-such-route", READ, status=404),
    Route("GET", f"{P}/ml/mlflow/api/3.0/mlflow/server-info", READ, features=(TRACKING,)),
    *tracking("POST", "experiments/create", WRITE, name="new"),
    *tracking("GET", "experiments/get", READ, **EXPERIMENT),
    *tracking("GET", "experiments/get-by-name", READ, experiment_name="sweep"),
    *tracking("GET POST", "experiments/search", READ),
    *tracking("GET", "experiments/list", READ),
    *tracking("POST", "experiments/update", WRITE, **EXPERIMENT, new_name="renamed"),
    *tracking("POST", "experiments/delete", WRITE, **EXPERIMENT),
    *tracking("POST", "experiments/restore", WRITE, experiment_id="{trashed_experiment}"),
    *tracking("POST", "experiments/set-experiment-tag", WRITE, **EXPERIMENT, **TAG),
    *tracking("POST", "experiments/delete-experiment-tag", WRITE, **EXPERIMENT, key="k"),
    *tracking("POST", "runs/create", WRITE, **EXPERIMENT),
    *tracking("GET", "runs/get", READ, **RUN),
    *tracking("GET POST", "runs/search", READ, experiment_ids=["1"]),
    *tracking("GET", "runs/list", READ),
    *tracking("POST", "runs/update", WRITE, **RUN, status="FINISHED"),
    *tracking("POST", "runs/delete", WRITE, **RUN),
    *tracking("POST", "runs/restore", WRITE, run_id="{trashed_run}"),
    *tracking("POST", "runs/log-metric", WRITE, **RUN, key="loss", value=1, timestamp=2),
    *tracking("POST", "runs/log-parameter", WRITE, **RUN, **TAG),
    *tracking("POST", "runs/log-batch", WRITE, **RUN, params=[TAG]),
    *tracking("POST", "runs/set-tag", WRITE, **RUN, **TAG),
    *tracking("POST", "runs/delete-tag", WRITE, **RUN, key="k"),
    *tracking("POST", "runs/log-inputs", WRITE, **RUN, models=[{"model_id": "m-1"}]),
    *tracking("POST", "runs/outputs", WRITE, **RUN, models=[{"model_id": "m-1"}]),
    *tracking("POST", "runs/log-model", WRITE, **RUN, model_json=MODEL_JSON),
    *tracking("GET", "metrics/get-history", READ, **RUN, metric_key="loss"),
    *tracking("GET", "artifacts/list", READ, **RUN),
    *tracking("POST", "logged-models", WRITE, **EXPERIMENT),
    *tracking("POST", "logged-models/search", READ, experiment_ids=["1"]),
    *tracking("GET", "logged-models/{logged_model}", READ),
    *tracking("PATCH", "logged-models/{logged_model}", WRITE, status="LOGGED_MODEL_READY"),
    *tracking("DELETE", "logged-models/{logged_model}", WRITE),
    *tracking("POST", "logged-models/{logged_model}/params", WRITE, params=[TAG]),
    *tracking("PATCH", "logged-models/{logged_model}/tags", WRITE, tags=[TAG]),
    *tracking("DELETE", "logged-models/{logged_model}/tags/k", WRITE),
    *tracking("GET", "logged-models/{logged_model}/artifacts/directories", READ),
    *registry("POST", "registered-models/create", WRITE, name="new"),
    *registry("GET", "registered-models/get", READ),
    *registry("PATCH", "registered-models/update", WRITE, description="d"),
    *registry("POST", "registered-models/rename", WRITE, new_name="renamed"),
    *registry("DELETE", "registered-models/delete", WRITE),
    *registry("GET", "registered-models/search", READ),
    *registry("GET", "registered-models/list", READ),
    *registry("GET POST", "registered-models/get-latest-versions", READ),
    *registry("POST", "registered-models/set-tag", WRITE, **TAG),
    *registry("DELETE", "registered-models/delete-tag", WRITE, key="k"),
    *registry("GET", "registered-models/alias", READ, alias="champion"),
    *registry("POST DELETE", "registered-models/alias", WRITE, alias="champion", version="2"),
    *registry("POST", "model-versions/create", WRITE, source="runs:/{run}/model"),
    *registry("GET", "model-versions/get", READ, version="1"),
    *registry("GET", "model-versions/get-download-uri", READ, version="1"),
    *registry("GET", "model-versions/search", READ),
    *registry("PATCH", "model-versions/update", WRITE, version="1", description="d"),
    *registry("POST", "model-versions/transition-stage", WRITE, version="1", stage="Staging"),
    *registry("POST", "model-versions/lock", WRITE, version="2"),
    *registry("DELETE", "model-versions/delete", WRITE, version="1"),
    *registry("POST", "model-versions/set-tag", WRITE, version="1", **TAG),
    *registry("DELETE", "model-versions/delete-tag", WRITE, version="1", key="k"),
    Route("GET", f"{T}/mlflow-artifacts/artifacts", READ, {"path": "candidate:{iid}"}, (TRACKING,)),
    *file(T + "/mlflow-artifacts/artifacts/1/{run}/artifacts/model/a.txt", (TRACKING,), 200),
    *file(T + "/mlflow-artifacts/artifacts/versions/{open_version}/artifacts/model/a.txt", (TRACKING, REGISTRY), 200),
    Route("POST", f"{T}/mlflow-artifacts/mpu/create/a", WRITE, features=(TRACKING,), status=501),
    Route("GET", f"{T}/mlflow-artifacts/presigned/a", READ, features=(TRACKING,), status=501),
    *file(P + "/packages/ml_models/candidate:{iid}/files/model/a.txt", (REGISTRY,), 201),
    *file(P + "/packages/ml_models/{open_version}/files/model/a.txt", (REGISTRY,), 201),
    *file(f"{P}/packages/generic/tool/1.0/a.txt", (), 201),
    Route("GET", f"{P}/packages", READ),
    Route("GET", P + "/packages/{package}", READ),
    Route("DELETE", P + "/packages/{package}", MAINTAIN, status=204),
    Route("GET", P + "/packages/{package}/package_files", READ),
    Route("GET", P + "/packages/{package}/package_files/{file}", READ),
    Route("DELETE", P + "/packages/{package}/package_files/{file}", MAINTAIN, status=204),
]
