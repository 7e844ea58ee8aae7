import io
import json
import zipfile

import pytest
from django.core.management.base import CommandError

from operations.projects import remove_project
from operations.purge import empty_trash
from packages_app.models import Blob, Package, PackageFile
from projects.models import Feature, Role
from projects.services.features import set_project_feature
from registry.evidence.figures import figures_of
from registry.models import Kind, Model, Version
from registry.services import protections
from tests.support.api import content_of, ok
from tests.support.commands import command
from tests.support.database import nothing_stored
from tests.support.pages import Tab, column, signed_in, text_of
from tests.support.panels import ML
from tests.support.wandb import refusal
from tracking.models import Artifact, Manifest
from tracking.services import candidates, experiments

pytestmark = pytest.mark.usefixtures("candidate")


def found(wandb, name, project="tuning", selection="versionIndex aliases { alias }"):
    asked = f'{{ project(name: "{project}") {{ artifactCollectionMembership(name: "{name}") {{ {selection} }} }} }}'
    return wandb.query(asked)["project"]["artifactCollectionMembership"]


def aliases(wandb, name, **where):
    return [each["alias"] for each in found(wandb, name, **where)["aliases"]]


def files_of(number):
    files = PackageFile.objects.filter(package__artifact__number=number)
    return dict(files.values_list("path", "blob"))


def test_a_version_shares_the_bytes_that_have_not_changed(wandb):
    wandb.log_artifact("data", {"a": b"same", "b": b"old"})
    wandb.log_artifact("data", {"moved/a": b"same", "b": b"new", "far": "s3://bucket/far"})

    assert (files_of(1)["moved/a"], Blob.objects.count()) == (files_of(0)["a"], 3)
    assert list(Artifact.objects.order_by("number").values_list("size", "file_count")) == [(7, 2), (7, 3)]
    assert command("verify")["problems"] == 0


def test_only_the_newest_version_is_used_again(wandb):
    best = [{"artifactCollectionName": "data", "alias": "best"}]
    for content, more in (b"a", {}), (b"a", {"aliases": best}), (b"b", {}), (b"a", {}):
        wandb.log_artifact("data", {"a": content}, **more)

    assert [aliases(wandb, f"data:v{n}") for n in range(3)] == [["best", "v0"], ["v1"], ["latest", "v2"]]


def test_a_request_that_is_repeated_makes_one_version(wandb):
    assert wandb.draft("data", {"a": b"a"}) == wandb.draft("data", {"a": b"a"})
    assert found(wandb, "data:latest") is None

    wandb.mutate("commitArtifact", artifactID=wandb.log_artifact("data", {"a": b"a"}))

    assert Artifact.objects.get().number == 0


@pytest.mark.parametrize(
    ("announced", "listed", "words"),
    [
        ({"a": b"a"}, None, "has not arrived"),
        ({"a": b"a"}, {"a": b"other"}, "another digest"),
        ({"a": b"a"}, {"a": b"a"}, "was not uploaded"),
        ({"a": b"a", "a/b": b"a"}, {"a": b"a", "a/b": b"a"}, "both a file and a folder"),
    ],
)
def test_a_draft_that_is_not_whole_gets_no_number(wandb, announced, listed, words):
    draft = wandb.draft("data", announced)["id"]
    assert listed is None or ok(wandb.send_manifest(draft, listed)) == {}

    with nothing_stored():
        assert words in refusal(wandb.try_mutation("commitArtifact", artifactID=draft))


@pytest.mark.parametrize("path", ["../a", "a//b", "", "a\\b"])
def test_a_manifest_with_a_bad_path_is_refused(wandb, path):
    assert "path" in refusal(wandb.send_manifest(wandb.draft("data", {})["id"], {path: "s3://bucket/a"}))


def test_a_file_that_the_manifest_does_not_list_is_dropped(wandb):
    draft = wandb.draft("data", {"a": b"a"})["id"]
    ok(wandb.without_key("PUT", wandb.file_urls(draft, {"extra": b"x"})["extra"], b"x"))

    wandb.log_artifact("data", {"a": b"a"})

    assert list(files_of(0)) == ["a"]


def test_a_finished_artifact_cannot_be_changed_through_its_package(wandb, api):
    wandb.log_artifact("data", {"a": b"a"})

    assert api.send("DELETE", f"{api.root}/packages/{Artifact.objects.get().package_id}").status_code == 409


