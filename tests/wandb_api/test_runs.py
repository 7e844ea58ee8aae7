import json
from datetime import timedelta

import pytest
from django.utils import timezone

from projects.models import Role
from tests.support.api import as_dict
from tests.support.database import nothing_stored
from tests.support.pages import cells_of, signed_in, text_of
from tests.support.panels import ML, panel_data
from tests.support.wandb import SUMMARY, refusal
from tracking.leaderboard.objectives import goals_for
from tracking.models import Candidate
from tracking.services import candidates, experiments, objectives


def params(candidate):
    return dict(candidate.params.values_list("key", "value"))


def change(wandb, candidate, config=None, **fields):
    if config is not None:
        fields["config"] = json.dumps({key: {"value": value} for key, value in config.items()})
    wandb.mutate("upsertBucket", id=candidate.eid, **fields)


def test_the_config_is_the_params_and_may_change(wandb, api):
    candidate = wandb.init(config={"a": {"b": None, "c": {}}, "text": "é", "list": ["é", 1.0], "_wandb": {"t": {}}})
    assert params(candidate) == {"a.b": "null", "a.c": "{}", "text": "é", "list": '["é", 1.0]'}
    api.post("runs/log-parameter", run_id=candidate.eid, key="theirs", value="1")

    change(wandb, candidate, {"text": "other", "new": 1})
    change(wandb, candidate, displayName="named")

    assert params(candidate) == {"text": "other", "new": "1", "theirs": "1"}
    assert json.loads(wandb.run("config")["config"])["theirs"] == {"value": "1"}


def test_what_cannot_be_stored_is_skipped_and_shown_on_the_candidate(wandb, client):
    config = {"ok": 1, "long": "x" * 70_000, "nul": "\0", "k" * 300: 1, "<b>\n": 2}
    candidate = wandb.init(config=config, tags=["fine", "t" * 300])

    assert (params(candidate), wandb.run("tags")) == ({"ok": "1"}, {"tags": ["fine"]})
    assert json.loads(wandb.run("config")["config"])["nul"] == {"value": "\0"}
    page = client.get(f"{ML}/candidates/1").text
    assert "5 of the things that it logged" in page
    assert "config.&lt;b&gt;\\n" in page


def test_labels_of_a_model_do_not_crowd_out_its_settings(wandb):
    candidate = wandb.init(config={"id2label": {str(n): "a" for n in range(10_000)}, "lr": 1})

    assert (len(params(candidate)), params(candidate)["lr"]) == (10_000, "1")
    assert candidate.skipped_values.get().name == "config"


def test_tags_follow_the_run_and_keep_no_password(wandb):
    candidate = wandb.init(tags=["a", "b"], groupName="g", jobRepo="https://ada:secret@git.example/a.git")
    change(wandb, candidate, tags=["b", "c"], groupName="", notes="Hm")

    tags = dict(candidate.tags.values_list("key", "value"))
    assert tags.pop("mlflow.runName")
    assert tags == {
        "wandb.run_id": "r1",
        "wandb.tag.b": "true",
        "wandb.tag.c": "true",
        "mlflow.note.content": "Hm",
        "mlflow.source.git.repoURL": "https://git.example/a.git",
    }


def test_an_id_is_one_candidate_in_each_experiment(wandb, candidate):
    assert wandb.init() == candidate != wandb.init(project="other")


def test_a_run_goes_on_when_its_experiment_is_renamed_or_it_is_moved(wandb, candidate, actor):
    experiments.rename_experiment(actor, candidate.experiment, "renamed")
    wandb.log({"a": 1})
    candidates.move_candidate(actor, candidate.eid, experiments.create_experiment(actor, "elsewhere"))
    wandb.log({"a": 2}, first=1)

    assert [row["a"] for row in wandb.history(project="elsewhere")] == [1, 2]
    assert wandb.run("stopped") == {"stopped": False}
    assert wandb.run("id", project="renamed") is None


