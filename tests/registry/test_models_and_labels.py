import pytest

from operations.purge import purge
from registry import selectors
from registry.models import Model, Version
from registry.services import models, versions
from tests.support.api import as_dict, assert_invalid, assert_missing, assert_refused, pairs
from tests.support.database import nothing_stored
from tests.support.registry import fetch, files_of, register
from tracking.services.candidates import create_candidate

PROMPT = pairs({"mlflow.prompt.is_prompt": "true"})


def experiments(api):
    return sorted(experiment["name"] for experiment in api.get("experiments/list")["experiments"])


def test_two_service_calls_make_a_model_and_a_candidate_in_its_experiment(api, actor):
    model = models.create_model(actor, "model_1")
    candidate = create_candidate(actor, model.default_experiment)

    experiment = api.get("experiments/get-by-name", experiment_name="[model]model_1")["experiment"]
    assert api.run(candidate.eid)["info"]["experiment_id"] == experiment["experiment_id"]


def test_a_models_experiment_is_listed_only_once_it_has_a_candidate(api):
    api.post("registered-models/create", name="m")
    api.new_experiment("[MODEL] of my own")
    number = api.get("experiments/get-by-name", experiment_name="[model]m")["experiment"]["experiment_id"]
    assert experiments(api) == ["Default", "[MODEL] of my own"]

    api.new_run(number)
    assert "[model]m" in experiments(api)


def test_a_models_experiment_follows_its_model_and_nothing_else(api, actor):
    api.post("registered-models/create", name="m")
    register(api)
    assert_invalid(api.call("POST", "experiments/delete", experiment_id="1"), "associated to a model")
    assert_invalid(api.call("POST", "experiments/update", experiment_id="1", new_name="x"), "associated to a model")
    assert_invalid(api.call("POST", "experiments/create", name="[model]x"), "reserved")

    api.post("registered-models/rename", name="m", new_name="n")
    assert experiments(api) == ["Default", "[model]n"]
    api.delete("registered-models/delete", name="n")
    assert experiments(api) == ["Default"]
    assert_invalid(api.call("POST", "experiments/restore", experiment_id="1"), "associated to a model")
    models.restore_model(actor, Model.objects.get())
    assert experiments(api) == ["Default", "[model]n"]


def test_a_deleted_model_is_gone_from_the_api_and_frees_its_name(api, run_id):
    version = register(api, source=f"runs:/{run_id}/model")
    api.delete("registered-models/delete", name="m")

    assert_missing(api.call("GET", "model-versions/get", name="m", version="1"))
    assert_missing(api.send("GET", f"{api.artifacts}/{version['id']}/w.txt"))
    assert api.get("model-versions/search") == api.get("registered-models/list") == {}
    api.post("registered-models/create", name="m")
    assert_refused(api.call("POST", "registered-models/create", name="m"), 400, "RESOURCE_ALREADY_EXISTS")
    assert register(api, source="s3://b/m").items() >= {("version", "1"), ("id", 100002)}


def test_a_restored_version_has_its_files_but_not_its_stage_or_aliases(api, actor, run_id):
    version = register(api, source=f"runs:/{run_id}/model")
    api.post("model-versions/transition-stage", name="m", version="1", stage="Production")
    api.post("registered-models/alias", name="m", version="1", alias="champion")
    api.delete("model-versions/delete", name="m", version="1")

    versions.restore_version(actor, Version.objects.get())

    restored = fetch(api, version)
    assert (restored["current_stage"], restored.get("aliases"), files_of(api, restored)) == (
        "None",
        None,
        {"w.txt": b"first"},
    )


def test_the_gitlab_way_makes_a_candidate_and_counts_semvers(api, run_id):
    first, second, third = register(api), register(api, semver="2.0.0-rc.1"), register(api, source="s3://b/m")

    assert [version["aliases"] for version in (first, second, third)] == [["1.0.0"], ["2.0.0-rc.1"], ["2.0.1"]]
    assert as_dict(first["tags"]) == {"gitlab.version": "1.0.0"}
    assert selectors.get_model(Model.objects.get().project, "m").default_experiment.candidates.count() == 2


def test_mlflow_users_get_no_semver(api, run_id):
    version = register(api, source=f"runs:/{run_id}/model")

    assert not {"aliases", "tags"} & version.keys()


def test_promotion_leaves_the_candidate_where_it_is_and_may_be_repeated(api, run_id):
    promoted = [register(api, run_id=run_id) for _ in range(2)]

    assert api.run(run_id)["info"]["experiment_id"] == "1"
    assert [files_of(api, version)["notes.txt"] for version in promoted] == [b"notes", b"notes"]


def test_a_semver_finds_its_version_wherever_a_number_alias_or_stage_does(api, run_id):
    register(api, semver="14.0.0")
    register(api, semver="9.0.0")

    assert api.get("model-versions/get", name="m", version="14.0.0")["model_version"]["version"] == "1"
    assert api.get("registered-models/alias", name="m", alias="14.0.0")["model_version"]["version"] == "1"
    latest = api.post("registered-models/get-latest-versions", name="m", stages=["14.0.0", "none"])["model_versions"]
    assert [version["version"] for version in latest] == ["2", "1"]
    assert register(api)["aliases"] == ["14.0.1"]


@pytest.mark.parametrize("semver", ["1", "v1.0.0", "1.01.0", "1.0.0\n", "\u0661.0.0", "1.0.0-" + "a" * 255])
def test_a_label_must_be_a_semver(api, run_id, semver):
    with nothing_stored():
        response = api.call("POST", "model-versions/create", name="m", tags=pairs({"gitlab.version": semver}))
    assert_invalid(response, "Version must be semantic version")


def test_a_label_never_changes_and_is_never_used_again(api, actor, run_id):
    register(api, semver="1.0.0")
    tag = {"name": "m", "version": "1", "key": "gitlab.version"}
    assert_invalid(api.call("POST", "model-versions/set-tag", **tag, value="2.0.0"), "never changes")
    assert_invalid(api.call("DELETE", "model-versions/delete-tag", **tag), "never changes")

    api.delete("model-versions/delete", name="m", version="1")
    purge(actor, Version.objects.get())

    response = api.call("POST", "model-versions/create", name="m", tags=pairs({"gitlab.version": "1.0.0"}))
    assert_invalid(response, "Version has already been taken")
    version = register(api)
    assert (version["version"], version["aliases"]) == ("2", ["1.0.1"])


def test_a_copy_whose_label_is_taken_gets_the_next(api, run_id):
    register(api, source=f"runs:/{run_id}/model", semver="1.2.0")
    copy = register(api, source="models:/m/1", semver="1.2.0")

    assert (copy["aliases"], as_dict(copy["tags"])) == (["1.2.1"], {"gitlab.version": "1.2.1"})


def test_prompts_have_no_experiment_and_show_only_when_asked_for(api, run_id):
    api.post("registered-models/create", name="p", tags=PROMPT)

    def found(filter):
        return [model["name"] for model in api.get("registered-models/search", filter=filter)["registered_models"]]

    assert_missing(api.call("GET", "experiments/get-by-name", experiment_name="[model]p"))
    assert found("") == found("name = 'p' OR name = 'm' AND tag.`mlflow.prompt.is_prompt` != 'true'") == ["m"]
    assert found("name = 'm' OR name = 'p' AND tag.`mlflow.prompt.is_prompt` = 'true'") == ["p"]
    assert_invalid(api.call("POST", "registered-models/set-tag", name="m", **PROMPT[0]), "cannot turn a model")