def test_a_linked_artifact_is_a_locked_version_with_its_lineage(wandb, api, candidate, client):
    wandb.log({"loss": 0.5}, complete=True)
    artifact = wandb.log_artifact("net", {"a/w.bin": b"weights"}, description="The first")

    assert [ok(wandb.try_link(artifact, "m", *names))["data"]["result"] for names in ([], ["latest", "best"])] == [
        {"versionIndex": 0}
    ] * 2

    version = api.get("registered-models/alias", name="m", alias="best")["model_version"]
    assert (version["version"], version["run_id"], version["locked"], version["description"]) == (
        "1",
        candidate.eid,
        True,
        "The first",
    )
    assert api.download(f"versions/{version['id']}/artifacts/a/w.bin") == b"weights"
    assert aliases(wandb, "m:best", project="wandb-registry-any") == ["latest", "best", "v0"]
    assert "Artifact net:v0" in text_of(client.get(Version.objects.get().get_absolute_url()).text)
    assert [figure.key for figure in figures_of([Version.objects.get()])[0].metrics] == ["loss"]
    assert command("verify")["problems"] == 0


def test_a_checkpoint_among_several_is_not_given_the_runs_last_values(wandb):
    wandb.log({"loss": 0.5}, complete=True)
    ok(wandb.try_link(wandb.log_artifact("net", {"w": b"early"}), "m"))
    wandb.log_artifact("net", {"w": b"late"})

    [figures] = figures_of([Version.objects.get()])

    assert (figures.metrics, figures.left_out) == ([], ["loss"])


def test_a_protected_alias_is_not_moved_or_taken_by_this_client(wandb, actor):
    first, second = (wandb.log_artifact("net", {"w": each}) for each in (b"1", b"2"))
    ok(wandb.try_link(first, "m", "champion"))
    protections.protect(actor, Model.objects.get(), Kind.ALIAS, "champion")
    champion = [
        {"entityName": "a", "projectName": "model-registry", "artifactCollectionName": "m", "alias": "champion"}
    ]

    with nothing_stored():
        assert "Nothing was linked" in refusal(wandb.try_link(second, "m", "champion"), 403)
    ok(wandb.try_link(second, "m"))
    with nothing_stored():
        for response in (
            wandb.try_mutation("addAliases", artifactID=second, aliases=champion),
            wandb.try_mutation("deleteAliases", artifactID=first, aliases=champion),
            wandb.try_mutation("unlinkArtifact", artifactID=first, artifactPortfolioID="a/model-registry/m"),
        ):
            assert "is protected" in refusal(response, 403)
        wandb.mutate("deleteAliases", artifactID=second, aliases=champion)


def test_what_could_not_be_loaded_is_not_linked(wandb, actor, api):
    ok(wandb.try_link(wandb.log_artifact("net", {"w": b"1"}), "m"))
    for name, entries, more, words in (
        ("mixed", {"a": b"a", "b": "s3://bucket/b"}, {}, "several places"),
        ("hashed", {"a#b": b"a"}, {}, "could not load"),
        ("fetched", {"a": "https://example.test/a"}, {}, "token"),
        ("empty", {}, {}, "no files"),
        ("data", {"a": b"a"}, {"type": "dataset"}, "holds artifacts of the type 'model'"),
    ):
        artifact = wandb.log_artifact(name, entries, **more)
        with nothing_stored():
            assert words in refusal(wandb.try_link(artifact, "m")), name

    ok(wandb.try_link(wandb.log_artifact("far", {name: f"s3://bucket/m/{name}" for name in ("a", "b/c")}), "m"))
    assert api.get("model-versions/get-download-uri", name="m", version="2") == {"artifact_uri": "s3://bucket/m"}
    set_project_feature(actor, Feature.REGISTRY, enabled=False)
    assert "disabled" in refusal(wandb.try_link(artifact, "other"), 404)
    assert found(wandb, "m:v0", project="model-registry") is None


def test_latest_is_the_models_newest_version_even_if_this_client_cannot_load_it(wandb, api):
    ok(wandb.try_link(wandb.log_artifact("net", {"w": b"1"}), "m"))
    api.post("model-versions/create", name="m", source="s3://bucket/newer")

    assert "models:/m/2" in refusal(
        wandb.ask('{ project(name: "model-registry") { artifact(name: "m:latest") { id } } }')
    )


def test_a_deleted_artifact_waits_in_the_trash_and_its_number_is_not_given_again(wandb, actor, client):
    wandb.log_artifact("data", {"a": b"a"})
    wandb.log_artifact("data", {"a": b"b"})
    newest = Artifact.objects.get(number=1)
    Tab(client, f"{ML}/artifact_versions/{newest.pk}/delete").send()
    assert found(wandb, "data:latest")["versionIndex"] == 0

    assert "data:v1" in client.get("/team/vision/-/settings/trash?kind=artifacts").text
    assert empty_trash(actor).purged == 1
    wandb.log_artifact("data", {"a": b"c"})

    assert found(wandb, "data:latest")["versionIndex"] == 2
    command("gc", "--older-than", "0")
    assert Blob.objects.count() == 2


