"""A second import brings what was added, wherever the folders are now, and leaves what people did here."""

import shutil
import signal
import subprocess

import pytest

from imports.readers.tensorboard import events
from imports.writer import files as file_writer
from operations.projects import create_project
from operations.purge import purge
from tests.support.event_logs import (
    PNG,
    append,
    at,
    hparams,
    image,
    import_logs,
    params_of,
    scalars,
    steps_by_run,
    write_log,
)
from tests.support.importing import history
from tests.support.processes import wait_until
from tracking.models import Candidate, Media

V2 = "events.out.tfevents.1.host.1.0.v2"


@pytest.fixture
def first(run, logs):
    """The file of the run `a`, which has been imported."""
    path = write_log(logs / "a", hparams(lr="1"), scalars("loss", [0, 1]), at(1, image("view", PNG)))
    run()
    return path


def test_only_what_was_added_is_read(run, logs, first, monkeypatch):
    append(first, scalars("loss", [2]))
    write_log(logs / "a", scalars("loss", [3]), name="2.tfevents")
    write_log(logs / "b", scalars("loss", [0]))
    assert run().printed.startswith("runs: 1 new, 1 updated, 0 unchanged\nmetric points: 3 new\nimages: 0 new")
    assert steps_by_run() == {"a": {"loss": [0, 1, 2, 3]}, "b": {"loss": [0]}}

    monkeypatch.delattr(events._EventReader, "_take_records")
    assert run().changes == 0


def test_a_run_is_known_after_a_move_and_from_any_folder_above(project, logs, first, tmp_path):
    assert import_logs(project, logs.parent).changes == import_logs(project, logs / "a").changes == 0
    moved = shutil.copytree(logs, tmp_path / "moved", copy_function=shutil.copy)
    renamed = (moved / "a").rename(moved / "renamed")
    append((renamed / first.name).rename(renamed / "other.tfevents"), scalars("loss", [2]))

    import_logs(project, moved).assert_problems()
    assert import_logs(project, logs).assert_problems().changes == 0

    assert (steps_by_run(), Media.objects.count()) == ({"a": {"loss": [0, 1, 2]}}, 1)


def test_a_new_run_in_an_emptied_folder_is_a_new_candidate(run, logs, first):
    first.unlink()
    write_log(logs / "a", scalars("loss", [7]), name="2.tfevents")

    assert run().count("runs", "new") == 1
    assert sorted(Candidate.objects.values_list("metrics__step", flat=True)) == [1, 7]


def test_runs_resumed_from_copies_of_one_folder_stay_apart(project, run, logs, first):
    for name, step in {"0": 5, "b": 6}.items():
        write_log(shutil.copytree(logs / "a", logs / name), scalars("loss", [step]), name="2.tfevents")
    run()
    moved = logs.rename(logs.with_name("moved"))

    assert import_logs(project, moved).assert_problems().changes == 0
    assert steps_by_run() == {"a": {"loss": [0, 1]}, "0": {"loss": [0, 1, 5]}, "b": {"loss": [0, 1, 6]}}


def test_forks_that_are_imported_one_by_one_stay_apart(project, logs):
    write_log(logs / "base", scalars("loss", [0]))
    for name, step in {"a": 5, "b": 6}.items():
        write_log(shutil.copytree(logs / "base", logs / name), scalars("loss", [step]), name="2.tfevents")
        import_logs(project, logs / name)

    assert steps_by_run() == {"a": {"loss": [0, 5]}, "b": {"loss": [0, 6]}}


def test_folders_that_appear_later_join_their_run_and_old_ones_keep_their_keys(project, run, logs, first):
    train = write_log(logs / "fit/train", scalars("loss", [0]), name=V2)
    import_logs(project, train.parent)
    append(train, scalars("loss", [1]))
    write_log(logs / "fit/validation", scalars("loss", [1]), name=V2)
    write_log(logs / "a/17.0", hparams(after=9, lr="2"), scalars("best", [0]))
    run()
    write_log(logs / "a/17.1", hparams(after=10, lr="3"), scalars("best", [0]))
    run()

    assert steps_by_run() == {
        "train": {"loss": [0, 1], "validation/loss": [1]},
        "a": {"loss": [0, 1], "hparam/best": [0]},
        "a/17.1": {"best": [0]},
    }
    assert (params_of("a"), params_of("a/17.1")) == ({"lr": "2"}, {"lr": "3"})


