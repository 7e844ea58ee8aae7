"""What becomes of unusual values, tags and times."""

import math
import random
import struct
import time

import pytest

from benchmarks.event_files import event, field, plugin, simple_value, tensor_value
from protocol import limits
from tests.support.event_logs import (
    PNG,
    START,
    append,
    at,
    doubles,
    histogram,
    hparams,
    image,
    params_of,
    points_of,
    scalars,
    steps_by_run,
    tensor,
    text,
    write_log,
)
from tracking.models import Candidate, Media


def test_a_scalar_is_never_confused_with_like_bytes_around_it(run, logs):
    """The first value of each series has the bytes of its tag, of a part of its double, or of its metadata."""
    numbers, expected, records = random.Random(0), {}, []
    forms = {
        "abcd": lambda tag, n: b"\x15" + struct.pack("<f", n) + field(1, tag),
        "lars": tensor_value,
        "wxyz": simple_value,
        "\0\0\0\0": lambda tag, n: tensor("double", "scalars", 2, [], field(4, doubles([n]))),
    }
    for step in range(30):
        for tag, encode in forms.items():
            [number] = struct.unpack("<f", numbers.randbytes(4) if step else tag.encode())
            records.append(at(step, encode(tag, number)))
            expected.setdefault(tag if tag.isalpha() else "double", []).append(repr(number))
    write_log(logs, *records)

    run()

    found = points_of(Candidate.objects.get())
    assert {key: [repr(value) for _, _, value in own] for key, own in found.items()} == expected


def test_odd_tags_are_kept_or_renamed_and_never_lost(run, logs):
    kept = ["a b/ü (%)", "../up", "<b>", "x" * limits.KEY]
    tags = [*kept, "", "line\nend", b"caf\xe9\0", "y" * 300 + "1", "y" * 300 + "2"]
    write_log(logs / "a", *(at(n, simple_value(tag, 1), image(tag, PNG)) for tag in tags for n in range(2)))

    result = run()

    found = steps_by_run()["a"]
    assert list(found.values()) == [[0, 1]] * len(tags)
    assert {*kept, "untagged", r"line\nend", r"caf\xe9\x00"} < found.keys()
    assert set(Media.objects.exclude(file=None).values_list("key", flat=True)) == found.keys()
    assert result.said.count("Renamed") == 4


def test_extreme_steps_come_and_an_unusable_time_is_that_of_the_event_before(run, logs):
    times = {-(2**63): math.nan, -1: -5.0, 1: 0.0, 2: math.inf, 2**63 - 1: 1e300}
    write_log(logs, *(event(seconds, step, simple_value("loss", 1)) for step, seconds in times.items()))

    run()

    assert points_of(Candidate.objects.get()) == {"loss": [(step, START * 1000, 1) for step in times]}


def test_only_the_placeholder_of_lightning_is_dropped(run, logs):
    write_log(logs / "a", *(at(step, simple_value("hp_metric", value)) for step, value in [(0, -1), (5, 0.5), (6, -1)]))

    run()

    assert steps_by_run() == {"a": {"hp_metric": [5, 6]}}


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        (tensor("bad", "scalars", 8, [], field(4, bytes(8))), "dtype 8"),
        (tensor("bad", "scalars", 1, [2], field(4, bytes(8))), "holds 2 numbers"),
        (tensor("bad", "scalars", 1, [], field(4, bytes(3))), "do not fit"),
        (tensor("bad", "histograms", 2, [2**40, 3], b""), "do not fit"),
        (tensor("bad", "histograms", 2, [3], b""), "three columns"),
        (tensor("bad", "images", 1, [], b""), "no strings"),
        (tensor("bad", "audio", 7, [1], field(8, "RIFF")), "a sound and a label"),
        (histogram("bad", 0.0, math.inf, [1, 2], [1, 1]), "not finite"),
        (histogram("bad", 0.0, 1.0, [1], [1, 1]), "as many limits"),
        (image("bad", b"<svg/>"), "none of png"),
        (field(1, "bad") + plugin("hparams", b"\xff"), "values of 'bad'"),
    ],
    ids=range(11),
)
def test_a_value_that_cannot_be_read_is_listed_once_and_the_rest_comes(run, logs, value, problem):
    write_log(logs / "a", *(at(step, value, simple_value("loss", 1)) for step in range(2)))

    run(problem)

    assert (steps_by_run(), Media.objects.count()) == ({"a": {"loss": [0, 1]}}, 0)


