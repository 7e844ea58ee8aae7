"""Logs, uses, downloads and links artifacts."""

import shutil
from pathlib import Path

import wandb


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in Path(folder).rglob("*") if path.is_file()}


def fetched(thing, folder):
    """Download from the server. With skip_cache=True, 0.19 writes files over each other."""
    shutil.rmtree(Path.home() / ".cache/wandb/artifacts/obj", ignore_errors=True)
    return thing.download(folder)


def made(name, type, files, **more):
    artifact = wandb.Artifact(name, type, **more)
    for path, text in files.items():
        with artifact.new_file(path) as file:
            file.write(text)
    return artifact


def fails(call, words):
    try:
        call()
    except Exception as error:
        assert words in str(error), error  # noqa: PT017
    else:
        raise AssertionError(f"It did not say: {words}")


DATA = {"train.csv": "1,2\n", "more/Křivka a%20b.txt": "text", "empty": ""}

with wandb.init(project="data", id="prepare") as run:
    first = run.log_artifact(
        made("digits", "dataset", DATA, description="Digits", metadata={"rows": 1}), aliases=["raw"]
    )
    assert (first.wait().version, sorted(first.aliases)) == ("v0", ["latest", "raw"])
    assert run.log_artifact(made("digits", "dataset", DATA)).wait().version == "v0"
    draft = first.new_draft()
    with draft.new_file("test.csv") as file:
        file.write("3,4\n")
    assert run.log_artifact(draft, tags=["checked"]).wait().version == "v1"
    fails(lambda: run.log_artifact(made("digits", "model", {"a": "b"})).wait(), "type")

    Path("outside.txt").write_text("outside")
    pointer = wandb.Artifact("pointer", "dataset")
    pointer.add_reference(f"file://{Path('outside.txt').resolve()}")
    pointer.add_reference("lakefs://bucket/huge.bin", "huge.bin", checksum=False)
    pointer.add_reference(first.get_entry("train.csv"), "borrowed.csv")
    run.log_artifact(pointer).wait()

    increment = made("digits", "dataset", {"extra.csv": "5\n"}, incremental=True)
    assert run.log_artifact(increment).wait().version == "v2"

for part in "ab":
    with wandb.init(project="data", group="shards") as run:
        run.upsert_artifact(made("sharded", "dataset", {part: part}))
with wandb.init(project="data", group="shards") as run:
    run.finish_artifact(wandb.Artifact("sharded", "dataset"))

with wandb.init(project="tuning", id="train") as run:
    data = run.use_artifact("data/digits:v1", type="dataset")
    assert files_in(fetched(data, "v1")) == {**DATA, "test.csv": "3,4\n"}
    run.log({"accuracy": 0.9})
    model = run.log_artifact(made("net", "model", {"weights.txt": "one", "conf/a.json": "{}"}))
    linked = run.link_artifact(model, "wandb-registry-model/classifier", aliases=["champion"])
    assert (linked.version, sorted(linked.aliases)) == ("v0", ["champion", "latest"]), linked.aliases
with wandb.init(project="tuning", id="retrain") as run:
    Path("weights.txt").write_text("two")
    run.link_model("weights.txt", "classifier", name="net")
with wandb.init(project="serving") as run:
    assert Path(run.use_model("model-registry/classifier:latest")).read_text() == "two"

api = wandb.Api()
raw = api.artifact("data/digits:raw")
assert (raw.version, raw.type, raw.description, raw.metadata, raw.size) == ("v0", "dataset", "Digits", {"rows": 1}, 8)
assert (raw.digest, raw.file_count, raw.state) == (first.digest, 3, "COMMITTED")
assert Path(fetched(raw.get_entry("train.csv"), "one")).read_text() == "1,2\n"
assert sorted(file.name for file in raw.files(per_page=2)) == sorted(DATA)
raw.verify(fetched(raw, "v0"))
assert files_in(api.artifact("data/digits:latest").download("v2")) == {**DATA, "test.csv": "3,4\n", "extra.csv": "5\n"}
assert files_in(api.artifact("data/sharded:v0").download("sharded")) == {"a": "a", "b": "b"}
pointer = api.artifact("data/pointer:v0")
assert pointer.get_entry("huge.bin").ref == "lakefs://bucket/huge.bin"
for name, text in ("outside.txt", "outside"), ("borrowed.csv", "1,2\n"):
    assert Path(pointer.get_entry(name).download("pointed")).read_text() == text

data = api.artifact("data/digits:v1")
assert (data.tags, data.logged_by().id, [run.id for run in data.used_by()]) == (["checked"], "prepare", ["train"])
train = api.run("tuning/train")
assert [each.name for each in train.used_artifacts()] == ["digits:v1"]
assert [each.name for each in train.logged_artifacts()] == ["net:v0"]
assert [each.version for each in api.artifacts("dataset", "data/digits", per_page=2)] == ["v2", "v1", "v0"]
assert [each.name for each in api.artifact_types("data")] == ["dataset"]
assert [each.name for each in api.artifact_type("dataset", "data").collections()] == ["digits", "pointer", "sharded"]
assert api.artifact_collection_exists("data/digits", "dataset")
assert not api.artifact_exists("data/digits:v9")

champion = api.artifact("wandb-registry-model/classifier:champion")
assert (champion.source_name, files_in(champion.download("champion"))["weights.txt"]) == ("net:v0", "one")
latest = api.artifact("model-registry/classifier:v1")
latest.aliases.append("challenger")
latest.save()

data.aliases.append("raw")
data.metadata["rows"] = 2
data.description = "With a test set"
data.save()
data = wandb.Api().artifact("data/digits:raw")
assert (data.version, data.metadata, data.description) == ("v1", {"rows": 2}, "With a test set")
fails(api.artifact("data/digits:v1").delete, "delete_aliases")
api.artifact("data/digits:v0").delete()
assert not wandb.Api().artifact_exists("data/digits:v0")
assert files_in(fetched(data, "after")) == {**DATA, "test.csv": "3,4\n"}
print("done")
