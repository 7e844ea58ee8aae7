"""The whole flow of gitlab-mlops, GitLab's own client."""

import os
from pathlib import Path

import mlflow
from gitlab_mlops import Client
from gitlab_mlops.mlflow.exceptions import AlreadyExistsException, NotFoundException, UnauthorizedException


def raises(expected, call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except expected:
        return True
    return False


def downloaded(uri):
    folder = Path(mlflow.artifacts.download_artifacts(uri))
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.txt")}


os.environ |= {"GITLAB_CI": "true", "CI_JOB_ID": "4711"}
client = Client()
Path("weights.txt").write_text("weights")

assert client.get_experiment("tuning") is None
run = client.create_experiment("tuning", tags={"team": "vision"}).create_run()
run.log_param("lr", 0.1)
run.log_metric("loss", 0.5)
run.log_artifact("weights.txt", "out")
assert (client.get_run(run.id).get_params(), run.get_metrics()) == ({"lr": "0.1"}, {"loss": 0.5})

assert client.get_model("ranker") is None
model = client.create_model("ranker", "Ranks things")
assert raises(AlreadyExistsException, client.create_model, "ranker")
assert model.get_latest_version() is None
assert model.get_experiment().name == "[model]ranker"

first = model.create_version(description="first")
first.log_param("depth", 3)
first.log_metric("auc", 0.9)
first.log_text("card", "docs/card.txt")
assert (first.version, first.get_params(), first.get_metrics()) == ("1.0.0", {"depth": "3"}, {"auc": 0.9})
assert first.tags["gitlab.CI_JOB_ID"] == "4711"

promoted = model.create_version(version="2.1.0", run_id=run.id)
assert (promoted.run_id, promoted.get_metrics()) == (run.id, {"loss": 0.5})
assert raises(AlreadyExistsException, model.create_version, version="2.1.0")
assert model.create_version().version == client.get_model("ranker").get_latest_version().version == "2.1.1"
assert client.get_model_version("ranker", "1.0.0").description == "first"
assert raises(NotFoundException, client.get_model_version, "ranker", "9.9.9")

assert downloaded("models:/ranker/1.0.0") == {"docs/card.txt": "card"}
assert downloaded("models:/ranker@2.1.0") == {"out/weights.txt": "weights"}

os.environ["MLFLOW_TRACKING_TOKEN"] = "glpat-" + "x" * 20
assert raises(UnauthorizedException, Client().create_model, "other")
print("done")
