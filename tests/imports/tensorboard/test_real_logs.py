"""The files of the real libraries come as TensorBoard's own reader reads them. make_logs.py made both."""

import json
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from benchmarks import event_files
from tests.support.event_logs import import_logs, params_of, points_of
from tests.support.importing import fingerprint
from tracking.models import Candidate, Media

LOGS = Path(__file__).parent / "logs"
KINDS = {"images": "image", "audio": "audio", "text": "text", "histograms": "histogram"}
# The folders that are part of another's candidate: that candidate, and what a tag becomes.
PARTS = {
    r"full/f1.macro.(\w+)": ("full", r"{}/\1"),
    r"full/[\d.]+": ("full", "hparam/{}"),
    r"fit/(\w+)": ("fit", r"\1/{}"),
}


def place(folder, tag):
    for pattern, (name, key) in PARTS.items():
        if found := re.fullmatch(pattern, folder):
            return name, found.expand(key).format(tag.removeprefix("hparam/"))
    return folder, tag.removesuffix("/text_summary")


def read_by_tensorboard(writer, *plugins):
    for folder, values in json.loads((LOGS / f"{writer}.json").read_text())["folders"].items():
        for plugin, tag, step, time, content in values:
            if plugin in plugins:
                yield plugin, (*place(folder, tag), step, int(time * 1000)), content


@pytest.mark.parametrize("writer", ["pytorch", "tensorboardx", "lightning", "tensorflow", "keras"])
def test_every_value_comes_as_tensorboard_reads_it(project, writer):
    before = fingerprint(LOGS / writer)

    import_logs(project, LOGS / writer).assert_problems()

    points = [
        (each.name, key, step, time, repr(value))
        for each in Candidate.objects.all()
        for key, own in points_of(each).items()
        for step, time, value in own
    ]
    scalars = [(*where, repr(value)) for _, where, value in read_by_tensorboard(writer, "scalars")]
    assert points
    assert Counter(points) == Counter(each for each in scalars if each[1] != "hp_metric")

    media = {}
    for each in Media.objects.order_by("pk"):
        content = [each.file.blob.sha256] if each.file else re.split(r" \| |\n", each.caption)
        if each.histogram:
            rows = zip(pairwise(each.histogram["edges"]), each.histogram["counts"], strict=True)
            content = [number for edges, count in rows for number in (*edges, count)]
        media.setdefault((each.kind, each.candidate.name, each.key, each.step, each.timestamp), []).extend(content)
    assert media == {
        # TensorBoard rounds the older form of histogram to 32 bits.
        (KINDS[plugin], *where): pytest.approx([n for row in content for n in row])
        if plugin == "histograms"
        else content
        for plugin, where, content in read_by_tensorboard(writer, *KINDS)
    }

    assert import_logs(project, LOGS / writer).assert_problems().changes == 0
    assert fingerprint(LOGS / writer) == before


@pytest.mark.parametrize("writer", ["pytorch", "tensorboardx"])
def test_hparams_join_their_curves_and_trials_stay_apart(project, writer):
    result = import_logs(project, LOGS / writer)

    names = set(Candidate.objects.values_list("name", flat=True))
    assert names - {"tensors"} == {"full", "resumed", "sweep/trial0", "sweep/trial1"}
    # PyTorch writes a bool as a number.
    amp = "1" if writer == "pytorch" else "True"
    assert params_of("full") == {"lr": "0.001", "layers": "3", "optimizer": "adam", "amp": amp}
    assert params_of("sweep/trial1") == {"lr": "0.01"}
    assert result.said.count("PR curves") == 1
    assert result.said.count("embeddings") == (writer == "pytorch")


def test_lightning_gives_its_hparams_with_or_without_the_placeholder(project):
    import_logs(project, LOGS / "lightning")

    expected = {"lr": "0.01", "model/depth": "2", "model/act": "relu", "sizes": "[1, 2]", "seed": "None"}
    assert params_of("lightning_logs/version_0") == params_of("lightning_logs/version_1") == expected


def test_tensorflow_gives_its_hparams_and_a_graph_is_told_once(project):
    results = [import_logs(project, LOGS / writer) for writer in ("tensorflow", "keras")]

    assert params_of("full") == {"lr": "0.001", "layers": "3", "optimizer": "adam", "amp": "True"}
    assert params_of("fit") == {"units": "1"}
    assert [result.said.count("graphs") for result in results] == [1, 1]
    assert Media.objects.get(key="table").caption == "a | b\n1 | 2"


def test_an_image_is_among_the_candidates_files(api, project):
    import_logs(project, LOGS / "pytorch")

    image = Media.objects.get(kind="image", step=10)
    assert re.fullmatch(r"tensorboard/samples/step_10_0_\w+\.png", image.path)
    assert api.download(f"candidate:{image.candidate.eid}/{image.path}").startswith(b"\x89PNG")


@pytest.mark.once
@pytest.mark.parametrize(
    ("writer", "encode"), [("pytorch", event_files.simple_value), ("tensorflow", event_files.tensor_value)]
)
def test_the_benchmark_writes_the_same_bytes_as_the_libraries(writer, encode):
    [path] = (LOGS / writer / "full").glob("*tfevents*")
    values = json.loads((LOGS / f"{writer}.json").read_text())["folders"]["full"]

    made = [event_files.event(time, step, encode(tag, value)) for _, tag, step, time, value in values if tag == "loss"]

    assert [each in path.read_bytes() for each in made] == [True] * 20
