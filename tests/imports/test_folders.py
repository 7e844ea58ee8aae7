"""Folders as they really are: damaged, from Windows, and with links and paths that lead elsewhere."""

import math
import os
import shutil

import pytest

from registry.models import Model, Version
from tests.support.api import as_dict
from tests.support.importing import files, history, run_import, version_files
from tests.support.mlruns import Mlruns, edit, write
from tracking.models import Candidate, MetricSeries
from tracking.services import importing

LOSS = [[0, 10, "0.5"], [1, 11, "0.4"]]


def test_a_run_keeps_its_id_author_and_times_and_gets_no_tag(api, project, source):
    result = run_import(project, source.path).assert_problems()

    run = api.run(source.run.name)
    assert [run["info"][name] for name in ("run_name", "user_id", "start_time")] == ["first", "trainer", 1000]
    assert as_dict(run["data"]["tags"]) == {"team": "red"}
    candidate = Candidate.objects.get()
    assert (candidate.author, candidate.last_activity_at.timestamp()) == ("trainer", 2)
    assert Version.objects.get().source == f"runs:/{source.run.name}/model"
    counts = [result.count(kind, "new") for kind in ("experiments", "runs", "metric points", "files", "aliases")]
    assert counts == [1, 1, 2, 1, 1]


@pytest.mark.parametrize(
    ("meta", "reason"),
    [
        (None, "has no meta.yaml"),
        ("", "empty or damaged"),
        ("status: [3", "damaged"),
        (b"\xff\x00\x01", "damaged"),
        ("start_time: 5", "it has no 'status'"),
        ("status: 9", "must be one of RUNNING"),
        ("status: 3\nstart_time: yesterday", "yesterday"),
        ("status: 3\nend_time: 99999999999999999999", "64 bits"),
        ('status: 3\nrun_name: "a\\0b"', "NUL"),
        ("status: !!python/name:os.getcwd", "damaged"),
    ],
)
def test_a_broken_run_is_listed_and_the_good_ones_come(project, source, meta, reason):
    broken = source.mlruns.run(source.experiment, {"params/a": "1"})
    (broken / "meta.yaml").unlink()
    write(broken, contents={} if meta is None else {"meta.yaml": meta})

    result = run_import(project, source.path).assert_problems(reason)

    assert broken.name in result.problems[0]
    assert [candidate.eid for candidate in Candidate.objects.all()] == [source.run.name]


def test_one_bad_value_line_or_file_is_listed_every_time_and_the_rest_of_the_run_comes(api, project, source):
    contents = {"params/long": "x" * 65_537, "tags/nul": "a\0", "params/latin": b"caf\xe9", "artifacts/a\\b": "x"}
    write(source.run, contents=contents | {"metrics/loss": "10 0.5 0\n\0\0\0\n\n11 0.4 1\n12 0.3"})
    os.mkfifo(source.run / "artifacts/pipe")

    for _ in range(2):
        run_import(project, source.path).assert_problems(
            "maximum length of 65536", "NUL", "params/latin", "backslash", "2 lines of", "neither a file nor a folder"
        )

    assert as_dict(api.run(source.run.name)["data"]["params"]) == {"lr": "0.1"}
    assert history(api, source.run.name, "loss") == LOSS
    assert version_files(api, "net", 1) == {"w": b"1"}
    assert Version.objects.get().is_locked


@pytest.mark.parametrize("meta", ["", "name:", "name: ''"])
def test_the_runs_of_an_experiment_without_a_name_come_and_get_it_once_it_is_mended(api, project, source, meta):
    (source.experiment / "meta.yaml").write_text(meta)

    run_import(project, source.path).assert_problems("Its runs come in 'experiment 7'")

    assert Candidate.objects.get().experiment.name == "experiment 7"
    source.mlruns.experiment(7, "vision")
    run_import(project, source.path).assert_problems()
    assert Candidate.objects.get().experiment.name == "vision"