def test_a_run_in_the_trash_takes_nothing_until_its_experiment_is_gone_too(wandb, candidate, actor):
    candidates.delete_candidate(actor, candidate.eid)
    with nothing_stored():
        assert "trash" in refusal(wandb.try_stream({"output.log": ["a"]}))
        assert "trash" in refusal(wandb.try_mutation("upsertBucket", name="r1", modelName="tuning"))
    assert wandb.run("id") is None

    experiments.delete_experiment(actor, candidate.experiment)

    assert wandb.init() != candidate


def test_a_run_of_the_mlflow_client_is_read_and_resumed_by_its_id(wandb, api):
    run_id = api.new_run(api.new_experiment("tuning"), params={"lr": "0.1"}, start_time=500)
    points = [{"key": key, "value": 0.5, "step": 7, "timestamp": 2000} for key in ("loss", "system/cpu")]
    api.post("runs/log-batch", run_id=run_id, metrics=points)
    told = wandb.run("summaryMetrics historyTail events", name=run_id)
    assert json.loads(told["summaryMetrics"]) == {"loss": 0.5, "_step": 7, "_timestamp": 2, "_runtime": 1.5}
    assert json.loads(json.loads(told["historyTail"])[0])["_step"] == 7
    assert json.loads(told["events"][0])["system.cpu"] == 0.5

    candidate = wandb.init(run_id, config={"lr": "0.1", "more": 1})
    wandb.log({"loss": 0.25}, first=8, name=run_id)

    assert (candidate.eid, params(candidate)) == (run_id, {"lr": "0.1", "more": "1"})
    assert [row["loss"] for row in wandb.history(name=run_id)] == [0.5, 0.25]


def test_what_mlflow_logs_afterwards_joins_the_summary(wandb, api, candidate):
    wandb.log({"loss": 1, "hidden": 2})
    wandb.stream({SUMMARY: ['{"loss": 1}']}, complete=True)
    api.post("runs/log-metric", run_id=candidate.eid, key="test", value=3, timestamp=2 * 10**12)

    assert json.loads(wandb.run("summaryMetrics")["summaryMetrics"]) == {"loss": 1, "test": 3}


def test_a_run_that_has_lost_its_heartbeat_reads_as_crashed(wandb, candidate, client):
    wandb.stream()
    assert wandb.run("state") == {"state": "running"}

    Candidate.objects.update(last_activity_at=timezone.now() - timedelta(minutes=6))

    assert wandb.run("state") == {"state": "crashed"}
    assert "Its process may have died" in client.get(f"{ML}/candidates/1").text
    wandb.stream()
    assert wandb.run("state") == {"state": "running"}


def test_an_alert_is_kept_once_and_waits_as_long_as_it_says(wandb, candidate, client):
    for text, wait in ("<b>one", None), ("<b>one", None), ("two", 5000), ("three", 0):
        given = {"entityName": "a", "projectName": "tuning", "runName": "r1", "title": "Hot", "severity": "ERROR"}
        wandb.mutate("notifyScriptableRunAlert", text=text, waitDuration=wait, **given)

    assert list(candidate.alerts.order_by("pk").values_list("text", "level")) == [
        ("<b>one", "error"),
        ("three", "error"),
    ]
    assert "&lt;b&gt;one" in client.get(f"{ML}/candidates/1").text


@pytest.mark.parametrize(
    ("record", "direction", "summary"),
    [
        ({"1": "fit", "7": [2]}, "maximize", "max"),
        ({"1": "fit", "7": [1, 2]}, "", "last"),
        ({"1": "fit", "7": [4], "8": 1}, "minimize", "min"),
        ({"2": "f*", "7": [1]}, "minimize", "min"),
        ({"1": "fit", "8": 2}, "maximize", "last"),
        ({"1": "loss", "7": [2]}, "minimize", "last"),
        ({"1": "fit", "7": "odd", "5": [], "8": {}}, "", "last"),
    ],
)
def test_define_metric_gives_the_direction_and_the_summary(wandb, record, direction, summary):
    candidate = wandb.init(config={"_wandb": {"m": [record, 3]}})
    wandb.log({record.get("1", "fit"): 1}, complete=True)

    objective = goals_for(candidate.experiment).objective
    assert (objective.direction, objective.summary) == (direction, summary)