def test_a_purge_takes_a_runs_tables_and_keeps_what_a_version_came_from(wandb, actor, candidate):
    other = wandb.init("r2")
    ok(wandb.try_link(wandb.log_artifact("net", {"w": b"1"}), "m"))
    wandb.log_artifact("data", {"a": b"a"}, run="r2")
    wandb.log_artifact("run-r2-t", {"t.table.json": b"{}"}, run="r2", type="run_table")

    candidates.delete_candidate(actor, other.eid)
    empty_trash(actor)
    assert sorted(map(str, Artifact.objects.all())) == ["data:v0", "net:v0"]

    experiments.delete_experiment(actor, candidate.experiment)
    assert "The artifact net:v0 stays" in " ".join(empty_trash(actor).kept)
    assert found(wandb, "m:v0", "model-registry", "artifact { state }") == {"artifact": {"state": "COMMITTED"}}
    assert (Artifact.objects.count(), command("verify")["problems"]) == (1, 0)

    remove_project(actor, confirmation=actor.project.path)
    assert not Package.objects.exists()


def test_gc_removes_a_draft_that_was_left_for_a_week(wandb):
    for name in "left", "fresh":
        ok(wandb.without_key("PUT", wandb.file_urls(wandb.draft(name, {"a": b"a"})["id"], {"a": b"a"})["a"], b"a"))
    Artifact.objects.filter(collection__name="left").update(updated_ms=0)

    command("gc", "--older-than", "0s")

    assert (str(Artifact.objects.get()), Blob.objects.count()) == ("fresh:draft", 1)


@pytest.mark.parametrize(
    "damage", [lambda: PackageFile.objects.all().delete(), lambda: Manifest.objects.update(entries={})]
)
def test_verify_finds_an_artifact_that_differs_from_its_list(wandb, damage):
    wandb.log_artifact("data", {"a": b"a"})
    damage()

    with pytest.raises(CommandError):
        command("verify")


def test_the_pages_show_an_artifact_with_its_lineage_on_both_candidates(wandb, project):
    guest = signed_in(project, Role.GUEST)
    wandb.log_artifact("data", {"a": b"old"}, type="dataset")
    entries = {"a.txt": b"new", "far": "s3://bucket/<far>"}
    artifact = wandb.log_artifact("data", entries, type="dataset", metadata=json.dumps({"<k>": ["\ud800"]}))
    wandb.init("r2", displayName="user")
    wandb.mutate("useArtifact", entityName="a", projectName="tuning", runName="r2", artifactID=artifact)
    url = Artifact.objects.get(number=1).get_absolute_url()

    assert "Logged artifact data:v1" in text_of(guest.get(f"{ML}/candidates/1").text)
    assert "Used artifact data:v1" in text_of(guest.get(f"{ML}/candidates/2").text)
    page = guest.get(url).text
    assert all(words in page for words in ("&lt;k&gt;", "s3://bucket/&lt;far&gt;", "Used by", "a.txt")), page
    assert "Delete" not in text_of(page)
    assert zipfile.ZipFile(io.BytesIO(content_of(guest.get(f"{url}?download=1")))).read("a.txt") == b"new"
    assert column(guest.get(f"{ML}/experiments/1/artifacts"), "Newest version") == ["data:v1 All versions"]
    assert column(guest.get(f"{ML}/experiments/1/artifacts?name=data"), "Version") == ["data:v1", "data:v0"]


def test_no_artifact_can_stand_in_for_a_released_model(wandb, actor):
    released = wandb.log_artifact("net", {"w": b"approved"})
    ok(wandb.try_link(released, "m", "champion", project="tuning"))
    protections.protect(actor, Model.objects.get(), Kind.ALIAS, "champion")
    wandb.log_artifact("m", {"w": b"unreviewed"}, aliases=[{"artifactCollectionName": "m", "alias": "champion"}])

    def loaded(name, project):
        return found(wandb, name, project, "artifact { id }")["artifact"]["id"]

    assert loaded("m:champion", "tuning") == released
    experiments.rename_experiment(actor, Artifact.objects.first().experiment, "model-registry")
    assert [loaded(name, "model-registry") for name in ("m:champion", "m:latest", "m:v0")] == [released] * 3
    given = {"entityName": "a", "artifactTypeName": "model", "artifactCollectionName": "m", "digest": "0"}
    assert "is the registry" in refusal(wandb.try_mutation("createArtifact", projectName="model-registry", **given))


def test_a_model_is_not_found_in_an_experiment_that_never_linked_to_it(wandb):
    artifact = wandb.log_artifact("net", {"w": b"1"})
    ok(wandb.try_link(artifact, "m"))
    wandb.init("r2", project="other")

    assert (found(wandb, "m:latest", "other"), found(wandb, "m:latest")["versionIndex"]) == (None, 0)
    assert "is no registry" in ok(wandb.try_link(artifact, "m", project="other"), 404)["errors"][0]["message"]


def test_another_run_that_logs_the_same_files_does_not_describe_them_anew(wandb):
    wandb.init("r2")
    for run in "r1", "r2":
        wandb.log_artifact("net", {"w": b"1"}, run=run, description=run, metadata=json.dumps({"by": run}))

    assert list(Artifact.objects.values_list("description", "metadata")) == [("r1", '{"by": "r1"}')]