@pytest.mark.parametrize("recorded", ["file:///C:/Users/A%20B/mlruns", "C:\\Users\\A B\\mlruns", "file:C:/x/mlruns"])
def test_a_folder_from_windows_gives_the_same_as_any_other(api, project, tmp_path, recorded):
    mlruns = Mlruns(tmp_path / "copy of runs", recorded)
    contents = {"tags/note": "a\nb", "metrics/loss": "10 0.5 0\n11 0.4 1\n", "tags/Thumbs.db": "x"}
    run = mlruns.run(mlruns.experiment(1, "Křivka"), contents)
    mlruns.run(run.parent)
    mlruns.version(mlruns.model("net"), 1, run, source=f"{recorded}\\1\\{run.name}\\artifacts\\my model")
    for path in filter(lambda path: path.is_file(), mlruns.path.rglob("*")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    write(run, contents={"artifacts/my model/w": "1\r\n"})

    run_import(project, mlruns.path).assert_problems()

    assert as_dict(api.run(run.name)["data"]["tags"]) == {"note": "a\nb"}
    assert history(api, run.name, "loss") == LOSS
    assert version_files(api, "net", 1) == {"w": b"1\r\n"}


def test_every_form_of_a_metric_line_is_read(api, project, source):
    lines = {"metrics/old": "10 0.5\n11 0.4\n", "metrics/new": "10 nan 3 my data 9f\n11 -inf 4\n11 -inf 4\n"}
    write(source.run, contents=lines | {"metrics/none": ""})

    run_import(project, source.path).assert_problems()

    assert history(api, source.run.name, "old") == [[0, 10, "0.5"], [0, 11, "0.4"]]
    assert history(api, source.run.name, "new") == [[3, 10, "nan"], [4, 11, "-inf"]]
    series = MetricSeries.objects.get(key="new")
    assert (series.count, series.minimum) == (2, -math.inf)


def test_a_long_history_comes_in_several_transactions(project, source, monkeypatch):
    sizes = []
    append = importing.store_points
    monkeypatch.setattr(importing, "store_points", lambda pk, by: sizes.append(len(by["loss"])) or append(pk, by))
    write(source.run, contents={"metrics/loss": "".join(f"{10**12 + i} {i}.5 {i}\n" for i in range(50_000))})

    run_import(project, source.path).assert_problems()

    series = MetricSeries.objects.get()
    assert (series.count, sum(chunk.size for chunk in series.chunks.all()), series.value, series.minimum) == (
        50_000,
        50_000,
        49_999.5,
        0.5,
    )
    assert max(sizes) < 35_000


def test_links_that_lead_out_are_listed_and_followed_only_into_a_named_root(api, project, source, tmp_path):
    outside = write(tmp_path / "outside", contents={"secret": "s"})
    (source.run / "params/leak").symlink_to(outside / "secret")
    (source.run / "artifacts/model/leak").symlink_to(outside)
    (source.run / "artifacts/alias").symlink_to("model/w")

    result = run_import(project, source.path)

    assert {"leads out of the source" in line for line in result.problems} == {True}
    assert as_dict(api.run(source.run.name)["data"]["params"]) == {"lr": "0.1"}
    assert files(api, "candidate:1") == {"alias": b"1", "model/w": b"1"}
    assert not Version.objects.get().is_locked
    run_import(project, source.path, "--artifacts", outside).assert_problems()
    assert version_files(api, "net", 1) == {"w": b"1", "leak/secret": b"s"}
    assert Version.objects.get().is_locked


@pytest.mark.parametrize("name", ["meta.yaml", "params", "metrics", "artifacts", "."])
def test_no_part_of_a_run_is_read_through_a_link_that_leads_out(project, source, tmp_path, name):
    shutil.rmtree(source.model)
    shutil.move(source.run / name, tmp_path / "outside")
    (source.run / name).symlink_to(tmp_path / "outside")

    run_import(project, source.path).assert_problems("leads out of the source")


def test_links_that_loop_or_dangle_are_listed(api, project, source):
    (source.run / "artifacts/loop").symlink_to(".")
    (source.run / "artifacts/dangling").symlink_to("nothing")

    run_import(project, source.path).assert_problems("a folder that holds it", "No such file")

    assert files(api, "candidate:1") == {"model/w": b"1"}


def test_recorded_paths_that_lead_out_are_listed_and_followed_only_into_a_named_root(api, project, source, tmp_path):
    run = source.mlruns.run(source.experiment)
    outside = write(tmp_path / "outside", contents={f"{run.name}/artifacts/a": "a", "exported/w": "2"})
    edit(run, artifact_uri=(outside / run.name / "artifacts").as_uri())
    source.mlruns.version(source.model, 2, run, source=str(outside / "exported"))
    source.mlruns.version(source.model, 3, run, source=f"{source.path}/../../outside/exported")

    run_import(project, source.path).assert_problems(f"the files of the run {run.name}", "version 2", "version 3")

    assert files(api, f"candidate:{run.name}") == {}
    shutil.rmtree(source.model / "version-3")
    run_import(project, source.path, "--artifacts", outside).assert_problems()
    assert files(api, f"candidate:{run.name}") == {"a": b"a"}
    assert version_files(api, "net", 2) == {"w": b"2"}
    assert project.packages.count() == 4


def test_files_of_a_server_are_found_in_mlartifacts_beside_the_folder(api, project, source):
    run = source.mlruns.run(source.experiment)
    edit(run, artifact_uri=f"mlflow-artifacts:/7/{run.name}/artifacts")
    run_import(project, source.path).assert_problems("nothing of mlflow-artifacts: was found")
    write(source.path.parent / "mlartifacts", contents={f"7/{run.name}/artifacts/a": "a"})

    run_import(project, source.path).assert_problems()

    assert files(api, f"candidate:{run.name}") == {"a": b"a"}


def test_a_version_whose_files_are_elsewhere_is_listed_and_never_points_clients_at_a_web_address(api, project, source):
    source.mlruns.version(source.model, 2, source.run, source="s3://models/net")
    source.mlruns.version(source.model, 3, source.run, source="https://models.example/net")

    run_import(project, source.path).assert_problems("none is found for s3://models/net", "for https://models.example")

    uris = [api.get("model-versions/get-download-uri", name="net", version=n)["artifact_uri"] for n in (2, 3)]
    assert uris == ["s3://models/net", "mlflow-artifacts:/versions/100003/artifacts"]


def test_a_version_that_comes_late_is_not_taken_for_the_latest(api, project, source):
    source.mlruns.version(source.model, 2, source.run)
    edit(source.version, current_stage="Testing")
    run_import(project, source.path).assert_problems("Invalid Model Version stage", "alias champion")
    edit(source.version, current_stage="None")

    run_import(project, source.path).assert_problems()

    [latest] = api.post("registered-models/get-latest-versions", name="net")["model_versions"]
    assert latest["version"] == "2"


def test_a_logged_model_comes_with_its_links_metrics_and_files_though_its_run_comes_later(api, project, source):
    id = f"m-{'a' * 32}"
    about = {"name": "net", "status": 2, "source_run_id": source.run.name, "creation_timestamp": 5}
    contents = {"metrics/r2": f"10 nan 3 {source.run.name} my data 9f\n", "params/lr": "0.1", "artifacts/w": "2"}
    write(source.mlruns.experiment(1, "earlier") / "models" / id, about, contents)
    write(source.run / "outputs" / id, {"source_type": "RUN_OUTPUT", "source_id": id, "step": 3})
    write(source.experiment / "datasets/d1", {"name": "wine", "digest": "9f", "source_type": "local", "source": "{}"})
    write(
        source.run / "inputs/i1", {"source_type": "DATASET", "source_id": "d1", "tags": {"mlflow.data.context": "eval"}}
    )
    source.mlruns.version(source.model, 2, source.run, source=f"runs:/{source.run.name}/net")
    child = source.mlruns.run(source.path / "1", {"tags/mlflow.parentRunId": source.run.name})

    run_import(project, source.path).assert_problems()

    [metric] = api.get(f"logged-models/{id}")["model"]["data"]["metrics"]
    assert (metric["value"], metric["step"], metric["dataset_name"]) == ("NaN", 3, "my data")
    assert api.run(source.run.name)["outputs"] == {"model_outputs": [{"model_id": id, "step": 3}]}
    assert Candidate.objects.get(eid=child.name).parent.dataset_inputs.get().context == "eval"
    assert version_files(api, "net", 2) == {"w": b"2"}
    assert run_import(project, source.path).assert_problems().changes == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["{root}/nothing"], "There is no folder or SQLite database"),
        (["{root}"], "is not an mlruns folder"),
        (["{mlruns}/7"], "Give the mlruns folder that holds it"),
        (["sqlite:///{mlruns}/7/meta.yaml"], "cannot be read as a SQLite database"),
        (["sqlite:///{root}/empty.db"], "is not a database of MLflow"),
        (["mysql://root:hunter2@127.0.0.1/mlflow"], "start `mlflow server` on it"),
        (["postgresql://root:hunter2@[/mlflow"], "must look like postgresql://"),
        (["http://root:hunter2@127.0.0.1:port"], "must look like https://"),
        (["{mlruns}", "--artifacts", "{root}/nothing"], "--artifacts takes a folder"),
        (["{mlruns}", "--artifacts", ""], "--artifacts takes a folder"),
        (["{mlruns}", "--artifacts", "s3://["], "must look like s3://"),
        (["{mlruns}/models"], "Give the mlruns folder that holds it"),
        (["sqlite://mlflow.db"], "must look like sqlite:///"),
        (["~no-such-user/mlruns"], "leads nowhere"),
        (["file://[/mlruns"], "There is no folder"),
    ],
)
def test_a_wrong_source_is_refused_with_the_cause(project, source, tmp_path, arguments, words):
    (tmp_path / "empty.db").touch()

    result = run_import(project, *(each.format(root=tmp_path, mlruns=source.path) for each in arguments))

    assert words in result.error
    assert "hunter2" not in result.error
    assert not Candidate.objects.exists()
    assert not (tmp_path / "nothing").exists()