def test_a_defined_metric_is_the_objective_until_someone_chooses(wandb, actor):
    candidate = wandb.init(config={"_wandb": {"m": [{"1": "val/fit", "7": [2]}]}})
    wandb.log({"val/loss": 1, "val/fit": 2}, complete=True)
    assert goals_for(candidate.experiment).objective.metric == "val/fit"

    objectives.set_experiment_objective(actor, candidate.experiment, "val/fit", maximize=False, summary="last")
    wandb.init("r2", config={"_wandb": {"m": [{"1": "val/fit", "7": [2], "8": 2}]}})

    objective = goals_for(candidate.experiment).objective
    assert (objective.direction, objective.summary) == ("minimize", "last")


def test_a_metric_is_drawn_against_the_one_that_it_is_defined_with(wandb, client):
    wandb.init(config={"_wandb": {"m": [{"1": "epoch"}, {"2": "val/*", "5": 1}, {"1": "val/a", "5": 1}]}})
    wandb.log(*({"val/a": n, "epoch": 10 * n, "loss": n} for n in range(3)))

    def axis(key, **query):
        return panel_data(client, "lines", {"metrics": [key]}, **{"c": 1} | query)["x"]

    assert [axis("val/a"), axis("loss"), axis("val/a", x="step")] == ["metrics.epoch", "step", "step"]
    assert "As defined" in client.get(f"{ML}/candidates/1").text
    wandb.init("r2")
    wandb.log({"val/a": 1}, {"val/a": 2}, name="r2")
    assert axis("val/a", c=[1, 2]) == "step"


def test_the_leaderboard_groups_by_the_runs_group(wandb, client):
    for name, group, loss in ("a", "wide", 1), ("b", "wide", 3), ("c", "deep", 4), ("d", None, 0):
        wandb.init(name, groupName=group)
        wandb.log({"loss": loss}, name=name, complete=True)

    page = client.get(f"{ML}/experiments/1", {"group": "group"})

    assert [row[1] for row in cells_of(page)[1:3]] == ["wide", "deep"]
    assert cells_of(page)[3][0] == ""
    assert "By the group that their script named" in text_of(client.get(f"{ML}/experiments/1").text)
    rows = b"".join(client.get(f"{ML}/experiments/1.csv", {"group": "group"}).streaming_content).decode().splitlines()
    assert (rows[0].split(",")[4], rows[1].split(",")[:6]) == ("group", ["1", "2", "0", "0", "wide", "2.0"])


def test_the_links_that_the_client_prints_lead_to_the_pages(wandb, candidate, project):
    browser = signed_in(project, Role.GUEST)
    wandb.log_artifact("net", {"a": b"a"})

    def ends_at(rest):
        return browser.get(f"{wandb.base}/{rest}", follow=True).redirect_chain[-1][0]

    assert ends_at("anyone/tuning/runs/r1?nw=1") == f"{ML}/candidates/1"
    assert ends_at("anyone/tuning") == f"{ML}/experiments/1"
    assert "/artifact_versions/" in ends_at("anyone/tuning/artifacts/model/net/v0")
    assert ends_at("authorize") == "/users/account"
    assert browser.get(f"{wandb.base}/anyone/tuning/runs/r2", follow=True).status_code == 404


def test_a_project_is_reached_by_its_path_too(wandb, api):
    wandb.base = "/api/v4/projects/team%2Fvision/ml/wandb"
    candidate = wandb.init()
    wandb.log({"a": 1})
    wandb.save("a.txt", b"a")

    assert as_dict(api.run(candidate.eid)["data"]["metrics"]) == {"a": 1}


