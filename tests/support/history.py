"""Fills a project with one of everything, and reads all of it back through the API."""

from tests.support import traces
from tests.support.api import pairs

AWKWARD_TEXT = 'Křivka \t"quoted" \\N \\ \r\n 🙂 \u2028'
AWKWARD_NUMBERS = ["Infinity", "-Infinity", "NaN", 0.1 + 0.2, 5e-324, 1.7976931348623157e308, -3.0]
TRACE = f"tr-{1:032x}"
FILES = {"model/weights.bin": bytes(range(256)) * 40_000, "model/Křivka a.txt": b"curve", "empty": b""}


def fill(api):
    """Fill the project, and return the id of the run behind the model `ranker`."""
    experiment = api.new_experiment("tuning", tags=pairs({"note": AWKWARD_TEXT}))
    run = api.new_run(experiment, params={"lr": "0.01", "cap": "inf", "empty": "", "text": AWKWARD_TEXT})
    points = [
        {"key": "loss", "value": value, "step": step - 2, "timestamp": 2**62 + step}
        for step, value in enumerate(AWKWARD_NUMBERS)
    ]
    api.post("runs/log-batch", run_id=run, metrics=points)
    dataset = {"name": "train", "digest": "d1", "source_type": "local", "source": "{}"}
    tags = pairs({"mlflow.data.context": "training", "note": AWKWARD_TEXT})
    api.post("runs/log-inputs", run_id=run, datasets=[{"dataset": dataset, "tags": tags}])
    api.post("logged-models", experiment_id=experiment, name="net", source_run_id=run, params=pairs({"depth": "3"}))
    api.post("runs/delete", run_id=api.new_run(experiment, tags={"mlflow.parentRunId": run}, metrics={"loss": 1}))
    for path, content in FILES.items():
        api.upload(f"candidate:{run}/{path}", content)
    api.post("registered-models/create", name="ranker")
    api.post("model-versions/create", name="ranker", source=f"runs:/{run}/model", run_id=run)
    api.post("registered-models/alias", name="ranker", alias="champion", version="1")
    api.post("registered-models/protections", name="ranker", stage="Production")
    checks = [{"kind": "threshold", "key": "loss", "at_least": 5e-324, "at_most": 0.1 + 0.2}]
    policy = {"approvals": 2, "checks": checks}
    api.post("registered-models/protections/policy", name="ranker", stage="Production", policy=policy)
    api.post("release-requests/create", name="ranker", stage="Production", version="1", comment=AWKWARD_TEXT)
    event = {"entity": "PROMPT", "action": "CREATED"}
    api.post("webhooks", name="hook", url="https://receiver.invalid", events=[event], secret="s", status="DISABLED")
    traces.log(api, TRACE, experiment, tags={"note": AWKWARD_TEXT}, trace_metadata={"mlflow.sourceRun": run})
    traces.export(api, traces.span(TRACE, attributes={"text": AWKWARD_TEXT, "odd": ["\0", float("inf")]}))
    traces.assess(api, TRACE, "score", 0.1 + 0.2, metadata={"note": AWKWARD_TEXT})
    return run


def read_back(api, run):
    experiments = api.post("experiments/search", view_type="ALL", max_results=100)["experiments"]
    ids = [each["experiment_id"] for each in experiments]
    version = api.get("registered-models/alias", name="ranker", alias="champion")["model_version"]
    return {
        "experiments": experiments,
        "runs": api.post("runs/search", experiment_ids=ids, run_view_type="ALL"),
        "history": api.get("metrics/get-history", run_id=run, metric_key="loss"),
        "logged models": api.post("logged-models/search", experiment_ids=ids),
        "version": version,
        "trace": traces.fetch(api, TRACE),
        "changes": api.get("history/search"),
        "protections": api.get("registered-models/protections", name="ranker"),
        "requests": api.get("release-requests/search"),
        "request": api.get("release-requests/get", request_id=1),
        "webhooks": api.get("webhooks"),
        "files": {path: api.download(f"candidate:{run}/{path}") for path in FILES},
        "locked file": api.download(f"versions/{version['id']}/artifacts/weights.bin"),
    }
