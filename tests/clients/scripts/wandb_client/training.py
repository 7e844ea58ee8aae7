"""Logs every kind of value, and reads each back through wandb.Api()."""

import io
import math
import wave
from pathlib import Path

import numpy as np
import wandb

CONFIG = {"lr": 0.01, "layers": [64, 32], "net": {"act": "relu", "drop": {"p": 0.5}}, "note": "1", "amp": True}


def picture(shade):
    return np.full((8, 8, 3), shade, np.uint8)


with wave.open("beep.wav", "wb") as sound:
    sound.setparams((1, 2, 8000, 0, "NONE", ""))
    sound.writeframes(b"\0\1" * 800)

run = wandb.init(
    project="tuning",
    entity="anyone",
    id="first",
    name="Křivka <b>",
    config=CONFIG,
    group="baseline",
    job_type="train",
    tags=["a", "b c"],
    notes="Notes",
    settings=wandb.Settings(x_stats_sampling_interval=0.2),
)
print("address", run.url)
run.define_metric("epoch")
run.define_metric("val/*", step_metric="epoch")
run.define_metric("val/fit", step_metric="epoch", summary="max")
run.config.update({"lr": 0.02}, allow_val_change=True)
for step in range(30):
    values = {"loss": 1 / (step + 1), "nested": {"a": step, "b": {"c": -step}}, "dotted.key": step, "ok": step > 9}
    if step % 10 == 9:
        values |= {"epoch": step // 10, "val/fit": [0.2, 0.4, 0.3][step // 10], "phase": f"<i>{step}</i>"}
        values |= {"sample": wandb.Image(picture(step), caption=f"at {step}")}
        values |= {"weights": wandb.Histogram(np_histogram=([1, step, 3], [0.0, 0.5, 1.0, 1.5]))}
    run.log(values)
run.log({"loss": math.nan, "high": math.inf, "x" * 300: 1, "listed": [1, 2], "nothing": None, "tiny": 5e-324}, step=40)
table = wandb.Table(["id", "guess", "image"], [[n, n / 2, wandb.Image(picture(100 + n))] for n in range(3)])
run.log(
    {
        "loss": 0.01,
        "mistakes": table,
        "batch": [wandb.Image(picture(n), caption=f"number {n}") for n in range(2)],
        "sound": wandb.Audio("beep.wav", caption="beep"),
        "sounds": [wandb.Audio("beep.wav")],
        "page": wandb.Html("<p>Hello</p>"),
        "clip": wandb.Video(io.BytesIO(b"GIF89a"), format="gif"),
    },
    step=50,
)
run.summary["test/score"] = 0.1
run.summary["test/score"] = 0.9
run.summary["verdict"] = "good"
run.summary["dotted.key"] = 7
print("A line of the console")
Path("saved").mkdir()
Path("saved/a b.txt").write_text("saved")
run.save("saved/a b.txt", base_path=".")
run.alert("Too hot", "It is 90 degrees.", level="WARN")
run.finish()

api = wandb.Api()
run = api.run("anyone/tuning/first")
assert (run.name, run.state, run.group, run.job_type) == ("Křivka <b>", "finished", "baseline", "train")
assert (run.tags, run.notes) == (["a", "b c"], "Notes")
assert run.config == {**CONFIG, "lr": 0.02}, run.config
summary = run.summary
assert (summary["loss"], summary["val/fit"]["max"], summary["test/score"]) == (0.01, 0.4, 0.9), summary
assert (summary["verdict"], summary["dotted.key"], summary["_step"]) == ("good", 7, 50), summary

rows = list(run.scan_history(page_size=7))
assert [row["_step"] for row in rows] == [*range(30), 40, 50]
assert [row["loss"] for row in rows[:30]] == [1 / (step + 1) for step in range(30)]
assert (rows[9]["nested.a"], rows[9]["nested.b.c"], rows[9]["dotted.key"], rows[10]["ok"]) == (9, -9, 9, True), rows[9]
assert (rows[9]["phase"], rows[9]["sample"]["caption"], rows[19]["weights"]["values"]) == (
    "<i>9</i>",
    "at 9",
    [1, 19, 3],
)
assert math.isnan(rows[30]["loss"])
assert (rows[30]["high"], rows[30]["listed"], rows[30]["tiny"]) == (math.inf, [1, 2], 5e-324), rows[30]
assert all(0 <= row["_runtime"] < 200 and row["_timestamp"] > 1e9 for row in rows)
for size in 1, 7, 10, 1000:
    scanned = list(run.scan_history(keys=["epoch", "val/fit"], page_size=size))
    assert [(row["epoch"], row["val/fit"]) for row in scanned] == [(0, 0.2), (1, 0.4), (2, 0.3)], scanned
assert [row["nested.a"] for row in run.scan_history(["nested.a"], page_size=4, min_step=3, max_step=12)] == [
    *range(3, 12)
]
assert [row["_step"] for row in run.history(samples=2, pandas=False)] == [0, 50]
assert run.history(keys=["phase"], x_axis="epoch", pandas=False)[1] == {"epoch": 1, "phase": "<i>19</i>"}
assert any(key.startswith("system.") for row in run.history(stream="system", pandas=False) for key in row)

names = [file.name for file in run.files(per_page=3)]
assert {"saved/a b.txt", "config.yaml", "wandb-metadata.json", rows[9]["sample"]["path"]} <= set(names), names
assert len(names) == len(set(names))
assert run.file("saved/a b.txt").download("fetched").read() == "saved"
assert wandb.restore("saved/a b.txt", "anyone/tuning/first", root="restored").read() == "saved"
assert run.metadata["program"].endswith("training.py")
[logged] = run.logged_artifacts()
fetched = logged.get("mistakes")
assert [row[:2] for row in fetched.data] == [[0, 0], [1, 0.5], [2, 1]]
assert fetched.data[2][2].image.getpixel((0, 0)) == (102, 102, 102)

for lr, score in (0.1, 0.5), (0.001, 0.95):
    with wandb.init(project="tuning", name=f"lr {lr}", config={"lr": lr, "net": {"act": "gelu"}}, tags=["a"]) as other:
        other.summary["test/score"] = score


def found(filters=None, **arguments):
    return [each.name for each in api.runs("anyone/tuning", filters, per_page=2, **arguments)]


assert found() == ["Křivka <b>", "lr 0.1", "lr 0.001"]
assert found(order="-summary_metrics.test/score") == ["lr 0.001", "Křivka <b>", "lr 0.1"]
assert found({"config.lr": {"$lt": 0.05}, "state": "finished"}, order="+config.lr") == ["lr 0.001", "Křivka <b>"]
assert found({"$or": [{"tags": {"$in": ["b c"]}}, {"display_name": {"$regex": "^lr 0.1$"}}]}) == [
    "Křivka <b>",
    "lr 0.1",
]
assert len(api.runs("anyone/tuning", {"config.net.act": "gelu"})) == 2
assert [each.summary["test/score"] for each in api.runs("anyone/tuning")] == [0.9, 0.5, 0.95]
assert "tuning" in [each.name for each in api.projects("anyone")]

run = api.runs("anyone/tuning", {"display_name": "lr 0.1"})[0]
run.config["reviewed"] = "yes"
run.tags.append("kept")
run.summary["later"] = 3
run.update()
Path("later.txt").write_text("later")
run.upload_file("later.txt")
again = wandb.Api().run(f"anyone/tuning/{run.id}")
assert (again.config["reviewed"], again.tags, again.summary["later"]) == ("yes", ["a", "kept"], 3)
assert (again.state, again.file("later.txt").size) == ("finished", 5)
again.file("later.txt").delete()
assert "later.txt" not in [file.name for file in again.files()]
api.runs("anyone/tuning", {"display_name": "lr 0.001"})[0].delete()
assert len(wandb.Api().runs("anyone/tuning")) == 2
print("done", wandb.__version__)
