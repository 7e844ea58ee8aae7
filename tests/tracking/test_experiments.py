import pytest

from tests.support.api import as_dict, assert_invalid, assert_missing, assert_refused
from tests.support.database import nothing_stored


def names(reply):
    return [experiment["name"] for experiment in reply.get("experiments", [])]


def test_experiments_count_per_project_from_the_default_one(api, other_api):
    assert [api.new_experiment("a"), api.new_experiment("A"), other_api.new_experiment("a")] == ["1", "2", "1"]
    assert sorted(names(api.get("experiments/list"))) == ["A", "Default", "a"]


def test_a_taken_name_and_an_unknown_one_have_the_codes_that_set_experiment_needs(api):
    with nothing_stored():
        assert_refused(api.call("POST", "experiments/create", name="Default"), 400, "RESOURCE_ALREADY_EXISTS")
    assert_missing(api.call("GET", "experiments/get-by-name", experiment_name="new"), "name 'new'")
    assert_missing(api.call("GET", "experiments/get", experiment_id="7"), "No Experiment with id=7 exists")


def test_a_deleted_experiment_frees_its_name_and_takes_no_runs(api):
    old = api.new_experiment("x")
    run_id = api.new_run(old)
    api.post("experiments/delete", experiment_id=old)

    assert_missing(api.call("GET", "experiments/get-by-name", experiment_name="x"))
    assert api.new_experiment("x") != old
    assert_invalid(api.call("POST", "runs/create", experiment_id=old), "must be in the 'active' state")
    assert api.run(run_id)["info"]["lifecycle_stage"] == "deleted"
    assert_invalid(api.call("POST", "runs/set-tag", run_id=run_id, key="k", value="v"), "'active' state")
    assert_invalid(api.call("POST", "runs/restore", run_id=run_id), f"The experiment {old} must be")
    assert_refused(api.call("POST", "experiments/restore", experiment_id=old), 400, "RESOURCE_ALREADY_EXISTS")


def test_restoring_an_experiment_leaves_deleted_what_was_deleted_before(api):
    number = api.new_experiment("x")
    kept, deleted = api.new_run(number), api.new_run(number)
    api.post("runs/delete", run_id=deleted)
    api.post("experiments/delete", experiment_id=number)
    api.post("experiments/restore", experiment_id=number)

    assert [api.run(run)["info"]["lifecycle_stage"] for run in (kept, deleted)] == ["active", "deleted"]


def test_experiment_0_cannot_be_deleted(api):
    assert_invalid(api.call("POST", "experiments/delete", experiment_id="0"), "experiment 0")


def test_renaming_into_a_taken_name_is_refused(api):
    number = api.new_experiment("x", tags=[{"key": "k", "value": "v"}])

    response = api.call("POST", "experiments/update", experiment_id=number, new_name="Default")
    assert_refused(response, 400, "RESOURCE_ALREADY_EXISTS")
    api.post("experiments/update", experiment_id=number, new_name="y")
    assert as_dict(api.get("experiments/get-by-name", experiment_name="y")["experiment"]["tags"]) == {"k": "v"}


def test_an_outside_artifact_location_is_handed_to_clients(api):
    run_id = api.new_run(api.new_experiment("x", artifact_location="s3://bucket/team/"))

    assert api.run(run_id)["info"]["artifact_uri"] == f"s3://bucket/team/{run_id}/artifacts"


def test_an_artifact_location_on_this_server_leads_to_the_runs_files(api):
    run_id = api.new_run(api.new_experiment("x", artifact_location="mlflow-artifacts:/my/place"))
    api.upload(api.run(run_id)["info"]["artifact_uri"].removeprefix("mlflow-artifacts:/") + "/a", b"a")

    assert api.download("candidate:1/a") == b"a"


@pytest.mark.parametrize(
    ("location", "words"),
    [
        ("https://files.invalid/x", "token"),
        (" HTTP://files.invalid", "token"),
        ("mlflow-artifacts://files.invalid/x", "token"),
        ("ht\ttp://files.invalid", "control characters"),
        ("runs:/abc", "runs:/ URI"),
        ("mlflow-artifacts:/candidate:1", "could not be found"),
        ("mlflow-artifacts:/../x", "'..'"),
    ],
)
def test_an_unsafe_artifact_location_is_refused(api, location, words):
    with nothing_stored():
        assert_invalid(api.call("POST", "experiments/create", name="x", artifact_location=location), words)


def test_runs_list_covers_one_experiment_or_all(api):
    assert api.get("runs/list")["runs"] == []
    first, second = api.new_run(start_time=1), api.new_run(api.new_experiment("x"), start_time=2)

    everything = api.get("runs/list")
    assert [run["info"]["run_id"] for run in everything["runs"]] == [second, first]
    assert sorted(names(everything)) == ["Default", "x"]
    assert [run["info"]["run_id"] for run in api.get("runs/list", experiment_id=0)["runs"]] == [first]
    assert_missing(api.call("GET", "runs/list", experiment_id=9))
