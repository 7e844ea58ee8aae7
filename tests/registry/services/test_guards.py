"""No route changes what a protected alias or stage loads, and each refusal says how to ask."""

import json
import re

import pytest

from operations.projects import remove_project
from operations.purge import purge
from projects.models import Change, Project, Role, User
from protocol.errors import InvalidParameter
from registry.models import Model, Protection, Version
from registry.services import versions
from tests.support.api import assert_invalid, assert_missing, pairs
from tests.support.commands import command
from tests.support.database import nothing_stored
from tests.support.pages import client_of, html_of
from tests.support.registry import files_of, register
from tests.support.releases import aliases, api_as, assert_denied, entries, protect, set_alias, set_stage, stages
from web.admin import admin_url

STAGE = "model-versions/transition-stage"
PROMPT_TAG = {"key": "mlflow.prompt.is_prompt", "value": "false"}


@pytest.mark.parametrize(
    ("method", "route", "arguments", "held"),
    [
        ("POST", "registered-models/alias", {"alias": "champion", "version": 3}, ({"champion": 3}, {2: "Production"})),
        ("DELETE", "registered-models/alias", {"alias": "champion"}, ({}, {2: "Production"})),
        ("DELETE", "model-versions/delete", {"version": 1}, ({}, {2: "Production"})),
        ("DELETE", "model-versions/delete", {"version": 2}, ({"champion": 1}, {2: "Archived"})),
        ("POST", STAGE, {"version": 2, "stage": "None"}, ({"champion": 1}, {})),
        ("POST", STAGE, {"version": 2, "stage": "Archived"}, ({"champion": 1}, {2: "Archived"})),
        ("POST", STAGE, {"version": 3, "stage": "PRODUCTION"}, ({"champion": 1}, {2: "Production", 3: "Production"})),
        (
            "POST",
            STAGE,
            {"version": 1, "stage": "Production", "archive_existing_versions": True},
            ({"champion": 1}, {1: "Production", 2: "Archived"}),
        ),
    ],
)
def test_even_an_owner_is_refused_and_the_request_in_the_refusal_works(
    actor, released, reviewer, method, route, arguments, held
):
    owner = api_as(actor, "owner", Role.OWNER)
    with nothing_stored():
        response = owner.call(method, route, name="m", **arguments)
    assert_denied(response, "is protected, so a second person must approve")

    body, to = re.search(r"POST (\{.*\}) to (\S+)\.$", response.json()["message"]).groups()
    made = owner.post(to, **json.loads(body))["release_request"]
    reviewer.post("release-requests/approve", request_id=made["request_id"])

    assert (aliases(owner), stages(owner)) == held
    assert command("verify")["problems"] == 0


def test_the_model_keeps_its_name_and_stays_loadable(api, released):
    api.post("registered-models/create", name="impostor")
    with nothing_stored():
        for method, route, arguments in (
            ("DELETE", "registered-models/delete", {}),
            ("POST", "registered-models/rename", {"new_name": "M"}),
            ("POST", "registered-models/set-tag", PROMPT_TAG),
            ("POST", "model-versions/set-tag", {"version": 1, **PROMPT_TAG}),
        ):
            assert_denied(api.call(method, route, name="m", **arguments), "Ask a maintainer to lift that first")
        assert api.call("POST", "registered-models/rename", name="impostor", new_name="m").status_code == 400


def test_a_protection_that_no_version_holds_keeps_the_model_too(api, three):
    protect(api, alias="champion")

    assert_denied(api.call("DELETE", "registered-models/delete", name="m"), "@champion")
    assert_denied(api.call("POST", "registered-models/alias", name="m", alias="champion", version=1), "protected")


def test_what_changes_nothing_protected_goes_through(api, released):
    before = len(entries(api))
    set_alias(api, 1)
    set_stage(api, 2, "Production", archive_existing_versions=True)
    api.post("registered-models/rename", name="m", new_name="m")
    protect(api, alias="champion")
    assert len(entries(api)) == before

    set_alias(api, 3, "challenger")
    set_stage(api, 1, "Staging", archive_existing_versions=True)
    api.patch("model-versions/update", name="m", version=1, description="Good.")
    api.delete("model-versions/delete", name="m", version=3)
    assert (aliases(api), stages(api)) == ({"champion": 1}, {1: "Staging", 2: "Production"})


def test_a_version_in_the_stage_cannot_archive_the_others_or_leave_for_a_free_stage(api, three):
    set_stage(api, 1, "Production")
    set_stage(api, 2, "Production")
    protect(api, stage="Production")

    with nothing_stored():
        for arguments in ({"stage": "Production", "archive_existing_versions": True}, {"stage": "Staging"}):
            assert_denied(api.call("POST", STAGE, name="m", version=1, **arguments), "The stage Production of m")


def test_a_version_that_was_deleted_in_the_stage_comes_back_outside_it(api, actor, three):
    set_stage(api, 3, "Production")
    set_alias(api, 3)
    api.delete("model-versions/delete", name="m", version=3)
    protect(api, stage="Production")
    protect(api, alias="champion")

    versions.restore_version(actor, Version.objects.get(number=3))

    assert (aliases(api), stages(api)) == ({}, {})
    assert command("verify")["problems"] == 0


def test_a_copy_takes_neither_the_alias_nor_the_stage(api, released):
    register(api, source="models:/m/Production")
    register(api, source="models:/m@champion")

    assert (aliases(api), stages(api)) == ({"champion": 1}, {2: "Production"})


