import json
import re

import pytest

from protocol import limits
from tests.support.api import as_dict, assert_invalid, assert_missing, pairs
from tests.support.database import nothing_stored, stored_rows
from tracking import selectors
from tracking.models import Candidate
from tracking.series.fold import fold_all
from tracking.services import candidates
from tracking.sql.candidates import ACTIVITY_PRECISION

DATASET = {"name": "wine", "digest": "d1", "source_type": "local", "source": "{}"}


def test_a_new_run_has_ids_a_name_and_a_stable_uri(api, other_api):
    other_api.new_run()
    api.new_run()
    info = api.post("runs/create", experiment_id=api.new_experiment("x"))["run"]["info"]

    assert re.fullmatch("[0-9a-f]{32}", info["run_id"])
    assert re.fullmatch(r"[a-z]+-[a-z]+-\d+", info["run_name"])
    assert (info["iid"], info["artifact_uri"]) == (2, f"mlflow-artifacts:/1/{info['run_id']}/artifacts")


def test_a_param_may_be_repeated_but_a_changed_one_fails_its_whole_batch(api):
    run_id = api.new_run()
    for _ in range(2):
        api.post("runs/log-parameter", run_id=run_id, key="a", value="1")

    metrics = [{"key": "m", "value": 1, "timestamp": 1}]
    with nothing_stored():
        response = api.call(
            "POST", "runs/log-batch", run_id=run_id, params=pairs({"a": "2", "b": "3"}), metrics=metrics
        )
    assert_invalid(response, "Changing param values is not allowed. Param with key='a'")


@pytest.mark.parametrize("length", [0, 6000, limits.VALUE])
def test_a_value_is_kept_whole_alone_and_in_a_batch(api, length):
    value = ('é\n"\\\x1f🙂 ' * length)[:length]
    run_id = api.new_run(params={"batch": value}, tags={"created": value})
    api.post("runs/log-parameter", run_id=run_id, key="alone", value=value)

    data = api.run(run_id)["data"]
    assert as_dict(data["params"]) == {"alone": value, "batch": value}
    assert as_dict(data["tags"])["created"] == value


def test_a_longer_value_is_refused_not_cut(api):
    run_id, value = api.new_run(), "x" * (limits.VALUE + 1)

    with nothing_stored():
        for route in ("runs/log-parameter", "runs/set-tag"):
            assert_invalid(api.call("POST", route, run_id=run_id, key="k", value=value), "maximum length of 65536")
        for kind in ("params", "tags"):
            response = api.call("POST", "runs/log-batch", run_id=run_id, **{kind: pairs({"a": "1", "k": value})})
            assert_invalid(response, "maximum length of 65536")


def test_a_hydra_config_is_stored_as_given(api):
    config = {f"cfg/opt/p{n}": str(n) if n % 3 else "" for n in range(142)}
    config |= {"cfg/opt/betas": "[0.9, 0.99]", "train loss": " x ", "recall@5": "1", "metrics/mAP50(B)": "None"}
    run_id = api.new_run()
    for batch in (pairs(config)[:100], pairs(config)[100:]):
        api.post("runs/log-batch", run_id=run_id, params=batch)

    assert as_dict(api.run(run_id)["data"]["params"]) == config


@pytest.mark.parametrize(
    ("kind", "count", "limit"), [("params", 101, 100), ("tags", 101, 100), ("metrics", 1001, 1000)]
)
def test_a_batch_has_mlflows_limits(api, kind, count, limit):
    items = [{"key": f"k{n}", "value": "1", "timestamp": 1} for n in range(count)]

    assert_invalid(api.call("POST", "runs/log-batch", run_id=api.new_run(), **{kind: items}), f"at most {limit} {kind}")


def test_an_unknown_status_is_refused_not_ignored(api):
    assert_invalid(api.call("POST", "runs/update", run_id=api.new_run(), status="DONE"), "RUNNING, SCHEDULED")


