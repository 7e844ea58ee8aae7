"""Which folders become which candidates, and what a wrong command is told."""

import os

import pytest

from benchmarks.event_files import field, record
from operations.management import importing
from tests.support.event_logs import START, hparams, import_logs, params_of, scalars, steps_by_run, write_log
from tracking.leaderboard.figures import figures_of
from tracking.leaderboard.objectives import Objective
from tracking.models import Candidate, Experiment

V2 = "events.out.tfevents.1.host.1.0.v2"


@pytest.mark.parametrize(
    ("folders", "name", "expected"),
    [
        (["."], V2, {"logs": ["loss"]}),
        (["a", "a/b", "c/d"], V2, {"a": ["loss"], "a/b": ["loss"], "c/d": ["loss"]}),
        (["a/train"], V2, {"a": ["train/loss"]}),
        (["train", "validation", "b"], V2, {"logs": ["train/loss", "validation/loss"], "b": ["loss"]}),
        (["a", "a/train", "a/test"], "tfevents", {"a": ["loss", "test/loss", "train/loss"]}),
        (["train"], "tfevents", {"train": ["loss"]}),
        (["train", "train2", "val"], "tfevents", {"train": ["loss"], "train2": ["loss"], "val": ["loss"]}),
        (["test", "val"], V2, {"test": ["loss"], "val": ["loss"]}),
        (["a", "a/loss_x/y", "a/loss/z"], "tfevents", {"a": ["loss", "loss/x/y", "loss/z"]}),
        (["loss_a", "loss_b"], "tfevents", {"loss_a": ["loss"], "loss_b": ["loss"]}),
        (["a/train", "a/train/loss_x", "a/val"], "tfevents", {"a": ["train/loss", "train/loss/x", "val/loss"]}),
    ],
)
def test_folders_join_only_where_that_is_plain(run, logs, folders, name, expected):
    for folder in folders:
        write_log(logs / folder, scalars("loss", [0]), name=name)

    run()

    assert {name: sorted(keys) for name, keys in steps_by_run().items()} == expected


def test_repeats_of_the_same_hparams_join_the_run_and_differing_ones_do_not(run, logs):
    for name, rates in {"same": "11", "sweep": "12"}.items():
        write_log(logs / name, scalars("loss", [5]))
        for number, rate in enumerate(rates):
            write_log(logs / name / f"17.{number}", hparams(lr=rate), scalars("loss", [0], after=number))

    run()

    trial = {"loss": [0]}
    same = {"loss": [5], "hparam/loss": [0, 0]}
    assert steps_by_run() == {"same": same, "sweep": {"loss": [5]}, "sweep/17.0": trial, "sweep/17.1": trial}
    assert [params_of(name) for name in ("same", "sweep", "sweep/17.1")] == [{"lr": "1"}, {}, {"lr": "2"}]


def test_a_resumed_run_keeps_both_attempts_and_the_later_one_counts(run, logs):
    write_log(logs / "a", scalars("loss", range(10)), name="1.tfevents")
    write_log(logs / "a", scalars("loss", range(4, 8), after=100), name="2.tfevents")

    run()

    assert steps_by_run() == {"a": {"loss": [*range(10), *range(4, 8)]}}
    candidate = Candidate.objects.get()
    assert (candidate.start_time, candidate.end_time) == (START * 1000, (START + 108) * 1000)
    assert figures_of([candidate.pk], ["loss"], Objective("loss", False, "last"))["loss"][candidate.pk] == (7, 7)


def test_links_are_followed_but_lead_to_no_folder_twice(run, logs, tmp_path):
    for folder in (logs / "z", tmp_path / "elsewhere", logs.parent / "beside"):
        write_log(folder, scalars("loss", [0]))
    links = {
        "latest": "z",
        "z/loop": "..",
        "up": "..",
        "self": "self",
        "gone": "nowhere",
        "far": tmp_path / "elsewhere",
    }
    for name, target in links.items():
        (logs / name).symlink_to(target)

    run()

    assert steps_by_run().keys() == {"z", "far"}


def test_what_only_has_the_name_of_an_event_file_is_not_read(run, logs):
    write_log(logs / "a", scalars("loss", [0]))
    (logs / "a/._events.out.tfevents.1").write_text("Mac OS X attributes")
    os.mkfifo(logs / "a/pipe.tfevents")
    (logs / "a/link.tfevents").symlink_to("nowhere")

    run("pipe.tfevents", "link.tfevents")

    assert steps_by_run() == {"a": {"loss": [0]}}


def test_odd_folder_names_become_names(project, logs):
    root = logs / os.fsdecode(b"[model]\xff\n")
    for name in ("lr=0.1, ü", os.fsdecode(b"caf\xe9"), "two\nlines", ".hidden"):
        write_log(root / name, scalars("loss", [0]))

    import_logs(project, root).assert_problems()

    assert steps_by_run().keys() == {"lr=0.1, ü", r"caf\xe9", "two\nlines", ".hidden"}
    assert Candidate.objects.filter(experiment__name=r"\udcff\n").count() == 4
    assert import_logs(project, root).changes == 0


def test_a_folder_with_nothing_to_import_makes_nothing(run, logs):
    write_log(logs / "graph", record(field(4, b"")))
    write_log(logs / "empty").write_bytes(b"")

    said = run().said

    assert (said.count("hold nothing to import"), said.count("graphs")) == (1, 1)
    assert (Candidate.objects.count(), Experiment.objects.count()) == (0, 1)


def test_the_experiment_is_the_named_one_or_else_named_after_the_folder(api, project, logs):
    for name in "abc":
        write_log(logs / name, scalars("loss", [0]))
    api.post("experiments/create", name="there")

    import_logs(project, f"{logs}/a/")
    import_logs(project, logs / "b", "--experiment", "there")
    import_logs(project, logs, "--experiment", "new")

    assert dict(Candidate.objects.values_list("name", "experiment__name")) == {"a": "a", "b": "there", "c": "new"}
    assert Candidate.objects.get(name="c").tags.get(key="tensorboard.folder").value == str(logs / "c")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ([""], "PATH is empty"),
        (["{}/missing"], "does not exist"),
        (["{}/empty"], "has no event files"),
        (["{}/a/events.out.tfevents.1.host"], "Give its folder"),
        (["s3://bucket/logs"], "a folder on this machine"),
        (["{}", "--experiment", ""], "--experiment"),
        (["{}", "--experiment", "[model]x"], "reserved"),
        (["{}", "--project", "99"], "No project"),
    ],
)
def test_a_wrong_command_is_told_why_and_writes_nothing(project, logs, arguments, error):
    write_log(logs / "a", scalars("loss", [0]))
    (logs / "empty").mkdir()

    result = import_logs(project, *(each.format(logs) for each in arguments))

    assert error in result.error
    assert (result.printed, Candidate.objects.count(), Experiment.objects.count()) == ("", 0, 1)


def test_progress_is_shown(run, logs, monkeypatch):
    monkeypatch.setattr(importing, "SECONDS_BETWEEN_LOG_LINES", 0)
    for name in "ab":
        write_log(logs / name, scalars("loss", range(3)))

    said = run().said

    assert "So far: 2 event files found" in said
    assert "So far: 50%, 1 runs, 3 metric points" in said
    assert "So far: 100%, 2 runs, 6 metric points" in said
