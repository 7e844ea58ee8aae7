"""The real wandb clients against a real server. The scripts hold many of the assertions."""

import json
import re
import time

import pytest
import requests

from tests.support.api import as_dict
from tests.support.processes import wait_until
from tests.support.wandb_client import SCRIPTS, run_client, start_client

pytestmark = pytest.mark.parametrize("client", [pytest.param("wandb19", marks=pytest.mark.once), "wandb"])


def the_run(live):
    """Return the run `long` as MLflow's API has it."""
    api = live.api()
    experiment = api.get("experiments/get-by-name", experiment_name="tuning")["experiment"]["experiment_id"]
    [run] = api.post("runs/search", experiment_ids=[experiment], filter="tags.`wandb.run_id` = 'long'")["runs"]
    return run


def points(live, key="loss"):
    found = live.api().get("metrics/get-history", run_id=the_run(live)["info"]["run_id"], metric_key=key)
    return [(point["step"], point["value"]) for point in found.get("metrics", [])]


def report(live, client, folder):
    return json.loads(re.search(r"^\{.*", run_client(live, client, folder, SCRIPTS / "report.py"), re.MULTILINE)[0])


def stored(live, code):
    """Evaluate an expression about `c`, the project's first candidate."""
    find = f"from tracking.models import *; c = Candidate.objects.get(project={live.id}, iid=1); import json"
    return json.loads(live.instance.shell(f"{find}; print(json.dumps({code}))"))


def test_every_value_comes_back_through_both_clients(live, client, tmp_path):
    printed = run_client(live, client, tmp_path, SCRIPTS / "training.py")

    assert "ERROR" not in printed, printed
    assert live.run_python(SCRIPTS / "read_with_mlflow.py", cwd=tmp_path) == "done\n"
    link = requests.get(re.search(r"^address (\S+)", printed, re.MULTILINE)[1], allow_redirects=False, timeout=60)
    assert link.headers["Location"] == f"/{live.id}/-/ml/open_wandb?to=anyone%2Ftuning%2Fruns%2Ffirst"
    media, waiting, console, alerts, skipped, tags = stored(
        live,
        "[list(c.media.values_list('key', 'kind', 'step', 'caption')), c.media.filter(file=None, path__gt='').count(),"
        "[each.text for each in c.console.all()], list(c.alerts.values_list('title', 'level')),"
        "[each.name[:8] for each in c.skipped_values.order_by('name')],"
        "dict(c.experiment.tags.values_list('key', 'value'))]",
    )
    assert sorted(each for each in media if each[2] >= 29) == [
        ["batch", "image", 50, "number 0"], ["batch", "image", 50, "number 1"], ["clip", "video", 50, ""],
        ["mistakes", "table", 50, ""], ["mistakes", "table", 50, ""], ["page", "html", 50, ""],
        ["phase", "text", 29, "<i>29</i>"], ["sample", "image", 29, "at 29"], ["sound", "audio", 50, "beep"],
        ["sounds", "audio", 50, ""], ["weights", "histogram", 29, ""],
    ]  # fmt: skip
    assert (waiting, alerts, skipped) == (0, [["Too hot", "warning"]], ["listed", "xxxxxxxx"])
    assert "A line of the console" in console
    assert json.loads(tags["shortlist.defined.val/fit"]) == {"x": "epoch", "summary": "max", "direction": "maximize"}


def test_artifacts_are_logged_used_and_linked_and_mlflow_downloads_the_model(live, client, tmp_path):
    printed = run_client(live, client, tmp_path, SCRIPTS / "artifacts.py")

    assert printed.endswith("done\n")
    code = """import mlflow, pathlib
for end in '/1', '@champion', '@challenger':
    print(pathlib.Path(mlflow.artifacts.download_artifacts('models:/classifier' + end), 'weights.txt').read_text())"""
    assert live.run_python("-c", code, cwd=tmp_path).split() == ["one", "one", "two"]
    version = live.api().get("model-versions/get", name="classifier", version="1")["model_version"]
    assert as_dict(live.api().run(version["run_id"])["data"]["tags"])["wandb.run_id"] == "train"


def test_a_crashed_run_has_failed_and_goes_on_when_it_is_resumed(live, client, tmp_path):
    run_client(live, client, tmp_path, SCRIPTS / "steps.py", 5, "crash", expected=1)
    assert the_run(live)["info"]["status"] == "FAILED"

    assert "resumed" in run_client(live, client, tmp_path, SCRIPTS / "steps.py", 4)

    assert points(live) == [(step, step / 2) for step in range(9)]
    assert report(live, client, tmp_path)["config"] == as_config(the_run(live)) == {"crash": 5, "plain": 4}
    assert the_run(live)["info"]["status"] == "FINISHED"
    console = stored(live, "[each.text.strip() for each in c.console.order_by('number')]")
    assert console.index("new crash") < console.index("RuntimeError: Out of memory") < console.index("resumed")