def test_a_pattern_does_not_make_the_highest_loss_the_best(wandb):
    candidate = wandb.init(config={"_wandb": {"m": [{"2": "val/*", "7": [2]}]}})
    wandb.log({"val/loss": 1}, complete=True)

    goals = goals_for(candidate.experiment)
    assert (goals.objective.direction, goals.objective.summary) == ("minimize", "last")
    assert goals.definitions.of("val/fit").summary == "max"


def test_a_later_run_that_only_gives_an_axis_leaves_the_summary(wandb):
    candidate = wandb.init(config={"_wandb": {"m": [{"1": "loss", "7": [1]}]}})
    wandb.init("r2", config={"_wandb": {"m": [{"1": "loss", "4": "epoch"}]}})

    defined = goals_for(candidate.experiment).definitions.of("loss")
    assert (defined.x, defined.summary) == ("epoch", "min")


def test_an_id_that_starts_again_with_other_params_does_not_inherit_the_scores(wandb):
    first = wandb.init(config={"lr": 1}, host="a")
    wandb.log({"acc": 0.9}, complete=True)
    for config, fields in ({"lr": 1}, {"host": "a"}), ({"lr": 1, "late": 1}, {}):
        assert wandb.init(config=config, **fields) == first
        assert wandb.init(config={"lr": 1, "rank": 1}, host="b") == first
        wandb.stream(complete=True)

    second = wandb.init(config={"lr": 2}, host="a")
    wandb.log({"acc": 0.3}, complete=True)

    assert (params(first)["lr"], params(second)["lr"]) == ("1", "2")
    assert [[row["acc"] for row in wandb.history(name=name)] for name in (first.eid, "r1")] == [[0.9], [0.3]]


@pytest.mark.parametrize(
    ("program", "is_new"),
    [
        ("/src/train.py", True),
        ("/src/train_wandb", True),
        ("<python with no main file>", True),
        ("/venv/bin/wandb", False),
        (r"C:\venv\Scripts\wb.exe", False),
        ("-m wandb.__main__", False),
        (None, False),
    ],
)
def test_a_script_that_uses_an_id_again_gets_a_new_candidate_and_an_upload_does_not(wandb, program, is_new):
    start = {"config": {"lr": 1}, "host": "a", "jobProgram": "/src/train.py"}
    first = wandb.init(**start)
    wandb.log({"acc": 0.9})
    assert wandb.init(**start) == first
    wandb.stream(complete=True, exitcode=1)

    second = wandb.init(**start | {"jobProgram": program})
    wandb.log({"acc": 0.3 if is_new else 0.9}, complete=True)

    assert (second != first) == is_new
    assert [row["acc"] for row in wandb.history(name=first.eid)] == [0.9]
    assert wandb.run("state", name=first.eid) == {"state": "failed" if is_new else "finished"}


def test_an_uploaded_run_names_its_own_script(wandb):
    candidate = wandb.init(jobProgram="/venv/bin/wandb")
    wandb.init(config={"_wandb": {"e": {"a": {"program": "train.py"}, "b": 1}}})
    change(wandb, candidate, jobProgram="/venv/bin/wandb")

    assert candidate.tags.get(key="mlflow.source.name").value == "train.py"


def test_the_highest_value_of_a_resumed_run_is_that_of_all_its_processes(wandb, candidate, api):
    wandb.log({"acc": 0.5}, {"acc": 0.9}, {"acc": 0.7})
    wandb.stream({SUMMARY: [json.dumps({"acc": {"max": 0.7, "min": 0.7}})]}, complete=True)

    assert json.loads(wandb.run("summaryMetrics")["summaryMetrics"])["acc"] == {"max": 0.9, "min": 0.5}
    assert as_dict(api.run(candidate.eid)["data"]["metrics"])["acc.max"] == 0.9