@pytest.mark.parametrize("form", ["file://source/mlruns", "FILE:source/mlruns/", "file://localhost{}", " ./source\r\n"])
def test_a_folder_is_found_however_it_is_named(project, source, tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)

    assert run_import(project, form.format(source.path)).assert_problems().count("runs", "new") == 1


def test_a_folder_with_only_a_registry_comes_whatever_its_models_are_named(project, tmp_path):
    mlruns = Mlruns(tmp_path / "registry")
    mlruns.model("__net")
    write(mlruns.path / "models/.ipynb_checkpoints", contents={"a": "a"})

    run_import(project, mlruns.path).assert_problems()

    assert Model.objects.get().name == "__net"


def test_the_copy_of_a_model_or_version_is_listed_and_does_not_stand_in_for_it(project, source):
    shutil.copytree(source.model, source.model.with_name("Copy of net"))
    edit(shutil.copytree(source.version, source.model / "version-1 copy"), description="Stale.")
    source.mlruns.version(source.model, 2, source.run)

    run_import(project, source.path).assert_problems("has the same name as", "is that of version 1")

    assert dict(Version.objects.values_list("number", "description")) == {1: "", 2: ""}


def test_a_damaged_alias_or_line_of_a_logged_models_metric_costs_only_itself(api, project, source):
    id, lines = f"m-{'a' * 32}", f"10 0.5\n11 0.4 1 {source.run.name}\n"
    write(source.experiment / "models" / id, {"name": "net", "status": 2}, {"metrics/r2": lines})
    write(source.model, contents={"aliases/broken": ""})

    run_import(project, source.path).assert_problems("it is '10 0.5', not a time", "'' is not a whole number")

    assert [each["value"] for each in api.get(f"logged-models/{id}")["model"]["data"]["metrics"]] == [0.4]
    assert Version.objects.get().aliases.get().name == "champion"


def test_imported_files_get_their_place_among_the_media(project, source):
    write(source.run, contents={"artifacts/plots/step_3.png": "picture"})

    run_import(project, source.path).assert_problems()

    assert list(Candidate.objects.get().media.values_list("kind", "key", "step")) == [("image", "plots/step_*.png", 3)]