@pytest.mark.parametrize("name", ["Champion", "\N{FULLWIDTH LATIN SMALL LETTER C}hampion", "production", "Production"])
def test_an_alias_that_reads_like_a_protected_name_is_refused(api, released, name):
    assert_denied(api.call("POST", "registered-models/alias", name="m", alias=name, version=3), "could be mistaken")


def test_an_alias_and_a_stage_of_one_name_are_protected_apart(api, three, reviewer):
    set_alias(api, 1, "Staging")
    protect(api, alias="Staging")

    set_stage(api, 2, "Staging")

    assert api.get("registered-models/alias", name="m", alias="Staging")["model_version"]["version"] == "1"
    assert_invalid(
        api.call("POST", "release-requests/create", name="m", stage="Staging", version=3), "needs no request"
    )


def test_a_semver_neither_shadows_a_protected_name_nor_hides_a_version(api, released, run_id):
    for name in ("champion", "Production"):
        assert_invalid(
            api.call("POST", "model-versions/set-tag", name="m", version=3, key="gitlab.version", value=name),
            "semantic",
        )
    register(api, semver="2.0.0", source=f"runs:/{run_id}/model")

    assert_denied(
        api.call("POST", "registered-models/alias", name="m", alias="champion", version="2.0.0"), '"version": 4'
    )


def test_the_released_files_outlast_their_run_and_refuse_writes(api, actor, released, run_id):
    address = f"{api.artifacts}/versions/{released[0]['id']}/artifacts/w.txt"
    package = Version.objects.get(number=1).package_id
    for method, url in (("PUT", address), ("DELETE", address), ("DELETE", f"{api.root}/packages/{package}")):
        assert api.send(method, url, b"other").status_code == 409
    api.post("runs/delete", run_id=run_id)
    assert purge(actor, actor.project.candidates.get(eid=run_id)).kept
    for thing in (Version.objects.get(number=1), Model.objects.get()):
        with pytest.raises(InvalidParameter, match="not in the trash"):
            purge(actor, thing)
    command("gc", "--older-than", "0")

    assert files_of(api, released[0]) == {"w.txt": b"1"}


def test_the_admin_is_refused_too_and_its_lifting_is_recorded(api, released):
    root = client_of(User.objects.create_superuser("root"))

    def act(action, row):
        fields = {"action": action, "_selected_action": row.pk, "confirmed": "yes"}
        return html_of(root.post(admin_url(type(row), "changelist"), fields, follow=True))

    with nothing_stored():
        assert "is protected" in act("move_to_trash", Version.objects.get(number=1))
        assert "lift that first" in act("move_to_trash", Model.objects.get())
    act("lift", Protection.objects.get(name="champion"))

    assert [entries(api)[-1][field] for field in ("action", "author", "key")] == [
        "protection.lifted",
        "root",
        "champion",
    ]


def test_only_a_maintainer_in_person_lifts_a_protection(api, released, requester, maintainer):
    label = {"name": "m", "alias": "champion"}
    assert_denied(requester.call("DELETE", "registered-models/protections", **label), "maintainer role")
    assert_denied(api.call("DELETE", "registered-models/protections", **label), "A project token cannot")

    maintainer.delete("registered-models/protections", **label, comment="An outage.")

    last = entries(api)[-1]
    assert (last["author"], last["details"]) == ("maintainer", {"kind": "alias", "comment": "An outage."})
    assert [each["stage"] for each in api.get("registered-models/protections", name="m")["protections"]] == [
        "Production"
    ]
    assert_missing(maintainer.call("DELETE", "registered-models/protections", **label), "not protected")
    set_alias(requester, 3)


def test_protecting_locks_the_holder_or_is_refused(api, run_id):
    register(api, source="s3://bucket/model")
    empty = register(api)
    set_alias(api, 1, "outside")
    set_alias(api, 2)
    with nothing_stored():
        assert_invalid(api.call("POST", "registered-models/protections", name="m", alias="outside"), "outside this")
        assert_invalid(api.call("POST", "registered-models/protections", name="m", alias="champion"), "not locked")
    api.upload(f"versions/{empty['id']}/artifacts/w", b"late")

    protect(api, alias="champion")

    assert Version.objects.get(number=2).is_locked


def test_what_cannot_be_protected_is_named(api, run_id, monkeypatch):
    api.post("registered-models/create", name="p", tags=pairs({"mlflow.prompt.is_prompt": "true"}))
    monkeypatch.setattr("protocol.limits.PROTECTIONS", 1)
    protect(api, alias="first")
    for arguments, words in (
        ({"alias": "latest"}, "reserved"),
        ({"alias": "1.0.0"}, "Invalid alias"),
        ({"stage": "Archived"}, "Only the stages"),
        ({"alias": "a", "stage": "Staging"}, "either"),
        ({"name": "p", "stage": "Production"}, "is a prompt"),
        ({"alias": "second"}, "at most 1"),
    ):
        with nothing_stored():
            assert_invalid(api.call("POST", "registered-models/protections", **{"name": "m", **arguments}), words)


def test_an_owner_can_still_remove_the_whole_project(api, actor, released, other_api):
    api.post("release-requests/create", name="m", alias="champion", version=2)

    remove_project(actor, confirmation=actor.project.path)

    assert list(Project.objects.values_list("path", flat=True)) == ["team/other"]
    assert set(Change.objects.values_list("project__path", flat=True)) == {"team/other"}
