"""Quotas refuse uploads, and nothing else."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management.base import CommandError
from django.db import connection
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.test.utils import CaptureQueriesContext

from artifacts import files
from artifacts.owners import owner_of
from operations.purge import empty_trash
from packages_app import selectors
from packages_app.models import Blob
from packages_app.services import quotas
from projects.models import Role, User
from projects.services import tokens
from protocol.errors import QuotaExceeded
from protocol.sizes import format_size, parse_size, spell_size
from tests.support.api import Api, assert_invalid, assert_refused, ok
from tests.support.commands import command
from tests.support.factories import make_artifact, make_trained_candidate
from tests.support.pages import Tab, client_of, html_of, person, signed_in, submit, text_of
from tests.support.storage import assert_sound, stored_contents
from tests.support.traces import files_of, log
from tests.support.wandb_client import run_client

SETTINGS = "/team/vision/-/settings"
FULL = "The storage quota of team/vision has no room for this file"


def put(api, name, content):
    return api.send("PUT", f"{api.artifacts}/candidate:1/{name}", content)


def assert_over(response):
    assert_refused(response, 400, "RESOURCE_EXHAUSTED", FULL)


@pytest.fixture
def nearly_full(api, project):
    api.new_run()
    quotas.set_operator_quota(None, project, 100)
    api.upload("candidate:1/a", b"a" * 90)


def test_every_way_of_uploading_is_refused_and_leaves_nothing(api, actor, project, nearly_full):
    large, generic = b"b" * 11, f"{api.root}/packages/generic/tool/1/a"
    form = encode_multipart(BOUNDARY, {"file": SimpleUploadedFile("a", large)})

    assert_over(put(api, "b", large))
    assert_over(api.send("PUT", generic, large))
    assert_over(api.send("PUT", f"{api.root}/packages/ml_models/candidate:1/files/b", large))
    assert_over(
        api.send("PUT", f"{api.root}/packages/ml_models/candidate:1/files/b", form, {"Content-Type": MULTIPART_CONTENT})
    )
    assert_over(api.send("PUT", f"{api.artifacts}/{files_of(log(api))}/attachments/a", large))
    with pytest.raises(QuotaExceeded):
        make_artifact(actor, project.candidates.get(), "eleven-byte")
    page = submit(
        signed_in(project, Role.DEVELOPER),
        "/team/vision/-/ml/candidates/1/upload",
        uploads=[SimpleUploadedFile("b", large)],
    )

    assert f"{FULL}: 90 bytes of 100 bytes are in use, and it needs 11 bytes" in text_of(page)
    assert (len(stored_contents()), Blob.objects.count()) == (1, 1)
    ok(put(api, "b", b"b" * 10))
    assert_sound(project)


def test_what_adds_no_bytes_is_never_refused(api, actor, project):
    candidate, model = make_trained_candidate(actor)
    quotas.set_operator_quota(None, project, 0)

    api.post("runs/log-metric", run_id=candidate.eid, key="loss", value=1, timestamp=1)
    ok(put(api, "copy.md", b"# Notes"))
    ok(put(api, "empty", b""))
    log(api)
    api.post("runs/update", run_id=candidate.eid, status="FINISHED")
    api.post("registered-models/create", name="m")
    api.post("model-versions/create", name="m", source=f"models:/{model.eid}")
    api.post("registered-models/alias", name="m", version="1", alias="champion")

    assert_over(put(api, "new", b"n"))


def test_a_file_may_replace_one_whose_room_it_needs(api, project, nearly_full):
    ok(put(api, "a", b"b" * 100))
    assert_over(put(api, "a", b"c" * 101))

    assert api.download("candidate:1/a") == b"b" * 100
    assert_sound(project)


def test_the_trash_counts_and_a_purge_makes_room_at_once(api, actor, nearly_full):
    api.post("runs/delete", run_id=actor.project.candidates.get().eid)
    address = f"{api.artifacts}/candidate:{api.new_run()}/b"
    assert_over(api.send("PUT", address, b"b" * 100))

    empty_trash(actor)

    ok(api.send("PUT", address, b"b" * 100))
    assert_sound(actor.project)


def test_a_hopeless_upload_is_read_to_its_end_but_not_stored(actor, nearly_full):
    sizes = []

    def chunks():
        for _ in range(20):
            sizes.append(sum(map(len, stored_contents())))
            yield b"b" * 100_000

    with pytest.raises(QuotaExceeded, match="it needs more than 100 bytes"):
        files.upload(actor, owner_of(actor.project.candidates.get()), "b", chunks())

    assert sizes == [90] * 20


def test_the_check_adds_nothing_up(api, nearly_full):
    with CaptureQueriesContext(connection) as captured:
        ok(put(api, "b", b"b"))
        assert_over(put(api, "c", b"c" * 10))

    assert [each["sql"] for each in captured if "SUM(" in each["sql"].upper()] == []


def test_members_can_lower_the_operators_quota_but_not_lift_it(api, actor, project, settings):
    settings.PROJECT_QUOTA = 1024
    owner = person(actor, Role.OWNER)
    own = Api.in_process(project.pk, tokens.create_personal_token(owner, name="t")[1])

    assert own.post("storage/set-quota", own_quota="10 bytes")["quota_bytes"] == 10
    assert_invalid(own.call("POST", "storage/set-quota", own_quota="2 KB"), "allows this project 1 KB at most")
    assert_invalid(own.call("POST", "storage/set-quota", own_quota="10"), "a number and its unit")
    for each in (own, api):
        assert each.call("POST", "storage/set-quota", operator_quota="1 TB").status_code == 403
    Tab(client_of(owner), f"{SETTINGS}/storage/quota").send(own_quota="", operator_quota="1 TB")
    assert selectors.usage_of(project).quota == 1024

    Tab(client_of(User.objects.create_superuser("root")), f"{SETTINGS}/storage/quota").send(operator_quota="1.5gb")
    assert own.get("storage/usage")["quota_bytes"] == 1536 * 1024**2
    command("set_quota", "--project", project.path, "none")
    assert selectors.usage_of(project).quota == 1024
    history = text_of(html_of(client_of(owner).get(f"{SETTINGS}/history?of=settings")))
    assert "Changed the operator's quota from not set to 1.5 GB" in history
    assert "Changed the project's own quota from 10 bytes to not set" in history


def test_a_form_changes_only_the_quota_that_its_user_changed(project):
    quotas.set_operator_quota(None, project, 10**10)
    tab = Tab(client_of(User.objects.create_superuser("root")), f"{SETTINGS}/storage/quota")
    command("set_quota", "--project", project.pk, "5", "GB")

    assert "a number and its unit" in html_of(tab.send(own_quota="1,5 GB"))
    tab.send(own_quota="1 GB")

    limits = selectors.usage_of(project)
    assert (limits.own_quota, limits.operator_quota) == (1024**3, 5 * 1024**3)
    with pytest.raises(CommandError, match="a number and its unit"):
        command("set_quota", "--project", project.pk, "lots")


def test_sizes_are_read_as_people_type_them():
    for text in ("1.5GB", " 1.5 gb ", "1.5 GiB", "1.5g", "1536 MB", "1.5\N{NO-BREAK SPACE}GB", "1610612736 bytes"):
        assert parse_size(text) == 1536 * 1024**2, text
    for text in ("", "500", "-1 GB", "1,5 GB", "1e9 B", "GB", "2000 PB", "9" * 5000 + " GB"):
        with pytest.raises(ValueError, match=r"its unit|The most"):
            parse_size(text)
    assert [format_size(size) for size in (0, 1, 1023, 1024, 1536)] == [
        "0 bytes",
        "1 byte",
        "1023 bytes",
        "1 KB",
        "1.5 KB",
    ]
    assert all(parse_size(spell_size(size)) == size for size in (0, 1, 10**10, 1024**4, 1024**6))


MLFLOW_SCRIPT = """
import mlflow, os
open("weights", "wb").write(os.urandom(30_000_000))
with mlflow.start_run():
    try:
        mlflow.log_artifact("weights")
    except Exception as error:
        print(error)
    mlflow.log_metric("loss", 0.5)
