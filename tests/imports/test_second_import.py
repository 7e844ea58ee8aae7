"""A second import brings what changed in the source, and leaves what people did here."""

import shutil
import signal
import subprocess

import pytest

from imports.writer import files as file_writer
from operations.projects import create_project, remove_project
from operations.purge import purge
from packages_app.models import Blob
from registry.models import Model, Version
from tests.support.api import as_dict
from tests.support.importing import files, history, run_import, version_files
from tests.support.mlruns import Mlruns, edit, write
from tests.support.processes import wait_until
from tracking.models import Candidate, Experiment, LoggedModel


@pytest.fixture
def again(project, source):
    run_import(project, source.path).assert_problems()
    return lambda *problems: run_import(project, source.path).assert_problems(*problems)


def alias(api, model="net"):
    return api.get("registered-models/alias", name=model, alias="champion")["model_version"]["version"]


def test_nothing_is_copied_twice_even_from_a_moved_source(project, source, again, tmp_path):
    assert again().changes == 0
    moved = shutil.copytree(source.path, tmp_path / "moved", copy_function=shutil.copy)

    assert run_import(project, moved).assert_problems().changes == 0
    assert (Blob.objects.count(), Experiment.objects.count()) == (1, 3)


def test_every_kind_of_change_in_the_source_comes(api, source, again):
    id = source.run.name
    new = {"params/seed": "1", "tags/new": "x", "metrics/loss": "10 0.5 0\n11 0.4 1\n12 0.3 2\n"}
    write(source.run, contents=new | {"artifacts/model/w": "22", "artifacts/b": "b"})
    (source.run / "tags/team").unlink()
    edit(source.run, status=4, end_time=5000, lifecycle_stage="deleted", run_name="renamed")
    edit(source.experiment, name="sight")
    edit(source.version, current_stage="Archived", description="Old.")
    source.mlruns.version(source.model, 2, source.run)
    edit(write(source.model, contents={"aliases/champion": "2"}), name="network")

    result = again()

    run = api.run(id)
    about = [run["info"][name] for name in ("status", "end_time", "lifecycle_stage", "run_name")]
    assert about == ["FAILED", 5000, "deleted", "renamed"]
    assert (as_dict(run["data"]["tags"]), as_dict(run["data"]["params"])) == ({"new": "x"}, {"lr": "0.1", "seed": "1"})
    assert (len(history(api, id, "loss")), result.count("metric points", "new")) == (3, 1)
    assert files(api, f"candidate:{id}") == {"model/w": b"22", "b": b"b"}
    assert [version_files(api, "network", number) for number in (1, 2)] == [{"w": b"1"}, {"w": b"22"}]
    assert Version.objects.values_list("stage", "description").get(number=1) == ("Archived", "Old.")
    assert alias(api, "network") == "2"
    assert {each.name for each in Experiment.objects.all()} == {"Default", "sight", "[model]network"}
    assert again().changes == 0


def test_what_was_changed_only_here_stays(api, source, again):
    id = source.run.name
    api.post("runs/set-tag", run_id=id, key="team", value="blue")
    api.upload(f"candidate:{id}/model/w", b"mine")
    api.post("runs/delete", run_id=id)
    api.delete("registered-models/alias", name="net", alias="champion")
    api.post("registered-models/rename", name="net", new_name="ours")
    api.post("experiments/update", experiment_id=api.run(id)["info"]["experiment_id"], new_name="ours")
    write(source.run, contents={"tags/other": "x"})
    source.mlruns.version(source.model, 2, source.run)

    again()

    run = api.run(id)
    assert (as_dict(run["data"]["tags"]), run["info"]["lifecycle_stage"]) == ({"team": "blue", "other": "x"}, "deleted")
    assert api.download(f"candidate:{id}/model/w") == b"mine"
    assert version_files(api, "ours", 2) == {"w": b"1"}
    assert (Model.objects.get().aliases.count(), Candidate.objects.get().experiment.name) == (0, "ours")


def test_what_was_changed_on_both_sides_stays_and_is_listed_until_they_agree(api, source, again):
    id = source.run.name
    api.post("runs/set-tag", run_id=id, key="team", value="blue")
    api.upload(f"candidate:{id}/model/w", b"mine")
    write(source.run, contents={"tags/team": "green", "artifacts/model/w": "theirs"})

    for _ in range(2):
        again("the source has 'green', but here it was set to 'blue'", "the file 'model/w'")

    assert as_dict(api.run(id)["data"]["tags"]) == {"team": "blue"}
    assert api.download(f"candidate:{id}/model/w") == b"mine"
    api.post("runs/set-tag", run_id=id, key="team", value="green")
    api.upload(f"candidate:{id}/model/w", b"theirs")
    again()


def test_a_number_taken_here_is_listed_and_the_alias_does_not_go_to_the_wrong_version(api, source, again):
    api.post("model-versions/create", name="net", source=f"runs:/{source.run.name}/model")
    source.mlruns.version(source.model, 2, source.run)
    write(source.model, contents={"aliases/champion": "2"})

    again("another version has that number here", "the alias champion")

    assert alias(api) == "1"