def test_the_parent_tag_links_known_runs_and_never_makes_a_loop(api, other_api):
    parent = api.new_run()
    child = api.new_run(tags={"mlflow.parentRunId": parent})
    foreign = api.new_run(tags={"mlflow.parentRunId": other_api.new_run()})
    api.post("runs/set-tag", run_id=parent, key="mlflow.parentRunId", value=child)

    parents = dict(Candidate.objects.values_list("eid", "parent__eid"))
    assert (parents[child], parents[parent], parents[foreign]) == (parent, None, None)
    api.post("runs/delete-tag", run_id=child, key="mlflow.parentRunId")
    assert not Candidate.objects.exclude(parent=None).exists()


def test_lineage_tags_are_kept(api):
    tags = {"gitlab.CI_JOB_ID": "991", "mlflow.source.name": "train.py", "mlflow.source.git.commit": "ab12"}

    assert tags.items() <= as_dict(api.run(api.new_run(tags=tags))["data"]["tags"]).items()


def test_a_write_moves_the_last_activity(api):
    run_id = api.new_run()
    before = Candidate.objects.get().last_activity_at
    Candidate.objects.update(last_activity_at=before - ACTIVITY_PRECISION)
    api.post("runs/log-metric", run_id=run_id, key="m", value=1, timestamp=1)

    assert Candidate.objects.get().last_activity_at > before


def test_the_calls_that_mlflow_3_replays_are_safe_to_repeat(api):
    run = {"run_id": api.new_run()}
    api.post("registered-models/create", name="m")
    api.post("model-versions/create", name="m", source="s3://bucket/m")
    tag, point = {"key": "k", "value": "v"}, {"key": "m", "value": "NaN", "timestamp": 1}
    model = json.dumps({**run, "artifact_path": "m", "flavors": {}, "utc_time_created": "now"})

    def without_times():
        fold_all()
        return {table: [re.sub(r"datetime\(.*?\)", "", row) for row in rows] for table, rows in stored_rows().items()}

    for route, arguments in [
        ("runs/log-batch", {**run, "metrics": [point], "params": [tag], "tags": [tag]}),
        ("runs/log-metric", {**run, **point, "step": 1}),
        ("runs/log-parameter", {**run, **tag}),
        ("runs/set-tag", {**run, **tag}),
        ("runs/log-inputs", {**run, "datasets": [{"dataset": DATASET}], "models": [{"model_id": "m-1"}] * 2}),
        ("runs/outputs", {**run, "models": [{"model_id": "m-1", "step": 2}]}),
        ("runs/log-model", {**run, "model_json": model}),
        ("runs/update", {**run, "status": "FINISHED", "end_time": 5, "run_name": "n"}),
        ("runs/delete", run),
        ("runs/restore", run),
        ("experiments/set-experiment-tag", {"experiment_id": "0", **tag}),
        ("registered-models/set-tag", {"name": "m", **tag}),
        ("model-versions/set-tag", {"name": "m", "version": "1", "key": "gitlab.version", "value": "1.0.0"}),
        ("registered-models/alias", {"name": "m", "version": "1", "alias": "a"}),
    ]:
        first = api.post(route, **arguments), without_times()
        assert (api.post(route, **arguments), without_times()) == first, route


def test_a_moved_candidate_takes_its_logged_models_datasets_and_uri_along(api, actor):
    run_id = api.new_run()
    uri = api.run(run_id)["info"]["artifact_uri"]
    api.post("runs/log-inputs", run_id=run_id, datasets=[{"dataset": DATASET}])
    api.post("logged-models", experiment_id="0", source_run_id=run_id)
    target = selectors.get_experiment(actor.project, api.new_experiment("target"))

    candidates.move_candidate(actor, run_id, target)

    run = api.run(run_id)
    assert (run["info"]["experiment_id"], run["info"]["artifact_uri"]) == ("1", uri)
    assert run["inputs"]["dataset_inputs"] == [{"dataset": DATASET}]
    assert target.datasets.get().inputs.count() == 1
    assert len(api.post("logged-models/search", experiment_ids=["1"])["models"]) == 1


def test_an_unknown_run_is_named(api):
    assert_missing(api.call("POST", "runs/log-batch", run_id="abc"), "Run with id=abc not found")
    assert_invalid(api.call("GET", "runs/get"), "Missing value for required parameter 'run_id'")