def test_what_people_did_here_stays(api, run, logs, first):
    candidate = Candidate.objects.get()
    api.post("runs/update", run_id=candidate.eid, run_name="best", status="KILLED", end_time=5)
    api.post("runs/delete-tag", run_id=candidate.eid, key="tensorboard.folder")
    api.send("DELETE", f"{api.artifacts}/candidate:{candidate.eid}/tensorboard")
    api.post("experiments/update", experiment_id=candidate.experiment.number, new_name="renamed")
    api.post("runs/delete", run_id=candidate.eid)
    # Under another name, the file is read from its start.
    append(first.rename(first.with_name("2.tfevents")), scalars("loss", [2]))
    write_log(logs / "b", scalars("loss", [0]))

    run()

    candidate.refresh_from_db()
    assert (candidate.status, candidate.end_time, candidate.is_deleted) == ("KILLED", 5, True)
    assert list(candidate.tags.values_list("value", flat=True)) == ["best"]
    assert not candidate.package.files.exists()
    assert steps_by_run() == {"best": {"loss": [0, 1, 2]}, "b": {"loss": [0]}}
    assert Candidate.objects.filter(experiment__name="renamed").count() == 2


def test_a_param_that_was_logged_here_is_kept_and_listed(api, run, first):
    api.post("runs/log-parameter", run_id=Candidate.objects.get().eid, key="seed", value="ours")
    append(first, hparams(after=9, lr="2", seed="theirs"))

    for _ in range(2):
        run("the param seed")

    assert params_of("a") == {"lr": "2", "seed": "ours"}


def test_what_was_purged_stays_away_but_new_runs_come(api, actor, project, logs, first):
    experiment = Candidate.objects.get().experiment
    api.post("experiments/delete", experiment_id=experiment.number)
    purge(actor, experiment)
    append(first, scalars("loss", [2]))
    write_log(logs / "b", scalars("loss", [0]))

    result = import_logs(project, logs.rename(logs.with_name("moved")), "--experiment", "logs").assert_problems()

    assert "was purged from this project" in result.said
    assert steps_by_run() == {"b": {"loss": [0]}}


def test_another_project_gets_its_own_candidates(logs, first):
    other = create_project("team/other")

    assert import_logs(other, logs).count("runs", "new") == 1
    assert other.candidates.get().media.count() == 1


def test_an_import_that_is_stopped_between_two_images_goes_on(project, run, logs, monkeypatch):
    write_log(logs / "a", scalars("loss", [0]), *(at(n, image("view", PNG + bytes([n]))) for n in range(3)))
    put_file = file_writer.packages.put_file

    def interrupt(actor, package, path, blob):
        if "step_1" in path:
            raise KeyboardInterrupt
        return put_file(actor, package, path, blob)

    with monkeypatch.context() as patch:
        patch.setattr(file_writer.packages, "put_file", interrupt)
        assert import_logs(project, logs).error.startswith("Stopped")
    run()

    assert list(Media.objects.order_by("step").values_list("step", "file__blob__size")) == [(0, 9), (1, 9), (2, 9)]
    assert steps_by_run() == {"a": {"loss": [0]}}


def test_after_a_kill_two_imports_at_once_bring_the_rest_once(live, logs):
    for number in range(60):
        write_log(logs / f"run{number}", scalars("loss", range(300)), at(0, image("view", PNG)))
    api, instance = live.api(), live.instance
    command = [*instance.program, "import_tensorboard", str(logs), "--project", str(live.id)]

    def imported():
        return [each["info"]["run_id"] for each in api.post("runs/search", experiment_ids=["1"]).get("runs", [])]

    with subprocess.Popen(command, env=instance.environment) as process:
        wait_until(imported, "the first run")
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert len(imported()) < 60

    assert [each.wait() for each in [subprocess.Popen(command, env=instance.environment) for _ in range(2)]] == [0, 0]

    assert len(ids := imported()) == 60
    assert all(len(history(api, id, "loss")) == 300 and api.names(f"candidate:{id}") for id in ids)
    instance.run("verify")