def test_what_was_purged_here_does_not_come_back(api, actor, source, again):
    api.delete("registered-models/delete", name="net")
    api.post("experiments/delete", experiment_id=Candidate.objects.get().experiment.number)
    assert again().said.count("In the trash") == 2
    purge(actor, Model.objects.get())
    purge(actor, Candidate.objects.get().experiment)

    assert again().said.count("was purged") == 3

    assert (Candidate.objects.count(), Model.objects.count(), Experiment.objects.count()) == (0, 0, 1)
    source.mlruns.run(source.experiment)
    again("its experiment was purged")


def test_a_version_deleted_in_the_source_goes_to_the_trash_unless_it_is_in_use_here(api, source, again):
    second = source.mlruns.version(source.model, 2, source.run)
    again()
    api.post("registered-models/alias", name="net", alias="ours", version="2")
    for version in (source.version, second):
        edit(version, current_stage="Deleted_Internal")
    (source.model / "aliases/champion").unlink()

    again("the deletion of version 2")

    assert [version.number for version in Version.objects.filter(deleted_at=None)] == [2]
    assert [each.name for each in Model.objects.get().aliases.all()] == ["ours"]


def test_an_experiment_deleted_in_the_source_goes_to_the_trash_unless_it_has_runs_made_here(api, source, again):
    (source.path / ".trash").mkdir()
    in_trash = source.experiment.rename(source.path / ".trash/7")
    edit(in_trash / source.run.name, lifecycle_stage="deleted")
    again()
    number = Experiment.objects.get(name="vision", deleted_at__isnull=False).number
    edit(in_trash.rename(source.experiment) / source.run.name, lifecycle_stage="active")
    again()
    api.new_run(str(number))
    source.experiment.rename(in_trash)

    again("the deletion of the experiment 'vision'")

    assert Candidate.objects.active().count() == 2


def test_an_experiment_joins_its_namesake_and_a_model_with_versions_does_not(api, project, source):
    number = api.new_experiment("vision")
    api.post("registered-models/create", name="net")
    api.post("model-versions/create", name="net", source="s3://ours")

    result = run_import(project, source.path).assert_problems("another model of that name")

    assert "Joined" in result.said
    assert api.run(source.run.name)["info"]["experiment_id"] == number
    api.post("registered-models/rename", name="net", new_name="ours")
    run_import(project, source.path).assert_problems()
    assert version_files(api, "net", 1) == {"w": b"1"}


def test_two_sources_with_the_same_ids_stay_apart(project, again, tmp_path):
    other = Mlruns(tmp_path / "other")
    run = other.run(other.experiment(7, "speech", creation_time=5))
    other.model(
        "prompt", {"tags/_mlflow_experiment_ids": ",7,", "tags/mlflow.prompt.is_prompt": "true"}, creation_timestamp=9
    )

    run_import(project, other.path).assert_problems()

    speech = Candidate.objects.get(eid=run.name, experiment__name="speech").experiment
    assert Model.objects.get(is_prompt=True).tags.get(key="_mlflow_experiment_ids").value == f",{speech.number},"
    assert again().changes == 0


def test_each_project_has_its_own_copy_and_can_be_removed(actor, source, again):
    other = create_project("team/other")
    assert run_import(other, source.path).assert_problems().count("runs", "new") == 1

    remove_project(actor, confirmation="team/vision")

    assert Candidate.objects.get().project == other


def test_an_import_that_is_stopped_inside_a_file_goes_on(api, project, source, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(file_writer.packages, "put_file", interrupt)
        result = run_import(project, source.path)

    assert (result.error[:7], result.count("runs", "new")) == ("Stopped", 1)
    run_import(project, source.path).assert_problems()
    assert version_files(api, "net", 1) == {"w": b"1"}


def test_an_import_that_is_killed_beside_a_running_server_goes_on(live, source):
    for _ in range(60):
        source.mlruns.run(source.experiment, {"metrics/loss": "10 0.5 0\n11 0.4 1\n", "artifacts/a": "a"})
    api, instance, arguments = live.api(), live.instance, ["import_mlflow", str(source.path), "--project", str(live.id)]

    def imported():
        return api.post("runs/search", experiment_ids=["2"]).get("runs", [])

    with subprocess.Popen([*instance.program, *arguments], env=instance.environment) as process:
        wait_until(imported, "the first run")
        api.new_run()
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert len(imported()) < 61

    instance.run(*arguments)

    ids = [run["info"]["run_id"] for run in imported()]
    assert len(ids) == 61
    assert all(len(history(api, id, "loss")) == 2 and api.names(f"candidate:{id}") for id in ids)


@pytest.mark.parametrize("damage", [b"caf\xe9", b"a\0b"])
def test_a_tag_or_alias_that_cannot_be_read_or_stored_is_not_taken_for_deleted(api, project, source, damage):
    logged = write(source.experiment / "models" / f"m-{'a' * 32}", {"name": "net", "status": 2})
    folders = (source.experiment, source.run, logged, source.model, source.version)
    for folder in folders:
        write(folder, contents={"tags/team": "red"})
    run_import(project, source.path).assert_problems()
    for folder in folders:
        write(folder, contents={"tags/team": damage})
    write(source.model, contents={"aliases/champion": damage})

    run_import(project, source.path).assert_problems(*["team"] * 5, "champion")

    for table in (Experiment, Candidate, LoggedModel, Model, Version):
        assert table.objects.filter(tags__key="team", tags__value="red").count() == 1, table
    assert alias(api) == "1"
