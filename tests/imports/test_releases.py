"""An import leaves a history, and changes nothing that is protected."""

import shutil

import pytest

from notifications.webhooks.events import FIELDS
from registry.models import Kind, Model, Version
from registry.prompts import Template
from registry.services import protections
from tests.support.commands import command
from tests.support.importing import run_import
from tests.support.mlruns import edit, write
from tests.support.registry import files_of, register
from tests.support.webhooks import make_webhook


@pytest.fixture
def again(project, source):
    run_import(project, source.path).assert_problems()
    return lambda *problems: run_import(project, source.path).assert_problems(*problems)


def told(api, name="net"):
    return [each["action"] for each in api.get("registered-models/history", name=name)["entries"]][::-1]


def stages():
    return dict(Version.objects.filter(deleted_at=None).values_list("number", "stage"))


def test_what_an_import_changes_is_recorded_once(api, source, again):
    again()
    assert told(api) == ["model.created", "version.created", "version.locked", "alias.set"]
    edit(source.version, current_stage="Staging", description="Old.")
    write(source.version, contents={"tags/ok": "yes"})
    edit(source.model, name="network")
    (source.model / "aliases/champion").unlink()
    again()
    shutil.rmtree(source.version)
    again()

    assert told(api, "network")[4:] == [
        *("model.renamed", "version.described", "version_tag.set", "stage.set", "alias.deleted", "version.deleted")
    ]
    assert command("verify")["problems"] == 0


def test_a_protected_alias_its_version_and_its_models_name_stay_until_the_protection_is_lifted(actor, source, again):
    model = Model.objects.get()
    protections.protect(actor, model, Kind.ALIAS, "champion")
    source.mlruns.version(source.model, 2, source.run)
    shutil.rmtree(source.version)
    edit(write(source.model, contents={"aliases/champion": "2"}), name="network")

    again("Cannot rename net", "the deletion of version 1", "the alias champion of the model 'network': The alias")

    assert (Model.objects.get().name, model.aliases.get().version.number, stages()) == (
        "net",
        1,
        {1: "None", 2: "None"},
    )
    protections.lift(actor, model, Kind.ALIAS, "champion")
    again()
    assert (Model.objects.get().name, model.aliases.get().version.number, stages()) == ("network", 2, {2: "None"})
    assert command("verify")["problems"] == 0


def test_no_version_enters_or_leaves_a_protected_stage(actor, source, again):
    edit(source.version, current_stage="Production")
    second = source.mlruns.version(source.model, 2, source.run, current_stage="Production")
    again()
    shutil.rmtree(second)
    again()
    protections.protect(actor, Model.objects.get(), Kind.STAGE, "Production")
    edit(source.version, current_stage="Archived")
    for number in (2, 3):
        source.mlruns.version(source.model, number, source.run, current_stage="Production")

    again(*(f"the stage of version {number}" for number in (1, 2, 3)))

    assert stages() == {1: "Production", 3: "None"}
    protections.lift(actor, Model.objects.get(), Kind.STAGE, "Production")
    again()
    assert stages() == {1: "Archived", 2: "Production", 3: "Production"}
    assert command("verify")["problems"] == 0


def test_the_history_marks_an_import_and_no_webhook_hears_of_it(api, actor, project, source):
    webhook = make_webhook(actor, FIELDS)

    run_import(project, source.path).assert_problems()

    entries = api.get("registered-models/history", name="net")["entries"]
    assert [each["details"].get("imported") for each in entries] == [True] * 4
    assert not webhook.deliveries.exists()


def test_a_template_that_was_overwritten_in_the_source_stays(project, source):
    mark = {"tags/mlflow.prompt.is_prompt": "true"}
    version = source.mlruns.version(source.mlruns.model("reply", mark), 1, source.run, source="dummy-source")
    write(version, contents={**mark, "tags/mlflow.prompt.text": "One"})
    run_import(project, source.path).assert_problems()
    write(version, contents={"tags/mlflow.prompt.text": "Two"})

    run_import(project, source.path).assert_problems("never changes")

    assert Template.of(Version.objects.get(model__name="reply")).text == "One"


def test_a_write_past_the_services_is_noticed(again, direct_writes):
    exec("Model.objects.update(description='')", {"__name__": "imports.writer.models", "Model": Model})

    assert direct_writes.pop() == ("imports.writer.models", "registry_model")


def test_an_import_does_not_replace_a_file_that_an_alias_serves(api, source, again):
    run_id = Version.objects.get().run_id
    late = register(api, "net", source=f"runs:/{run_id}/late")
    api.post("registered-models/alias", name="net", version=late["version"], alias="live")
    write(source.run, contents={"artifacts/late/w": "first"})
    again()
    write(source.run, contents={"artifacts/late/w": "the second"})

    again("@live serves 'w'")
    assert files_of(api, late) == {"w": b"first"}


def test_an_import_does_not_lock_a_served_version_on_other_files(api, project, source):
    (source.run / "artifacts/model/w").unlink()
    run_import(project, source.path)
    api.upload("candidate:1/model/w", b"from here")
    write(source.run, contents={"artifacts/model/w": "from there"})

    run_import(project, source.path).assert_problems("written in this project too", "@champion serves 'w'")
    assert files_of(api, {"name": "net", "version": "1"}) == {"w": b"from here"}
