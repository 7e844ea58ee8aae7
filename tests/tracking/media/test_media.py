import json
from importlib import import_module

import pytest
from django.apps import apps

from projects.models import Role
from tests.support.commands import command
from tests.support.factories import add_candidate, upload_files
from tests.support.pages import signed_in
from tests.support.panels import ML, panel_csv, panel_data, panel_response
from tracking.media.histograms import Histogram
from tracking.media.names import place_file
from tracking.models import Media

UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"


@pytest.fixture
def client(project):
    return signed_in(project, Role.GUEST)


@pytest.mark.parametrize(
    ("path", "placed"),
    [
        (f"images/val~samples+step+7+timestamp+99+{UUID}.png", ("image", "val/samples", 7)),
        (f"images/val#a b%step%7%timestamp%99%{UUID}.png", ("image", "val/a b", 7)),
        (f"images/a+step+7+timestamp+99+{UUID}+compressed.webp", None),
        (f"table_images/t/{UUID}.png", None),
        ("plots/f1_resnet50.PNG", ("image", "plots/f1_resnet50.PNG", 0)),
        ("samples/Epoch_03/img_12.jpg", ("image", "samples/Epoch_*/img_*.jpg", 3)),
        (f"dump/{UUID}.webp", ("image", "dump/*.webp", 0)),
        ("tts/epoch=2-step=500.wav", ("audio", "tts/epoch=*-step=*.wav", 500)),
        ("rollout-episode-4.mp4", ("video", "rollout-episode-*.mp4", 4)),
        ("fc1/step_10.histogram.json", ("histogram", "fc1/step_*", 10)),
        ("scores.csv", ("table", "scores.csv", 0)),
        ("config.json", None),
        (f"step_{'9' * 30}.png", ("image", "step_*.png", 0)),
    ],
)
def test_a_path_says_where_its_file_shows(path, placed):
    found = place_file(path)
    assert (found and found[:3]) == placed


def test_each_candidate_shows_its_last_image_up_to_the_slider(actor, client):
    for steps in (0, 10, 20), (10,):
        upload_files(actor, add_candidate(actor, "<run>"), {f"step_{step}.png": b"x" for step in steps})

    def shown(**query):
        data = panel_data(client, "media", {"key": "step_*.png"}, c=[1, 2], **query)
        return [cell["step"] for cell in data["cells"]]

    assert [shown(), shown(step=15), shown(step=-5), shown(step="x"), shown(hide=1)] == [
        [20, 10], [10, 10], [0, None], [20, 10], [10]
    ]  # fmt: skip
    response = panel_response(client, "media", {"key": "step_*.png"}, c=1)
    assert "<run>" not in response.text
    assert (
        client.get(f"{ML}/{response.context['data']['cells'][0]['items'][0]['address']}")["Content-Type"] == "image/png"
    )


def test_media_follow_their_files(actor, api):
    candidate = add_candidate(actor, "run")
    upload_files(actor, candidate, {"a/x.png": b"1", "a/t.json": b'{"columns":["a"],"data":[]}'})
    upload_files(actor, candidate, {"a/x.png": b"2", "a/t.json": b"{}"})
    assert list(Media.objects.values_list("key", flat=True)) == ["a/x.png"]
    assert command("verify")["problems"] == 0

    assert api.send("DELETE", f"{api.artifacts}/candidate:1/a").status_code == 200

    assert not Media.objects.exists()


def test_histograms_are_laid_on_one_grid():
    assert Histogram([0, 1, 3], [2, 2]).shares([-1, 0, 0.5, 2, 3]) == [0, 0.25, 0.5, 0.25]
    assert Histogram([1, 1], [5]).shares([0, 0.5, 1.5, 2]) == [0, 1, 0]


@pytest.mark.parametrize("bad", [b"", b"[]", b'{"edges":[0],"counts":[1]}', b'{"edges":[1,0],"counts":[1]}', b"\xff\0"])
def test_a_malformed_histogram_spoils_only_its_step(actor, client, bad):
    candidate = upload_files(actor, add_candidate(actor, "run"), {"step_1.histogram.json": bad})
    assert "at step 1 cannot be read" in panel_data(client, "histogram", {"key": "step_*"}, c=1)["problem"]

    good = json.dumps({"edges": [0, 1, 2], "counts": [3, 4]}).encode()
    upload_files(actor, candidate, {"step_2.histogram.json": good, "step_3.histogram.json": good})

    assert "at step 1 cannot be read" in panel_response(client, "histogram", {"key": "step_*"}, c=1).text
    assert panel_csv(client, "histogram", {"key": "step_*"}, c=1)[2] == ["1", "run", "2", "1.0", "2.0", "4.0"]
    assert command("verify")["problems"] == 0


def test_files_that_were_stored_before_there_were_media_get_their_places(actor, client):
    tags = {"mlflow.loggedArtifacts": '[{"path": "t.json", "type": "table"}]'}
    stored = {
        f"images/a+step+3+timestamp+5+{UUID}.png": b"x",
        "t.json": b'{"columns":["a"],"data":[[1]]}',
        "b.json": b"{}",
    }
    upload_files(actor, add_candidate(actor, "run", tags=tags), stored)
    add_candidate(actor, "odd", tags={"mlflow.loggedArtifacts": "[1"})
    columns = Media.objects.order_by("key").values_list("candidate", "kind", "key", "step", "file")
    placed = list(columns)
    Media.objects.all().delete()

    import_module("tracking.migrations.0004_data_0_2").index_stored_files(apps, None)

    assert (list(columns.all()), len(placed)) == (placed, 2)