def test_an_id_that_is_used_again_without_resume_makes_another_candidate(live, client, tmp_path):
    code = """import wandb
for lr, score in (1, 0.9), (2, 0.3), (2, 0.4):
    with wandb.init(project="tuning", id="same", config={"lr": lr}) as run:
        run.log({"score": score})
print("read", [(run.config["lr"], run.summary["score"]) for run in wandb.Api().runs("tuning")])"""

    assert "read [(1, 0.9), (2, 0.3), (2, 0.4)]" in run_client(live, client, tmp_path, "-c", code)


def as_config(run):
    return {key: int(value) for key, value in as_dict(run["data"]["params"]).items()}


def test_several_processes_share_a_run(live, client, tmp_path):
    primary = start_client(live, client, tmp_path, SCRIPTS / "steps.py", 20, "primary")
    try:
        wait_until((tmp_path / "started-primary").exists, "the first process")
        run_client(live, client, tmp_path, SCRIPTS / "steps.py", 30, "worker")
        assert the_run(live)["info"]["status"] == "RUNNING"
    finally:
        (tmp_path / "stop").touch()
        printed = primary.communicate(timeout=120)[0]

    assert primary.returncode == 0, printed
    told = report(live, client, tmp_path)
    assert (told["state"], told["config"]) == ("finished", {"primary": 20, "worker": 30})
    assert [row["_step"] for row in told["rows"]] == list(range(50))
    for key, count in ("primary", 20), ("worker", 30):
        assert [value for _, value in points(live, key)] == [step / 2 for step in range(count)]
    console = " ".join(stored(live, "[each.text for each in c.console.all()]"))
    assert ("new primary" in console, "new worker" in console) == (True, True)


def test_a_run_that_was_written_offline_is_synced_once_with_its_own_times(live, client, tmp_path):
    run_client(live, client, tmp_path, SCRIPTS / "steps.py", 6, "offline")
    ended = time.time() * 1000
    [folder] = tmp_path.glob("wandb/offline-run-*")

    for _ in range(2):
        run_client(live, client, tmp_path, "sync", "--include-synced", folder, program="wandb")

    info = the_run(live)["info"]
    assert (info["status"], info["start_time"] <= info["end_time"] <= ended) == ("FINISHED", True), info
    assert points(live) == [(step, step / 2) for step in range(6)]
    assert [row.get("loss") for row in report(live, client, tmp_path)["rows"]] == [0, 0.5, 1, 1.5, 2, 2.5, None]
    code = "[sorted(str(each).split('-')[0] for each in c.created_artifacts.all()), c.media.exclude(file=None).count()]"
    assert stored(live, code) == [["code:v0", "run"], 2]


def test_a_server_that_is_killed_in_mid_run_loses_and_doubles_no_step(make_instance, client, tmp_path):
    instance = make_instance().start()
    live = instance.new_project()
    script = start_client(live, client, tmp_path, SCRIPTS / "steps.py", 500, "slowly")
    wait_until((tmp_path / "started-slowly").exists, "the run")
    wait_until(lambda: len(points(live)) > 20, "some steps")

    instance.kill()
    instance.start()

    assert len(points(live)) < 500
    printed = script.communicate(timeout=240)[0]
    assert script.returncode == 0, printed
    assert points(live) == [(step, step / 2) for step in range(500)]
    assert [row["_step"] for row in report(live, client, tmp_path)["rows"]] == list(range(500))
    instance.run("verify")


def test_what_is_refused_or_not_served_ends_with_a_message(live, client, tmp_path):
    def printed(code, **environment):
        return run_client(live, client, tmp_path, "-c", f"import wandb\n{code}", expected=1, **environment)

    assert "does not serve" in printed("wandb.sweep({'method': 'grid', 'parameters': {'a': {'values': [1]}}})")
    assert "reserved for models" in printed("wandb.init(project='[model]a')")
    assert "401" in printed("wandb.init()", WANDB_API_KEY=f"glpat-{'x' * 40}")
    assert "resume" in printed("wandb.init(id='missing', resume='must')")
    deleted = (
        "with wandb.init(project='a', id='b'): pass\nwandb.Api().run('a/b').delete()\nwandb.init(project='a', id='b')"
    )
    assert "trash" in printed(deleted)