"""
WANDB_SCRIPT = """
import os, wandb
open("weights", "wb").write(os.urandom(30_000_000))
with wandb.init(project="p") as run:
    run.save("weights", policy="now")
    try:
        run.log_artifact("weights", name="weights", type="model").wait()
    except Exception as error:
        print(error)
    run.log({"loss": 0.5})
"""


@pytest.mark.once
@pytest.mark.parametrize("client", ["mlflow3", "wandb"])
def test_real_clients_print_the_reason_and_end_their_run(live, tmp_path, client):
    live.instance.run("set_quota", "--project", live.id, "0")

    printed = run_client(live, client, tmp_path, "-c", WANDB_SCRIPT if client == "wandb" else MLFLOW_SCRIPT)

    assert f"The storage quota of {live.path} has no room for this file" in printed
    [run] = live.api().post("runs/search", experiment_ids=["0", "1"])["runs"]
    assert run["info"]["status"] == "FINISHED"
    assert [metric["value"] for metric in run["data"]["metrics"] if metric["key"] == "loss"] == [0.5]
    if client == "wandb":
        told = live.instance.shell(f"""from tracking.models import Candidate
run = Candidate.objects.get(eid="{run["info"]["run_id"]}")
refused = run.skipped_values.filter(name__endswith="weights").order_by("name")
print(run.alerts.get(), run.created_artifacts.get().label, *refused)""")
        assert told == "Files were refused draft weights weights/weights"