def test_histograms_lose_no_count_to_their_limits(run, logs):
    many = histogram("many", 0.5, 2500.0, [*range(1, 2501), 1.7e308], [1] * 2501)
    gap = tensor("gap", "histograms", 2, [2, 3], field(4, doubles([0, 1, 5, 3, 4, 6])))
    write_log(logs, at(0, many, gap, histogram("empty", 0.0, 0.0, [1], [0])))

    run()

    found = dict(Media.objects.values_list("key", "histogram"))
    assert found.pop("gap") == {"edges": [0, 1, 3, 4], "counts": [5, 0, 6]}
    assert found == {"many": {"edges": [0.5, *range(3, 2500, 3), 2500], "counts": [3] * 833 + [2]}}


def test_a_text_too_long_to_show_is_whole_in_a_file(api, run, logs):
    write_log(logs, at(0, text("config", words := "ü" * (limits.VALUE + 1))))

    run()

    shown = Media.objects.get()
    path = shown.caption.rpartition(" ")[2].removesuffix("]")
    assert shown.caption.startswith(words[:65_000])
    assert api.download(f"candidate:{shown.candidate.eid}/{path}").decode() == words


def test_each_kind_that_does_not_come_is_told_once(run, logs):
    for name in "ab":
        others = (tensor("x", each, 1, [2], b"") for each in ("mesh", "custom_scalars", "own"))
        write_log(logs / name, at(0, *others, tensor("y", "", 1, [2], b""), tensor("number", "", 1, [], b"")))
        (logs / name / "host.xplane.pb").touch()

    said = run().said

    assert [said.count(each) for each in ("meshes", "layouts", "plugin 'own'", "no plugin", "profiles")] == [1] * 5
    assert steps_by_run() == {"a": {"number": [0]}, "b": {"number": [0]}}


def test_the_latest_hparams_count_whatever_the_files_are_called(run, logs):
    write_log(logs / "a", hparams(after=50, lr="new", note="x" * (limits.VALUE + 1)), name="1.tfevents")
    write_log(logs / "a", hparams(lr="old", seed="1"), name="2.tfevents")

    run("the param 'note'")

    assert params_of("a") == {"lr": "new", "seed": "1"}


def test_nothing_in_hparams_yaml_is_run(run, logs, tmp_path):
    write_log(logs / "a", scalars("loss", [0]))
    lines = [
        f"made: !!python/object/apply:os.mkdir [{tmp_path}/made]",
        "act: !!python/name:torch.nn.ReLU ''",
        "on: true",
        "seed:",
    ]
    (logs / "a/hparams.yaml").write_text("\n".join(lines))

    run()

    assert params_of("a") == {"made": f"[{tmp_path}/made]", "act": "torch.nn.ReLU", "on": "True", "seed": "None"}
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "content",
    ["a: [", "a: &a [*a]", "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))],
    ids=["cut", "loop", "aliases"],
)
def test_a_bad_hparams_yaml_is_listed_and_the_curves_come(run, logs, content):
    write_log(logs / "a", scalars("loss", [0]))
    (logs / "a/hparams.yaml").write_text(content)

    run("hparams.yaml")

    assert (steps_by_run(), params_of("a")) == ({"a": {"loss": [0]}}, {})


def test_a_run_is_running_only_while_its_events_are_fresh(run, logs, monkeypatch):
    write_log(logs, event(now := time.time(), 0, simple_value("loss", 1)))

    assert "Running" in run().said
    assert Candidate.objects.values_list("status", "start_time", "end_time").get() == ("RUNNING", START * 1000, None)

    monkeypatch.setattr("imports.writer.tensorboard.candidates.now_ms", lambda: int(now + 301) * 1000)
    assert run().count("runs", "updated") == 1
    assert Candidate.objects.values_list("status", "end_time").get() == ("FINISHED", int(now * 1000))


def test_a_session_that_ended_in_failure_is_failed_until_another_starts(run, logs):
    failure = field(1, "_hparams_/session_end_info") + plugin("hparams", field(4, field(1, 2)))
    path = write_log(logs, hparams(lr="1"), at(3, failure))
    run()
    assert Candidate.objects.get().status == "FAILED"

    append(path, hparams(after=10, lr="1"))
    run()
    assert Candidate.objects.get().status == "FINISHED"
